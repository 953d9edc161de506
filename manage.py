#!/usr/bin/env python
from mmcsc_site.cli import main

if __name__ == "__main__":
    main()
