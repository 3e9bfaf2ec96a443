"""PyTorch and CuPy behind one interface. Importing this skips a test file that cannot run."""

import numpy
import pytest

torch = pytest.importorskip("torch", reason="this test needs PyTorch and an NVIDIA GPU")
cupy = pytest.importorskip("cupy", reason="this test needs CuPy and an NVIDIA GPU")
if not (torch.version.cuda and torch.cuda.is_available()):
    pytest.skip("this test needs an NVIDIA GPU", allow_module_level=True)

N = 256
# We let go of this many floats in the background, and of `N` only in a later call.
LARGE = 8 << 20


class Torch:
    @staticmethod
    def use_stream(kind):
        new = torch.cuda.default_stream if kind == "default" else torch.cuda.Stream
        return torch.cuda.stream(new())

    @staticmethod
    def stream():
        return torch.cuda.current_stream().cuda_stream

    @staticmethod
    def full(value, count=N):
        return torch.full((count,), float(value), device="cuda")

    @staticmethod
    def bytes_in_use():
        return torch.cuda.memory_allocated()

    @staticmethod
    def from_interface(array):
        return torch.as_tensor(array, device="cuda")

    empty_cache = staticmethod(torch.cuda.empty_cache)
    from_dlpack = staticmethod(torch.from_dlpack)


class CuPy:
    @staticmethod
    def use_stream(kind):
        if kind == "side":
            return cupy.cuda.Stream(non_blocking=True)
        return cupy.cuda.Stream.null if kind == "default" else cupy.cuda.Stream.ptds

    @staticmethod
    def stream():
        return cupy.cuda.get_current_stream().ptr

    @staticmethod
    def full(value, count=N):
        return cupy.full(count, value, "f4")

    @staticmethod
    def bytes_in_use():
        return cupy.get_default_memory_pool().used_bytes()

    empty_cache = staticmethod(cupy.get_default_memory_pool().free_all_blocks)
    from_interface = staticmethod(cupy.asarray)
    from_dlpack = staticmethod(cupy.from_dlpack)


LIBRARIES = {"torch": Torch, "cupy": CuPy}


def synchronize():
    """Waits for the whole GPU, without any call of ours."""
    torch.cuda.synchronize()


def ready(library, *values, count=N):
    """Returns an array of each value, once they have all been filled."""
    arrays = [library.full(value, count) for value in values]
    synchronize()
    return arrays


def ours(device, *values, count=N):
    """Like `ready`, with our own arrays."""
    arrays = [device.upload(numpy.full(count, value, "f4")) for value in values]
    device.synchronize()
    return arrays


def value(array):
    """Returns the one value of an array's first `N` elements, as its own library reads them."""
    first = array[:N]
    values = set((first if hasattr(first, "tolist") else first.numpy()).tolist())
    assert len(values) == 1, values
    return values.pop()


def cubin(source):
    """Compiles with NVRTC. CuPy cuts off the last byte, as if the result were a C string."""
    return cupy.cuda.compiler.compile_using_nvrtc(source)[0] + b"\0"


def load_their_kernels():
    """Runs each kernel that the tests use, since the driver waits for the whole GPU to load one."""
    for library in LIBRARIES.values():
        for array in ready(library, 0, 1):
            array *= 2
            value(array * 2)


load_their_kernels()
