"""A sample dataset with systems and studies, for trying everything at once."""

from mmcsc_site.demo.install import build_demo, install_demo

__all__ = ["build_demo", "install_demo"]
