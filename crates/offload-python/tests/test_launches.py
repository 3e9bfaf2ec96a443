"""Grids, and the arguments of a launch."""

import math
import struct
import sys

import numpy
import offload
import pytest

INTEGERS = "int8 uint8 int16 uint16 int32 uint32 int64 uint64".split()
POINT = numpy.dtype([("x", "f4"), ("y", "f4"), ("z", "f4")])
RECORD = numpy.dtype(
    [("tag", "u1"), ("range", "i4", 2), ("place", POINT), ("id", "u8")], align=True
)
A_RECORD = (7, (-1, 2), (0.5, 1.5, 2.5), 2**63 + 1)


def stored(program, name, value, dtype=None):
    """Returns `value` as the kernel `store_NAME` received it."""
    out = program.device.zeros(1, dtype or name)
    program[f"store_{name}"][1, 1](out, value)
    return out.numpy()[0]


def test_saxpy(device, program):
    x, y = device.upload(numpy.arange(1000, dtype="f4")), device.upload(numpy.ones(1024, "f4"))
    program["saxpy"][4, 256](2.0, x, y, 1000)
    assert y.numpy().tolist() == [2 * i + 1 for i in range(1000)] + [1] * 24


@pytest.mark.parametrize(
    "groups, size, expected",
    [
        (2, 3, [2, 1, 1, 3, 1, 1]),
        ((2, 3), [4, 5], [2, 3, 1, 4, 5, 1]),
        ((1, 2, 3), (4, 3, 2), [1, 2, 3, 4, 3, 2]),
        (numpy.int64(2), (numpy.uint8(3),), [2, 1, 1, 3, 1, 1]),
    ],
)
def test_a_grid_has_up_to_three_axes(device, program, groups, size, expected):
    out = device.zeros(6, "uint32")
    program["grid"][groups, size](out)
    assert out.numpy().tolist() == expected


def test_launchers_of_one_kernel_keep_their_own_grids(cpu_program):
    kernel, out = cpu_program["grid"], numpy.zeros(6, "uint32")
    launchers = {groups: kernel[groups, 2] for groups in [1, 2, 3]}
    for groups, launch in launchers.items():
        launch(out)
        assert out[0] == groups
    groups = [4]
    grid = (groups, 2)
    kernel[grid](out)
    groups[0] = 5
    kernel[grid](out)
    assert out[0] == 5


def test_the_third_number_is_shared_memory(device, program):
    words = device.upload(range(128), "uint32")
    program["reverse"][2, 64, 256](words)
    assert words.numpy().tolist() == [*range(63, -1, -1), *range(127, 63, -1)]


@pytest.mark.backends("cuda", "host")
def test_a_cooperative_launch_has_a_barrier_across_the_grid(device, program):
    words = device.upload(range(8), "uint32")
    with pytest.raises(offload.Error, match="cooperative"):
        program["rotate"][2, 4](words)
    program["rotate"].cooperative(2, 4)(words)
    assert words.numpy().tolist() == [1, 2, 3, 4, 5, 6, 7, 0]


@pytest.mark.parametrize(
    "grid",
    [(-1, 1), (1, 0), (1, 5000), (1 << 40, 1), (1 << 70, 1), (1, 1, -1), (1, 1, 1 << 30)],
    ids=str,
)
def test_a_grid_out_of_range_is_refused(program, grid):
    with pytest.raises(offload.ArgumentError):
        program["empty"][grid]()
    assert stored(program, "int8", 1) == 1


@pytest.mark.parametrize(
    "grid",
    [
        4,
        (4,),
        (1, 1, 0, 0),
        (1.0, 1),
        ("1", 1),
        (None, 1),
        ((), 1),
        ((1, 1, 1, 1), 1),
        (1, 1, (1,)),
    ],
    ids=str,
)
def test_a_grid_of_another_form_is_refused(cpu_program, grid):
    with pytest.raises((TypeError, offload.ArgumentError)):
        cpu_program["empty"][grid]()


@pytest.mark.parametrize("name", INTEGERS)
def test_an_integer_has_its_types_whole_range(program, name):
    limits = numpy.iinfo(name)
    for value in [limits.min, limits.max]:
        assert stored(program, name, value) == value
    for value in [limits.min - 1, limits.max + 1, 1 << 200, -(1 << 200)]:
        with pytest.raises(OverflowError, match="value`"):
            stored(program, name, value)


@pytest.mark.parametrize("name", ["float16", "float32", "float64"])
def test_a_float_is_rounded_to_its_type(program, name):
    limits, kind = numpy.finfo(name), numpy.dtype(name).type
    edges = [float(limits.max), float(limits.smallest_subnormal), -0.0, math.inf, -math.inf]
    # The last is rounded wrongly to 16 bits by way of 32.
    for value in [*edges, 0.1, 3, True, 1 + 2**-11 + 2**-30]:
        assert stored(program, name, value).tobytes() == kind(value).tobytes()
    assert math.isnan(stored(program, name, math.nan))


@pytest.mark.parametrize(
    "name, value",
    [
        ("float16", 65520.0),
        ("float16", -70000),
        ("bfloat16", 3.4e38),
        ("float32", 3.5e38),
        ("float32", 10**39),
        ("float64", 10**309),
    ],
    ids=lambda value: str(value)[:8],
)
def test_a_finite_number_never_becomes_infinite(cpu_program, name, value):
    with pytest.raises(OverflowError, match="value`"):
        stored(cpu_program, name, value)


@pytest.mark.parametrize(
    "value, bits", [(1.0, 0x3F80), (-2, 0xC000), (1 + 2**-8, 0x3F80), (1 + 3 * 2**-8, 0x3F82)]
)
def test_bfloat16_rounds_to_even_and_is_stored_as_uint16(program, value, bits):
    assert stored(program, "bfloat16", value, "uint16") == bits


def test_a_bool_is_true_or_false(program):
    values = [True, False, numpy.True_, 1, 0]
    assert [stored(program, "bool", value) for value in values] == values
    with pytest.raises((TypeError, OverflowError), match="value`"):
        stored(program, "bool", 2)


def test_a_numpy_scalar_counts_as_the_number_that_it_is(cpu_program):
    assert stored(cpu_program, "int8", numpy.int64(-5)) == -5
    assert stored(cpu_program, "uint64", numpy.uint64(2**64 - 1)) == 2**64 - 1
    assert stored(cpu_program, "float32", numpy.int32(3)) == 3
    assert stored(cpu_program, "float64", numpy.float16(0.5)) == 0.5
    with pytest.raises(OverflowError, match="value`"):
        stored(cpu_program, "uint32", numpy.int32(-1))


@pytest.mark.parametrize(
    "name, value",
    [
        *(("int32", value) for value in [1.0, numpy.float32(1), "1", None, (1,), 1j]),
        *(("float32", value) for value in ["1", None, [1.0], 1j, numpy.complex64(1j)]),
        ("float32", numpy.ones(1, "f4")),
        ("uint64", numpy.ones(2, "u8")),
    ],
    ids=repr,
)
def test_another_kind_of_value_is_refused(cpu_program, name, value):
    with pytest.raises(TypeError, match="value`"):
        stored(cpu_program, name, value)


def test_parameters_of_mixed_sizes_all_arrive(device, program):
    out = device.zeros(5, "int64")
    program["mixed"][1, 1](-1, -(2**40), -300, out, 200, -70000)
    assert out.numpy().tolist() == [-1, -(2**40), -300, 200, -70000]


@pytest.mark.parametrize(
    "value",
    [
        A_RECORD,
        [7, [-1, 2], [0.5, 1.5, 2.5], 2**63 + 1],
        {"id": 2**63 + 1, "tag": 7, "range": (-1, 2), "place": {"z": 2.5, "y": 1.5, "x": 0.5}},
        numpy.array([A_RECORD], RECORD)[0],
        struct.pack("B2i3fQ", 7, -1, 2, 0.5, 1.5, 2.5, 2**63 + 1),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_struct_has_several_forms(program, value):
    assert stored(program, "record", value, RECORD) == numpy.array([A_RECORD], RECORD)[0]


@pytest.mark.parametrize(
    "value, error, word",
    [
        (A_RECORD[:3], TypeError, "4"),
        ((*A_RECORD, 0), TypeError, "4"),
        ((7, (1,), (0, 0, 0), 0), TypeError, "range"),
        ((256, *A_RECORD[1:]), OverflowError, "tag"),
        ((7, (1, 2), (0, "0", 0), 0), TypeError, "place"),
        ({"tag": 7, "range": (1, 2), "place": (0, 0, 0)}, TypeError, "id"),
        (dict(zip(RECORD.names, A_RECORD, strict=True), colour=1), TypeError, "colour"),
        (bytes(31), TypeError, "32"),
        (numpy.zeros(1, POINT)[0], TypeError, "32"),
        (1, TypeError, "record"),
    ],
)
def test_a_wrong_struct_names_its_fault(cpu_program, value, error, word):
    with pytest.raises(error, match="value`") as raised:
        stored(cpu_program, "record", value, RECORD)
    assert word in str(raised.value)


@pytest.mark.parametrize(
    "name, dtype, value",
    [("float4", "f4", (1, 2.5, 3, 4)), ("float2", "f4", [1, -2]), ("int3", "i4", (1, -2, 3))],
)
def test_a_vector_is_a_sequence_and_lies_in_an_array_of_scalars(vectors, name, dtype, value):
    out = vectors.device.zeros(len(value), dtype)
    vectors[f"store_{name}"][1, 1](out, value)
    assert out.numpy().tolist() == list(value)
    with pytest.raises(TypeError, match="value`"):
        vectors[f"store_{name}"][1, 1](out, value[1:])


def test_a_padded_vector_of_three_takes_three_values(cpu, fixtures):
    out = numpy.zeros(4, "f4")
    store = cpu.load(fixtures / "python/vectors.offload")["store_padded3"][1, 1]
    store(out, (1, 2, 3))
    with pytest.raises(TypeError, match="value`.*expected 3"):
        store(out, (5, 6, 7, 8))
    assert out[:3].tolist() == [1, 2, 3]


def test_an_error_has_the_name_that_a_kernel_has_in_cpp(vectors):
    with pytest.raises(TypeError, match="^launching `scale<float>`: argument 0"):
        vectors["scale<float>"][1, 1](vectors.device.zeros(1, "int32"), 2)


def test_float2_is_also_a_complex_number(vectors):
    assert stored(vectors, "float2", numpy.complex64(1 + 2j), "complex64") == 1 + 2j


def test_a_vector_pointer_needs_its_alignment(vectors):
    floats = vectors.device.zeros(8)
    with pytest.raises(ValueError, match="out`.*align"):
        vectors["store_float4"][1, 1](floats[1:], (1, 2, 3, 4))
    vectors["store_float4"][1, 1](floats[4:], (1, 2, 3, 4))
    assert floats.numpy().tolist() == [0, 0, 0, 0, 1, 2, 3, 4]


@pytest.mark.parametrize("dtype, size", [(POINT, 1), ("float32", 3), ("uint8", 12)])
def test_a_struct_pointer_takes_records_scalars_or_bytes(cpu, cpu_program, dtype, size):
    ours, theirs = cpu.zeros(size, dtype), numpy.zeros(size, dtype)
    for out in [ours, theirs]:
        cpu_program["store_point"][1, 1](out, (1, 2, 3))
        assert out.tobytes() == struct.pack("3f", 1, 2, 3)


@pytest.mark.parametrize(
    "name, dtype",
    [
        ("float32", "float64"),
        ("float32", "int32"),
        ("uint32", "int32"),
        ("int64", "uint64"),
        ("float16", "uint16"),
        ("bfloat16", "float16"),
        ("point", "int32"),
        ("point", RECORD),
        ("record", "float32"),
    ],
    ids=str,
)
def test_element_types_are_strict(cpu, cpu_program, name, dtype):
    value = {"point": (1, 2, 3), "record": A_RECORD}.get(name, 1)
    for out in [cpu.zeros(8, dtype), numpy.zeros(8, dtype)]:
        with pytest.raises(TypeError, match="out`"):
            cpu_program[f"store_{name}"][1, 1](out, value)
        assert not any(out.tobytes())


@pytest.mark.parametrize("kernel", ["first_byte", "first_char"])
@pytest.mark.parametrize("dtype", ["uint8", "int64", "float16", RECORD], ids=str)
def test_void_and_char_pointers_take_any_array(cpu, cpu_program, kernel, dtype):
    data, out = numpy.frombuffer(b"*" * 32, dtype), numpy.zeros(1, "uint32")
    for array in [data, cpu.upload(data)]:
        out[0] = 0
        cpu_program[kernel][1, 1](out, array)
        assert out[0] == ord("*")


def test_none_is_a_null_pointer(device, program):
    out = device.zeros(1, "uint32")
    program["first_byte"][1, 1](out, None)
    assert out.numpy()[0] == 1000


def test_an_empty_array_is_an_argument(device, program):
    y = device.upload([5], "float32")
    program["saxpy"][1, 1](2, device.empty(0), y, 0)
    program["saxpy"][1, 1](2, y, y[1:], 0)
    assert y.numpy()[0] == 5


@pytest.mark.parametrize("value", [0, 4096, 1.5, "x", [1.0, 2.0], object()], ids=type)
def test_a_pointer_takes_only_an_array(cpu, cpu_program, value):
    with pytest.raises(TypeError, match="x`"):
        cpu_program["saxpy"][1, 1](2, value, cpu.zeros(1), 1)


def test_a_wrong_count_shows_the_parameters(cpu, cpu_program):
    x = cpu.upload([1], "float32")
    launch = cpu_program["saxpy"][1, 1]
    for arguments in [(), (2, x, x), (2, x, x, 1, 1)]:
        with pytest.raises(TypeError, match=r"(?s)(?=.*saxpy)(?=.*\b4\b)(?=.*\bn\b)"):
            launch(*arguments)
    with pytest.raises(TypeError):
        launch(2, x, x, 1, n=1)
    launch(2, x, x, 1)
    assert x.numpy()[0] == 3


def test_numpy_works_in_place_on_the_cpu_and_is_done_on_return(cpu_program):
    x, y = numpy.arange(1 << 20, dtype="f4").reshape(-1, 4), numpy.ones(1 << 20, "f4")
    x.flags.writeable = False
    cpu_program["saxpy"][1 << 12, 256](2, x, y[1:], len(y) - 1)
    assert y[-1] == 2 * (len(y) - 2) + 1
    assert y[:3].tolist() == [1, 1, 3]


@pytest.mark.parametrize(
    "y, word",
    [
        (numpy.zeros(8, "f4")[::2], "contiguous"),
        (numpy.zeros(4, "f4")[::-1], "contiguous"),
        (numpy.zeros((2, 2), "f4").T, "contiguous"),
        (numpy.frombuffer(bytes(16), "f4"), "read-only"),
        (numpy.zeros(17, "u1")[1:].view("f4"), "align"),
    ],
)
def test_an_array_that_a_kernel_cannot_write_is_refused(cpu_program, y, word):
    with pytest.raises(ValueError, match=f"y`.*{word}"):
        cpu_program["saxpy"][1, 4](2, numpy.ones(4, "f4"), y, 4)
    assert not y.any()


def test_another_byte_order_is_refused(cpu_program):
    with pytest.raises((TypeError, ValueError), match="out`"):
        cpu_program["store_float32"][1, 1](numpy.zeros(1, ">f4"), 1)


def test_the_stride_of_an_axis_of_one_element_does_not_matter(cpu_program):
    y = numpy.ones((4, 2), "f4")
    cpu_program["saxpy"][1, 2](2, numpy.ones(2, "f4")[None, :, None], y[1::8], 2)
    assert y.tolist() == [[1, 1], [3, 3], [1, 1], [1, 1]]


def test_launches_keep_no_references(cpu, cpu_program):
    x, y, n = numpy.ones(1, "f4"), cpu.zeros(1), numpy.uint32(1)
    counts = [sys.getrefcount(value) for value in (x, y, n)]
    for _ in range(10):
        cpu_program["saxpy"][1, 1](1, x, y, n)
        with pytest.raises(OverflowError):
            cpu_program["saxpy"][1, 1](1, x, y, -1)
    assert y.numpy()[0] == 10
    assert [sys.getrefcount(value) for value in (x, y, n)] == counts


@pytest.mark.backends("cuda", "amdgpu", "level-zero")
def test_an_array_of_the_host_is_refused_on_a_gpu(device, program, cpu, cpu_program):
    y = device.upload([1], "float32")
    with pytest.raises(ValueError, match="x`.*upload"):
        program["saxpy"][1, 1](2, numpy.ones(1, "f4"), y, 1)
    with pytest.raises(ValueError, match="x`"):
        program["saxpy"][1, 1](2, cpu.zeros(1), y, 1)
    with pytest.raises(ValueError, match="y`"):
        cpu_program["saxpy"][1, 1](2, cpu.zeros(1), y, 1)
    program["saxpy"][1, 1](2, y, y, 1)
    assert y.numpy()[0] == 3


@pytest.mark.backends("cuda", "amdgpu", "level-zero")
def test_an_array_of_another_gpu_is_refused_and_can_be_copied(device, program, second_gpu):
    theirs, ours = second_gpu.upload([3], "float32"), device.zeros(1)
    with pytest.raises(ValueError, match=f"x`.*{device.backend}:1"):
        program["saxpy"][1, 1](2, theirs, ours, 1)
    ours.copy_from(theirs)
    assert ours.numpy()[0] == 3


class TestWithoutASignature:
    def test_numpy_scalars_have_their_own_size(self, device, bare_program):
        saxpy = bare_program["saxpy"]
        assert saxpy.signature is None
        y = device.upload([1], "float32")
        for a, n in [(numpy.float64(2), numpy.uint32(1)), (numpy.float32(2), numpy.uint16(1))]:
            with pytest.raises(TypeError, match="saxpy"):
                saxpy[1, 1](a, y, y, n)
        with pytest.raises(TypeError, match="4"):
            saxpy[1, 1](numpy.float32(2), y, y)
        saxpy[1, 1](numpy.float32(2), y, y, numpy.uint32(1))
        assert y.numpy()[0] == 3

    @pytest.mark.backends("cuda", "level-zero")
    def test_ptx_and_spirv_state_the_kinds_of_numbers(self, device, bare_program):
        saxpy, y = bare_program["saxpy"][1, 1], device.upload([1], "float32")
        saxpy(2.0, y, y, 1)
        with pytest.raises(TypeError):
            saxpy(2.0, y, y, 1.0)
        with pytest.raises(OverflowError):
            saxpy(2.0, y, y, 1 << 32)
        assert y.numpy()[0] == 3

    @pytest.mark.backends("amdgpu", "host")
    def test_other_images_need_numpy_scalars(self, device, bare_program):
        y = device.zeros(1)
        with pytest.raises(TypeError, match=r"numpy\.\w+32"):
            bare_program["saxpy"][1, 1](2.0, y, y, numpy.uint32(1))

    def test_any_array_goes(self, cpu, fixtures):
        saxpy = cpu.load(fixtures / "python/basic.so")["saxpy"][1, 1]
        x, y = numpy.frombuffer(struct.pack("f", 4), "u1"), numpy.ones(1, "f4")
        saxpy(numpy.float32(2), x, y, numpy.int32(1))
        assert y[0] == 9
