"""Builders for GpuSafe's ops, and for those of the upstream dialects that a kernel needs."""

from .._lazy import create_submodule_getter

__getattr__ = create_submodule_getter(__name__)
