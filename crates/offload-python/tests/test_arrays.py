"""Our own arrays: element types, shapes, views, copies and fills."""

import array
import gc
import random

import numpy
import offload
import pytest
from numpy.testing import assert_array_equal

NAMES = """bool int8 uint8 int16 uint16 int32 uint32 int64 uint64
    float16 float32 float64 complex64 complex128""".split()
RECORD = numpy.dtype([("id", "u1"), ("place", "f4", 2)], align=True)


def assert_same(actual, expected):
    assert_array_equal(actual, expected, strict=True)


@pytest.mark.parametrize("name", NAMES)
def test_a_dtype_equals_each_of_its_spellings(name):
    ours, theirs = offload.DType(name), numpy.dtype(name)
    assert (ours.name, str(ours), ours.itemsize) == (name, name, theirs.itemsize)
    assert numpy.dtype(ours) == theirs
    for spelling in [name, theirs, theirs.type, theirs.str, theirs.str[1:], ours]:
        assert ours == spelling
        assert hash(offload.DType(spelling)) == hash(ours)
    assert [other for other in NAMES if ours == other] == [name]
    assert [other for other in NAMES if not ours != other] == [name]


def test_pythons_types_are_dtypes_as_in_numpy():
    for kind in [bool, int, float, complex]:
        assert offload.DType(kind).name == numpy.dtype(kind).name


@pytest.mark.parametrize("dtype", ["float33", ">f4", object, "O", "3f4", 4, [("a", "O")]], ids=repr)
def test_other_dtypes_are_refused(dtype):
    with pytest.raises(TypeError):
        offload.DType(dtype)
    assert offload.DType("float32") != dtype


def test_bfloat16_needs_no_type_of_numpys(cpu):
    halves = cpu.zeros(2, "bfloat16")
    halves.fill(-1.5)
    assert halves.dtype.itemsize == 2
    assert halves.dtype != "float16"
    assert halves.tobytes() == b"\xc0\xbf" * 2
    with pytest.raises(TypeError, match="bfloat16"):
        halves.numpy()


@pytest.mark.parametrize("dtype", [*NAMES, RECORD], ids=str)
def test_every_dtype_comes_back_as_it_went(cpu, dtype):
    data = numpy.arange(6).reshape(2, 3).astype(dtype)
    ours = cpu.upload(data)
    assert ours.dtype == dtype
    assert_same(ours.numpy(), data)


@pytest.mark.parametrize("make", ["empty", "zeros", "pinned"])
@pytest.mark.parametrize("shape", [(), (5,), (2, 3, 4), (0,), (3, 0)], ids=str)
def test_an_array_describes_itself_as_numpys_does(device, make, shape):
    ours, theirs = getattr(device, make)(shape, "int16"), numpy.full(shape, 3, "int16")
    for name in ["shape", "ndim", "size", "nbytes", "dtype"]:
        assert getattr(ours, name) == getattr(theirs, name)
    assert (ours.device, ours.is_pinned) == (device, make == "pinned")
    ours.fill(3)
    assert_same(ours.numpy(), theirs)
    assert_same(device.upload(theirs).numpy(), theirs)


def test_a_shape_is_a_number_or_a_sequence(cpu):
    shapes = [4, numpy.int64(4), [4], (numpy.uint8(4),)]
    assert {cpu.empty(shape).shape for shape in shapes} == {(4,)}
    assert cpu.empty(4).dtype == "float32"
    assert len(cpu.empty((3, 2))) == 3
    assert "(3, 2)" in repr(cpu.empty((3, 2)))
    with pytest.raises(TypeError):
        len(cpu.empty(()))


@pytest.mark.parametrize(
    "shape, error",
    [
        (-1, ValueError),
        ((2, -1), ValueError),
        (1.5, TypeError),
        ("3", TypeError),
        ((1 << 40, 1 << 40), (ValueError, MemoryError, OverflowError)),
        (1 << 62, (ValueError, MemoryError, OverflowError)),
        (1 << 70, (ValueError, MemoryError, OverflowError)),
    ],
)
def test_a_bad_shape_is_refused(cpu, shape, error):
    with pytest.raises(error):
        cpu.zeros(shape)


@pytest.mark.parametrize("make", ["zeros", "pinned"])
def test_reused_memory_is_cleared(device, make):
    getattr(device, make)(1000, "uint8").fill(255)
    device.synchronize()
    assert getattr(device, make)(1000, "uint8").tobytes() == bytes(1000)


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x.T,
        lambda x: x[::-1],
        lambda x: x[1:, ::2],
        lambda x: numpy.broadcast_to(x[0], (2, 4)),
        lambda x: numpy.rec.fromarrays([x.astype("u1"), x])["f1"],
    ],
    ids=["transposed", "reversed", "strided", "broadcast", "misaligned"],
)
def test_upload_takes_any_strides(cpu, view):
    data = view(numpy.arange(12, dtype="int32").reshape(3, 4))
    assert_same(cpu.upload(data).numpy(), data)


def test_upload_never_misreads_another_byte_order(cpu):
    data = numpy.array([1, 2], ">i4")
    assert cpu.upload(data, "int32").numpy().tolist() == [1, 2]


def test_upload_takes_lists_and_bytes(cpu):
    assert_same(cpu.upload([[1, 2], [3, 4]], "int8").numpy(), numpy.array([[1, 2], [3, 4]], "i1"))
    assert_same(cpu.upload([0.5]).numpy(), numpy.array([0.5]))
    assert_same(cpu.upload(b"\1\2").numpy(), numpy.array([1, 2], "u1"))
    assert_same(cpu.upload(array.array("h", [-1, 2])).numpy(), numpy.array([-1, 2], "i2"))
    assert cpu.upload(memoryview(b"abcdef")[::2]).tobytes() == b"ace"


def test_upload_reads_raw_bytes_as_the_given_dtype(cpu):
    assert cpu.upload(b"\1\0\0\1", "uint16").numpy().tolist() == [1, 256]
    with pytest.raises(ValueError, match="3 bytes"):
        cpu.upload(b"abc", "uint16")


def test_upload_converts_to_the_given_dtype(cpu):
    assert_same(cpu.upload(numpy.arange(3), "float32").numpy(), numpy.arange(3, dtype="float32"))


@pytest.mark.parametrize("data", [None, object(), [object()], [[1], [2, 3]]], ids=type)
def test_upload_refuses_what_is_no_array(cpu, data):
    with pytest.raises((TypeError, ValueError)):
        cpu.upload(data)


def test_arrays_need_no_numpy(run_python):
    script = """
        import array, os, sys
        sys.modules["numpy"] = None
        import offload
        device = offload.Device("cpu")
        x, y = device.upload(array.array("f", [1, 2])), device.zeros(2, "f4")
        y.fill(10)
        device.load(os.environ["KERNELS"])["saxpy"][1, 2](2.0, x, y, 2)
        print(array.array("f", y.tobytes()).tolist(), y.dtype, device.upload(b"ab").tobytes())
    """
    assert run_python(script).stdout == "[12.0, 14.0] float32 b'ab'\n"


@pytest.mark.parametrize("size", [3, 1_500_001])
def test_upload_and_numpy_make_copies(device, size):
    data = numpy.arange(size, dtype="uint32")
    ours = device.upload(data)
    data[:] = 0
    ours.numpy()[:] = 0
    again = device.upload(ours)
    ours.fill(0)
    assert_same(again.numpy(), numpy.arange(size, dtype="uint32"))


def test_numpy_converts_an_array(device):
    ours = device.upload([1, 2], "int32")
    assert_same(numpy.asarray(ours), numpy.array([1, 2], "int32"))
    assert_same(numpy.array(ours, "float64"), numpy.array([1.0, 2.0]))


def test_pinned_memory_is_viewed_and_outlives_its_array(device):
    pinned = device.pinned(4, "int32")
    view = pinned.numpy()
    view[:] = [1, 2, 3, 4]
    assert pinned[1:3].numpy().tolist() == [2, 3]
    numpy.array(pinned)[:] = 0
    del pinned
    gc.collect()
    device.pinned(4, "int32").fill(9)
    device.synchronize()
    device.empty_pools()
    assert view.tolist() == [1, 2, 3, 4]


def test_views_match_numpys(device):
    generator = random.Random(1)
    model = numpy.zeros((7, 3), "int16")
    ours = device.upload(model)

    def rows():
        return slice(*(generator.choice([None, *range(-9, 10)]) for _ in range(2)))

    for value in range(1, 60):
        outer, inner = rows(), rows()
        view, expected = ours[outer].reshape(-1)[inner], model[outer].reshape(-1)[inner]
        assert_same(view.numpy(), expected)
        view.fill(value)
        expected.fill(value)
    assert_same(ours.numpy(), model)


def test_a_view_keeps_its_memory(device):
    view = device.upload([1, 2, 3], "int32")[1:]
    gc.collect()
    device.zeros(3, "int32")
    assert view.numpy().tolist() == [2, 3]


@pytest.mark.parametrize("shape", [(3, 4), ((3, 4),), ([3, 4],), (-1, 4), (3, -1)], ids=str)
def test_reshape_takes_a_shape_as_numpys_does(cpu, shape):
    data = numpy.arange(12)
    assert_same(cpu.upload(data).reshape(*shape).numpy(), data.reshape(3, 4))


@pytest.mark.parametrize("shape", [(5,), (-1, 5), (-1, -1), (0, -1), (-2, -6), (1 << 62, 4, 3)])
def test_reshape_keeps_the_size(cpu, shape):
    with pytest.raises(ValueError):
        cpu.empty(12).reshape(shape)


@pytest.mark.parametrize(
    "index", [slice(0, 4, 2), slice(None, None, -1), 1, (slice(1), 0)], ids=str
)
def test_only_contiguous_rows_are_a_view(cpu, index):
    with pytest.raises((TypeError, ValueError)):
        cpu.empty((4, 2))[index]


@pytest.mark.parametrize(
    "dtype, value",
    [
        ("bool", True),
        ("int8", -128),
        ("float16", 0.1),
        ("uint32", 2**32 - 1),
        ("int64", -(2**63)),
        ("float64", 0.1),
        ("float32", 3),
        ("complex64", 1 + 2j),
        ("complex128", 1 - 2j),
        ("int16", numpy.int64(5)),
    ],
)
def test_fill_converts_its_value(device, dtype, value):
    ours = device.empty(5, dtype)
    ours.fill(value)
    assert_same(ours.numpy(), numpy.full(5, value, dtype))


@pytest.mark.parametrize(
    "value, error", [(256, OverflowError), (-1, OverflowError), (0.5, TypeError), ("1", TypeError)]
)
def test_a_refused_fill_changes_nothing(cpu, value, error):
    ours = cpu.upload(b"ab")
    with pytest.raises(error):
        ours.fill(value)
    assert ours.tobytes() == b"ab"


@pytest.mark.parametrize("method", ["copy_from", "copy_to"])
def test_data_passes_through_every_kind_of_memory(device, cpu, method):
    data = numpy.arange(600, dtype="int32").reshape(200, 3)
    makers = [device.empty, device.empty, device.pinned, device.empty, cpu.empty, device.empty]
    arrays = [make(data.shape, "int32") for make in makers]
    arrays[0].copy_from(data)
    for source, destination in zip(arrays, arrays[1:], strict=False):
        destination.copy_from(source) if method == "copy_from" else source.copy_to(destination)
    result = numpy.zeros_like(data)
    arrays[-1].copy_to(result)
    assert_same(result, data)


def test_a_copy_is_done_with_ordinary_memory_on_return(device, gate):
    data, ours = numpy.arange(100, dtype="int32"), device.empty(100, "int32")
    gate.close_briefly()
    ours.copy_from(data)
    data[:] = 0
    ours.copy_to(data)
    assert data.tolist() == list(range(100))


@pytest.mark.parametrize("method", ["copy_from", "copy_to"])
@pytest.mark.parametrize("make", ["ours", "numpy"])
def test_a_copy_needs_the_same_dtype_and_shape(cpu, method, make):
    ours = cpu.upload([[1, 2, 3]], "int32")
    zeros = cpu.zeros if make == "ours" else numpy.zeros
    with pytest.raises(TypeError, match="(?s)(?=.*int32)(?=.*float32)"):
        getattr(ours, method)(zeros((1, 3), "float32"))
    with pytest.raises(ValueError, match=r"(?s)(?=.*\(1, 3\))(?=.*\(3, 1\))"):
        getattr(ours, method)(zeros((3, 1), "int32"))
    assert ours.numpy().tolist() == [[1, 2, 3]]


def test_a_copy_never_writes_read_only_or_strided_memory_wrongly(cpu):
    ours = cpu.upload(b"abc")
    frozen = bytes(bytearray(3))
    with pytest.raises(ValueError, match="read-only"):
        ours.copy_to(numpy.frombuffer(frozen, "u1"))
    whole = numpy.zeros(6, "u1")
    with pytest.raises(ValueError, match="contiguous"):
        ours.copy_to(whole[::2])
    assert not whole.any() and not any(frozen)


def test_a_copy_between_overlapping_views_is_refused(device):
    ours = device.upload(b"abcdef")
    with pytest.raises(ValueError, match="overlap"):
        ours[1:].copy_from(ours[:-1])
    ours[3:].copy_from(ours[:3])
    assert ours.tobytes() == b"abcabc"
