"""Bringing data on the host into the form that a copy takes. NumPy is imported only if need be."""

from __future__ import annotations

from ._libraries import library_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ._native import Array, DType

# The kind of number that each of the `struct` module's formats stands for.
_KINDS = {
    **dict.fromkeys("bhilqn", "i"),
    **dict.fromkeys("BHILQNc", "u"),
    **dict.fromkeys("efd", "f"),
    "?": "b",
}


class _Described:
    """Memory that `owner` keeps valid, with its array interface."""

    def __init__(self, interface: dict[str, Any], owner: object = None) -> None:
        self._interface = interface
        self._owner = owner

    @property
    def __array_interface__(self) -> dict[str, Any]:
        return self._interface


class _Bytes(_Described):
    """The bytes of a buffer, as elements of `dtype`."""

    def __init__(self, data: bytes, shape: tuple[int, ...] | None, dtype: DType | str) -> None:
        super().__init__({"data": data, "shape": shape, "typestr": str(dtype)})
        # A type that the interface cannot spell is read from here, as it is from a NumPy array.
        self.dtype = dtype


def numpy_dtype(dtype: Any) -> Any:
    """Returns `numpy.dtype(dtype)`, or says why there is none."""
    try:
        import numpy
    except ImportError as error:
        raise TypeError(f"the dtype {dtype!r} needs NumPy here; install that") from error
    try:
        return numpy.dtype(dtype)
    except TypeError as error:
        raise TypeError(
            f"NumPy knows no dtype {dtype!r}; name one such as 'float32', "
            "or import ml_dtypes for bfloat16 and float8"
        ) from error


def _numbers(data: object, dtype: DType | None) -> object:
    import numpy

    return numpy.asarray(data, dtype and dtype.dtype, order="C")


def contiguous(data: Any, dtype: DType | None) -> object:
    """Returns `data` as an array without gaps. Numbers that have no dtype yet get `dtype`."""
    if library := library_of(type(data)):
        return library.contiguous(data)
    try:
        view = memoryview(data)
    except TypeError:
        return _numbers(data, dtype)
    kind = _KINDS.get(view.format.lstrip("@=<"))
    if kind is None:
        return _numbers(data, None)
    bytes_ = data if isinstance(data, bytes) else view.tobytes()
    return _Bytes(bytes_, view.shape, f"{kind}{view.itemsize}")


def converted(data: Any, dtype: DType) -> object:
    """Returns `data` with elements of `dtype`. An array that NumPy does not own is left as it is."""
    if isinstance(data, (bytes, bytearray)) or isinstance(data, memoryview) and data.format == "B":
        bytes_ = bytes(data)
        length, rest = divmod(len(bytes_), dtype.itemsize)
        if rest:
            raise ValueError(f"{len(bytes_)} bytes are no whole number of {dtype}")
        return _Bytes(bytes_, (length,), dtype)
    library = library_of(type(data))
    return data if library and not library.has_array_interface else _numbers(data, dtype)


def view_of(array: Array, interface: dict[str, Any]) -> object:
    """Returns a NumPy array of the pinned memory that `interface` describes."""
    import numpy

    return numpy.asarray(_Described(interface, array)).view(array.dtype.dtype)
