"""Converting a DIYABC project to a config for the coalescent simulator."""

from abcrf_local.models.diyabc_project.conversion import convert_project

__all__ = ["convert_project"]
