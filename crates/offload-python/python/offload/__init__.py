"""Checks whether GPU code fits a device, and runs it on NVIDIA, AMD and Intel GPUs or the CPU."""

from ._native import __version__

__all__ = ["__version__"]
