"""Our arrays, as PyTorch and CuPy use them."""

import contextlib
import time

import numpy
import pytest

from .libraries import LARGE, N, cupy, ours, synchronize, torch, value


@pytest.fixture(params=["from_dlpack", "from_interface"])
def view(request, library):
    """The library's function that views our array, through one of the two protocols."""
    return getattr(library, request.param)


@pytest.mark.parametrize("in_queue", [False, True])
def test_the_consumer_follows_our_earlier_work(device, hold, saxpy, view, in_queue):
    x, y = ours(device, 1, 10)
    with device.queue() if in_queue else contextlib.nullcontext():
        hold.queue()
        saxpy(3, x, y)
    # `__cuda_array_interface__` waits on the host.
    hold.release_soon()
    assert value(view(y) * 2) == 26


@pytest.mark.parametrize("in_queue", [False, True])
@pytest.mark.parametrize("held", ["theirs", "ours"])
def test_both_sides_take_turns(device, library, hold, saxpy, view, held, in_queue):
    x, y = ours(device, 1, 10)
    theirs = view(y)
    queue = device.queue() if in_queue else contextlib.nullcontext()
    if held == "theirs":
        hold.stream(library.stream())
    theirs *= 2
    with queue:
        if held == "ours":
            hold.queue()
        saxpy(3, x, y)
    theirs *= 2
    with queue:
        saxpy(1, y, x)
        y.fill(7)
    theirs *= 2
    hold.release()
    assert (value(x), value(y), value(theirs)) == (47, 14, 14)


def test_a_download_follows_the_consumer(device, library, hold, view):
    (x,) = ours(device, 1)
    theirs = view(x)
    hold.stream(library.stream())
    theirs *= 2
    hold.release_soon()
    assert value(x) == 2


def test_a_launch_on_the_view_is_ordered_with_one_on_the_array(device, hold, saxpy, view):
    x, y, z = ours(device, 1, 10, 0)
    theirs = view(y)
    with device.queue():
        hold.queue()
        saxpy(3, x, theirs)
    with device.queue():
        saxpy(1, y, z)
    hold.release()
    assert value(z) == 13


@pytest.mark.parametrize("count", [N, LARGE])
def test_memory_is_not_reused_while_the_consumer_reads_it(device, library, hold, view, count):
    (x,) = ours(device, 1, count=count)
    theirs = view(x)
    hold.stream(library.stream())
    result = theirs * 2
    del x, theirs
    others = [device.zeros(count) for _ in range(8)]
    time.sleep(0.01)
    with device.queue():
        others += [device.zeros(count) for _ in range(8)]
    hold.release()
    assert value(result) == 2


def test_a_view_outlives_the_array(device, view):
    theirs = view(ours(device, 5)[0])
    others = ours(device, *range(8))
    device.empty_pools()
    assert (value(theirs), value(others[7])) == (5, 7)


def test_a_view_has_the_shape_and_the_rows(device, view):
    numbers = numpy.arange(24, dtype="i4").reshape(4, 3, 2)
    array = device.upload(numbers)
    assert view(array[1:3]).tolist() == numbers[1:3].tolist()
    assert tuple(view(array[2:2]).shape) == (0, 3, 2)
    assert view(device.upload(numpy.float32(3))).tolist() == 3


@pytest.mark.parametrize("dtype", "? i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8 c8 c16".split())
def test_a_view_has_the_element_type(device, view, dtype):
    numbers = numpy.arange(3).astype(dtype)
    array = device.upload(numbers)
    theirs = view(array)
    assert theirs.tolist() == numbers.tolist()
    assert array.dtype == theirs.dtype


def test_pytorch_views_bfloat16(device):
    array = device.empty(N, torch.bfloat16)
    array.fill(1.5)
    tensor = torch.from_dlpack(array)
    assert (tensor.dtype, value(tensor)) == (torch.bfloat16, 1.5)


def test_pytorch_views_host_memory(device, cpu):
    for array in device.pinned(N), cpu.empty(N):
        array.fill(3)
        tensor = torch.from_dlpack(array)
        tensor *= 2
        assert (tensor.device.type, value(array)) == ("cpu", 6)


def test_a_consumer_can_ask_for_a_copy(device, library):
    (x,) = ours(device, 1)
    copy = library.from_dlpack(x, copy=True)
    copy *= 2
    assert (value(x), value(copy)) == (1, 2)
    assert value(numpy.from_dlpack(x, device="cpu")) == 1


def test_cupy_takes_our_array_as_an_operand(device):
    (x,) = ours(device, 3)
    assert value(cupy.multiply(x, 2)) == 6


def test_exported_memory_is_given_back(device, view):
    gibibytes = device.memory_bytes >> 30
    for turn in range(2 * gibibytes):
        array = device.empty(1 << 28)
        array[:N].fill(turn)
        result = view(array)[:N] * 2
    assert value(result) == 2 * turn
    synchronize()
    device.empty_pools()
