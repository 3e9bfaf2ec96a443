"""Another library's side of DLPack, in ctypes: arrays that export, and a consumer of capsules."""

import ctypes
from ctypes import POINTER, c_char_p, c_int, c_int32, c_int64, c_uint8, c_uint64, c_void_p

CPU, CUDA, CUDA_HOST, ROCM = 1, 2, 3, 10
UINT32 = (1, 32, 1)
READ_ONLY, IS_COPIED = 1, 2
Deleter = ctypes.CFUNCTYPE(None, c_void_p)


class Tensor(ctypes.Structure):
    _fields_ = [
        ("data", c_void_p),
        ("device", c_int32 * 2),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    ]


class Legacy(ctypes.Structure):
    _fields_ = [("tensor", Tensor), ("context", c_void_p), ("deleter", Deleter)]
    name, used_name = b"dltensor", b"used_dltensor"


class Versioned(ctypes.Structure):
    _fields_ = [
        ("version", ctypes.c_uint32 * 2),
        ("context", c_void_p),
        ("deleter", Deleter),
        ("flags", c_uint64),
        ("tensor", Tensor),
    ]
    name, used_name = b"dltensor_versioned", b"used_dltensor_versioned"


def python_function(name, result, *parameters):
    return ctypes.PYFUNCTYPE(result, *parameters)((name, ctypes.pythonapi))


new_capsule = python_function("PyCapsule_New", ctypes.py_object, c_void_p, c_char_p, c_void_p)
capsule_is_named = python_function("PyCapsule_IsValid", c_int, c_void_p, c_char_p)
capsule_pointer = python_function("PyCapsule_GetPointer", c_void_p, c_void_p, c_char_p)
rename_capsule = python_function("PyCapsule_SetName", c_int, c_void_p, c_char_p)

# Each managed tensor whose deleter has not been called, with its array, by its address.
exports = {}
# A deleter that is called twice leaves its address here, since a callback cannot raise.
deleted_twice = []


@Deleter
def delete_export(address):
    if exports.pop(address, None) is None:
        deleted_twice.append(address)


@Deleter
def destroy_capsule(capsule):
    for kind in [Legacy, Versioned]:
        if capsule_is_named(capsule, kind.name):
            delete_export(capsule_pointer(capsule, kind.name))


class Array:
    """Describes memory that `owner` keeps alive, and exports it through `__dlpack__` alone."""

    def __init__(self, owner, address, shape, device=(CPU, 0), dtype=UINT32, **details):
        self.owner = owner
        self.version, self.flags = details.get("version", (1, 0)), details.get("flags", 0)
        extents = c_int64 * len(shape)
        strides = extents(*details["strides"]) if "strides" in details else None
        offset = details.get("offset", 0)
        self.tensor = Tensor(address, device, len(shape), *dtype, extents(*shape), strides, offset)

    def export(self, kind):
        managed = kind(tensor=self.tensor, deleter=delete_export)
        if kind is Versioned:
            managed.version, managed.flags = self.version, self.flags
        exports[ctypes.addressof(managed)] = managed, self
        return ctypes.addressof(managed)

    def __dlpack_device__(self):
        return tuple(self.tensor.device)

    def __dlpack__(self, *, stream=None, max_version=None, dl_device=None, copy=None):
        kind = Versioned if max_version else Legacy
        return new_capsule(self.export(kind), kind.name, destroy_capsule)


class LegacyArray(Array):
    """Is from before DLPack 1.0, and so knows no `max_version`."""

    def __dlpack__(self, stream=None):
        return super().__dlpack__(stream=stream)


class ExchangeTable(ctypes.Structure):
    Export = ctypes.PYFUNCTYPE(c_int, ctypes.py_object, POINTER(c_void_p))
    Describe = ctypes.PYFUNCTYPE(c_int, ctypes.py_object, POINTER(Tensor))
    CurrentStream = ctypes.PYFUNCTYPE(c_int, c_int32, c_int32, POINTER(c_void_p))
    name = b"dlpack_exchange_api"
    _fields_ = [
        ("version", ctypes.c_uint32 * 2),
        ("older_table", c_void_p),
        ("allocate", c_void_p),
        ("export", Export),
        ("take", c_void_p),
        ("describe", Describe),
        ("current_stream", CurrentStream),
    ]


def with_exchange_table(base, current_stream=lambda: None, can_describe=True, version=(1, 3)):
    """Returns a subclass of `base` that has DLPack's C exchange table, as PyTorch's tensors do."""

    def writing(compute):
        def function(*arguments):
            arguments[-1][0] = compute(*arguments[:-1])
            return 0

        return function

    table = ExchangeTable(version)
    table.export = table.Export(writing(lambda array: array.export(Versioned)))
    table.current_stream = table.CurrentStream(writing(lambda kind, index: current_stream()))
    if can_describe:
        table.describe = table.Describe(writing(lambda array: array.tensor))
    capsule = new_capsule(ctypes.addressof(table), table.name, None)
    return type("Tensor", (base,), {"__dlpack_c_exchange_api__": capsule, "table": table})


def consume(capsule, kind=Versioned):
    """Takes the managed tensor out of `capsule`. The caller must `release` it."""
    managed = kind.from_address(capsule_pointer(id(capsule), kind.name))
    rename_capsule(id(capsule), kind.used_name)
    return managed


def release(managed):
    """Calls the deleter without the GIL, as a consumer may."""
    managed.deleter(ctypes.addressof(managed))
