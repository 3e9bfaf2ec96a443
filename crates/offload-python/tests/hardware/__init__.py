"""Tests with the real PyTorch, CuPy and JAX. They need an NVIDIA GPU, and skip without one."""
