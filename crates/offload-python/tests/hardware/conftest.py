"""Fixtures that import PyTorch and CuPy only once a test that has found them asks."""

import gc
import os

import pytest

# Otherwise JAX takes three quarters of the GPU's memory.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
# Streams that share a hardware queue run in order by accident, which would hide a missing wait.
os.environ.setdefault("CUDA_DEVICE_MAX_CONNECTIONS", "32")

STREAMS = ["torch-default", "torch-side", "cupy-default", "cupy-side", "cupy-per_thread"]


@pytest.fixture(scope="session")
def saxpy(device, program):
    """A function that launches `y += a * x`, on the first `N` floats."""
    from .libraries import N

    def launch(a, x, y):
        program["saxpy"][1, N](a, x, y, N)

    launch(0, device.zeros(N), device.zeros(N))
    device.synchronize()
    return launch


@pytest.fixture(params=STREAMS)
def library(request):
    """PyTorch or CuPy, with its default stream or another one made current."""
    from .libraries import LIBRARIES

    name, stream = request.param.split("-")
    with LIBRARIES[name].use_stream(stream):
        yield LIBRARIES[name]


@pytest.fixture
def hold(device, saxpy):
    """A `Hold` that is released when the test ends, however it ends."""
    from .hold import Hold
    from .libraries import synchronize

    # The garbage of an earlier test may wait for the whole GPU when it is freed.
    gc.collect(1)
    hold = Hold(device)
    yield hold
    hold.open()
    device.synchronize()
    synchronize()
