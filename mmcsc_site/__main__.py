from mmcsc_site.cli import main

main()
