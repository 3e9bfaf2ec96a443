"""What is particular to each library whose arrays are arguments.

No library is imported here: one of its arrays shows that it has been.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# For each of DLPack's types of GPU memory, the number that `__dlpack__` takes for the default stream.
_DEFAULT_STREAMS = {2: 1, 10: 0, 13: 1}
_NO_STREAM = -1


class Library:
    """A library of which only DLPack is known. It is ordered with the default stream."""

    has_allocations = False
    has_array_interface = False
    has_streams = False
    is_immutable = False

    def export(self, array: Any, has_streams: bool) -> object:
        """Returns a DLPack capsule. Unless we follow its streams, the default one waits for it."""
        stream = _DEFAULT_STREAMS.get(array.__dlpack_device__()[0])
        if has_streams and stream is not None:
            stream = _NO_STREAM
        try:
            return array.__dlpack__(stream=stream, max_version=(1, 0))
        except TypeError:
            # DLPack had no versions before 1.0.
            return array.__dlpack__(stream=stream)

    def allocation(self, array: Any) -> tuple[object, int, int]:
        """With `has_allocations`, returns the owner, address and size of the array's allocation."""
        raise NotImplementedError

    def contiguous(self, array: Any) -> object:
        """Returns an array with the same elements and no gaps, if the library can make one."""
        return array

    def stream(self, index: int) -> int:
        """Returns the handle of the current stream on the GPU `index`."""
        return 0

    def stream_owner(self, index: int) -> object:
        """Returns an object that keeps the current stream alive, or None if nothing does."""
        return None

    def is_capturing(self, index: int) -> bool:
        """Says whether the current stream is recording a graph."""
        return False


class _HostArrays(Library):
    has_array_interface = True

    def contiguous(self, array: Any) -> object:
        numpy = sys.modules.get("numpy")
        if numpy and isinstance(array, numpy.ndarray):
            dtype = array.dtype if array.dtype.isnative else array.dtype.newbyteorder("=")
            return numpy.asarray(array, dtype, order="C")
        return array


class _Jax(Library):
    is_immutable = True

    def export(self, array: Any, has_streams: bool) -> object:
        if not hasattr(array, "__dlpack_device__"):
            raise TypeError("a traced array has no memory; launch outside `jax.jit` and `jax.grad`")
        return super().export(array, has_streams)


class _Torch(Library):
    has_allocations = True
    has_streams = True

    def __init__(self) -> None:
        self._cuda = sys.modules["torch"].cuda

    def export(self, array: Any, has_streams: bool) -> object:
        return super().export(array.detach(), has_streams)

    def allocation(self, array: Any) -> tuple[object, int, int]:
        storage = array.untyped_storage()
        return storage, storage.data_ptr(), storage.nbytes()

    def contiguous(self, array: Any) -> object:
        return array.detach().resolve_conj().resolve_neg().contiguous()

    def stream(self, index: int) -> int:
        return int(self._cuda.current_stream(index).cuda_stream)

    def stream_owner(self, index: int) -> object:
        # PyTorch never destroys its own streams. Another library's has its handle as its id.
        stream = self._cuda.current_stream(index)
        return None if stream.stream_id == stream.cuda_stream else stream

    def is_capturing(self, index: int) -> bool:
        return bool(self._cuda.is_current_stream_capturing())


class _CuPy(Library):
    has_allocations = True
    has_streams = True

    def __init__(self) -> None:
        self._cupy = sys.modules["cupy"]

    def export(self, array: Any, has_streams: bool) -> object:
        # Asking for the device first, as for other libraries, would cost a call of the driver's.
        return array.__dlpack__(stream=_NO_STREAM)

    def allocation(self, array: Any) -> tuple[object, int, int]:
        # Memory that CuPy has imported may have a wrong size, so the array's own is the least.
        start, end = array.data.mem.ptr, array.data.ptr + array.nbytes
        return array, start, max(array.data.mem.size, end - start)

    def contiguous(self, array: Any) -> object:
        return self._cupy.asarray(array, order="C")

    def stream(self, index: int) -> int:
        return int(self._cupy.cuda.get_current_stream(index).ptr)

    def stream_owner(self, index: int) -> object:
        stream = self._cupy.cuda.get_current_stream(index)
        # A stream from `Stream.from_external` has that attribute, and is destroyed by someone else.
        is_external = getattr(stream, "_foreign_stream_ref", None) is not None
        return stream if isinstance(stream, self._cupy.cuda.Stream) and not is_external else None

    def is_capturing(self, index: int) -> bool:
        return bool(self._cupy.cuda.get_current_stream(index).is_capturing())


_BY_PACKAGE: dict[str, type[Library]] = {
    "cupy": _CuPy,
    "jax": _Jax,
    "jaxlib": _Jax,
    "torch": _Torch,
}


def library_of(cls: type) -> Library | None:
    """Returns the library of the arrays of type `cls`, or None if that is no array type."""
    numpy = sys.modules.get("numpy")
    if numpy and issubclass(cls, numpy.generic):
        return None
    if hasattr(cls, "__array_interface__"):
        return _HostArrays()
    if not hasattr(cls, "__dlpack__") and not hasattr(cls, "__dlpack_c_exchange_api__"):
        return None
    packages = (base.__module__.partition(".")[0] for base in cls.__mro__)
    return next((_BY_PACKAGE[name] for name in packages if name in _BY_PACKAGE), Library)()


def imported_types() -> list[type]:
    """Returns the array type of each library in use that has a current stream on the GPU."""
    types: list[type] = []
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch and torch.cuda.is_initialized():
        types.append(torch.Tensor)
    if cupy:
        types.append(cupy.ndarray)
    return types
