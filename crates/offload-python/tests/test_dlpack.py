"""DLPack's capsules and `__cuda_array_interface__`. Their order on a GPU is in test_streams.py."""

import ctypes
import gc
import sys
import threading
import weakref

import dlpack_peer as peer
import numpy
import pytest
from numpy.testing import assert_array_equal

PRODUCERS = {
    "versioned": peer.Array,
    "legacy": peer.LegacyArray,
    "table": peer.with_exchange_table(peer.Array),
    "table-without-describe": peer.with_exchange_table(peer.Array, can_describe=False),
}


@pytest.fixture(autouse=True)
def _every_export_is_deleted_once():
    yield
    assert (peer.exports, peer.deleted_twice) == ({}, [])


@pytest.fixture(params=PRODUCERS)
def wrap(request):
    """Makes a NumPy array into another library's."""

    def wrap(data, shape=None, **details):
        shape = data.shape if shape is None else shape
        return PRODUCERS[request.param](data, data.ctypes.data, shape, **details)

    return wrap


def words(count):
    return numpy.arange(count, dtype="uint32")


def test_any_dlpack_array_is_an_argument_with_no_copy(cpu_program, wrap):
    data = words(8)
    source = wrap(data, (2, 2), strides=(2, 1), offset=16)
    cpu_program["affine"][1, 4](wrap(data), source, 10, 1)
    assert data.tolist() == [41, 51, 61, 71, 4, 5, 6, 7]


def test_an_argument_is_let_go_after_the_launch(cpu, cpu_program, wrap):
    theirs = wrap(words(1))
    cpu_program["affine"][1, 1](theirs, theirs, 1, 1)
    with pytest.raises(OverflowError):
        cpu_program["affine"][1, 1](theirs, theirs, 1, -1)
    cpu.synchronize()
    reference = weakref.ref(theirs)
    del theirs
    assert reference() is None


@pytest.mark.parametrize(
    "details, error, word",
    [
        ({"strides": (2,)}, ValueError, "contiguous"),
        ({"offset": 2}, ValueError, "align"),
        ({"dtype": (0, 32, 1)}, TypeError, "int32"),
        ({"dtype": (1, 32, 2)}, TypeError, ""),
        ({"dtype": (99, 32, 1)}, TypeError, ""),
        ({"dtype": (1, 4, 1)}, TypeError, ""),
        ({"device": (peer.CUDA, 0)}, ValueError, "(?i:cuda)"),
        ({"device": (8, 0)}, ValueError, ""),
    ],
    ids=str,
)
def test_a_wrong_array_is_refused(cpu_program, wrap, details, error, word):
    data = words(8)
    with pytest.raises(error, match=f"to`.*{word}"):
        cpu_program["affine"][1, 2](wrap(data, (2,), **details), data, 0, 9)
    assert data.tolist() == list(range(8))


@pytest.mark.parametrize("producer", ["versioned", "table-without-describe"])
def test_the_read_only_flag_allows_only_const_pointers(cpu_program, producer):
    data = words(2)
    frozen = PRODUCERS[producer](data, data.ctypes.data, (2,), flags=peer.READ_ONLY)
    cpu_program["affine"][1, 2](data, frozen, 2, 1)
    with pytest.raises(ValueError, match="to`.*read-only"):
        cpu_program["affine"][1, 2](frozen, data, 2, 1)
    assert data.tolist() == [1, 3]


def test_a_later_major_version_is_never_read(cpu_program):
    data = words(1)
    with pytest.raises(TypeError, match="DLPack 0 or 1"):
        theirs = peer.Array(data, data.ctypes.data, (1,), version=(2, 0))
        cpu_program["affine"][1, 1](theirs, data, 1, 1)

    later = peer.with_exchange_table(peer.Array, version=(2, 0))
    later.table.export, later.table.describe = later.table.Export(), later.table.Describe()
    cpu_program["affine"][1, 1](later(data, data.ctypes.data, (1,)), data, 1, 1)
    assert data[0] == 1


def test_a_producers_own_error_is_not_lost(cpu_program):
    class Refusing(peer.Array):
        def __dlpack__(self, **options):
            raise BufferError("it needs a gradient")

    with pytest.raises(ValueError, match="(?s)to`.*it needs a gradient"):
        cpu_program["affine"][1, 1](Refusing(None, 0, (1,)), words(1), 1, 1)


@pytest.mark.parametrize("result", [None, 5, peer.new_capsule(1, peer.Legacy.used_name, None)])
def test_only_a_fresh_capsule_is_read(cpu_program, result):
    class Broken(peer.Array):
        def __dlpack__(self, **options):
            return result

    with pytest.raises(TypeError, match="to`"):
        cpu_program["affine"][1, 1](Broken(None, 0, (1,)), words(1), 1, 1)


def test_dlpack_arrays_of_the_host_are_copied_both_ways(device, wrap):
    data, result = words(6).reshape(2, 3), numpy.zeros((2, 3), "uint32")
    ours = device.upload(wrap(data))
    ours.copy_to(wrap(result))
    assert_array_equal(result, data)
    ours.copy_from(wrap(data * 2))
    assert_array_equal(ours.numpy(), data * 2, strict=True)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "float16", "float64", "complex64"])
@pytest.mark.parametrize("shape", [(), (3,), (2, 1, 3), (0, 2)], ids=str)
def test_numpy_takes_our_arrays(cpu, dtype, shape):
    data = numpy.arange(1, numpy.prod(shape) + 1).astype(dtype).reshape(shape)
    assert_array_equal(numpy.from_dlpack(cpu.upload(data)), data, strict=True)


def test_work_on_a_viewed_array_has_finished_on_return(cpu, cpu_program):
    ours = cpu.upload(words(1 << 20))
    cpu_program["affine"][1 << 12, 256](ours, ours, 2, 0)
    view = numpy.from_dlpack(ours[-1:])
    assert view[0] == 2 * ((1 << 20) - 1)
    cpu_program["affine"][1 << 12, 256](ours, ours, 0, 5)
    assert view[0] == 5
    ours.fill(6)
    assert view[0] == 6
    ours.copy_from(cpu.zeros(1 << 20, "uint32"))
    assert view[0] == 0


@pytest.mark.backends("host")
def test_an_array_is_asynchronous_again_once_its_view_has_gone(device, gate):
    ours = device.zeros(1)
    assert numpy.from_dlpack(ours)[0] == 0
    gate.close()
    ours.fill(1)
    gate.open()
    assert ours.numpy()[0] == 1


def test_numpy_views_pinned_memory(device):
    pinned = device.pinned(2, "int32")
    pinned.fill(3)
    numpy.from_dlpack(pinned)[0] += 1
    assert pinned.numpy().tolist() == [4, 3]


def test_a_copy_can_be_asked_for(device):
    ours = device.upload(words(3))
    copy = numpy.from_dlpack(ours, device="cpu", copy=True)
    ours.fill(9)
    device.synchronize()
    assert copy.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    "max_version, kind",
    [
        (None, peer.Legacy),
        ((0, 8), peer.Legacy),
        ((1, 0), peer.Versioned),
        ((9, 0), peer.Versioned),
    ],
)
def test_a_capsule_describes_its_array_and_keeps_the_memory(cpu, max_version, kind):
    ours = cpu.upload(words(12)).reshape(4, 3)[1:3]
    assert ours.__dlpack_device__() == (peer.CPU, 0)
    managed = peer.consume(ours.__dlpack__(max_version=max_version), kind)
    del ours
    gc.collect()
    cpu.zeros(12, "uint32").numpy()
    tensor = managed.tensor
    assert (tuple(tensor.device), tensor.ndim) == ((peer.CPU, 0), 2)
    assert (tensor.shape[:2], tensor.strides[:2]) == ([2, 3], [3, 1])
    assert (tensor.code, tensor.bits, tensor.lanes) == peer.UINT32
    assert ctypes.string_at(tensor.data + tensor.byte_offset, 24) == words(12)[3:9].tobytes()
    if kind is peer.Versioned:
        assert (managed.version[0], managed.flags) == (1, 0)
    thread = threading.Thread(target=peer.release, args=[managed])
    thread.start()
    thread.join()


def test_bfloat16_has_its_own_code(cpu):
    managed = peer.consume(cpu.zeros(1, "bfloat16").__dlpack__(max_version=(1, 0)))
    assert (managed.tensor.code, managed.tensor.bits) == (4, 16)
    peer.release(managed)


def test_what_dlpack_cannot_say_is_a_buffer_error(cpu):
    with pytest.raises(BufferError):
        cpu.zeros(1, [("x", "f4"), ("y", "i4")]).__dlpack__()
    with pytest.raises(BufferError):
        cpu.zeros(1).__dlpack__(dl_device=(peer.CUDA, 0), copy=False)


@pytest.mark.parametrize("max_version", [None, (1, 0)])
@pytest.mark.parametrize("is_consumed", [False, True])
def test_an_export_frees_its_memory_in_the_end(cpu, max_version, is_consumed):
    def resident_bytes():
        with open("/proc/self/statm") as file:
            return int(file.read().split()[1]) * 4096

    size, references = 4 << 20, sys.getrefcount(cpu)
    before = resident_bytes()
    for _ in range(16):
        capsule = cpu.zeros(size, "uint8").__dlpack__(max_version=max_version)
        if is_consumed:
            peer.release(peer.consume(capsule, peer.Versioned if max_version else peer.Legacy))
    del capsule
    assert resident_bytes() - before < 8 * size
    assert sys.getrefcount(cpu) == references


def test_host_memory_has_no_cuda_array_interface(device, cpu):
    assert not hasattr(cpu.zeros(1), "__cuda_array_interface__")
    assert not hasattr(device.pinned(1), "__cuda_array_interface__")
