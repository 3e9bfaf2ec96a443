"""A launch on PyTorch's or CuPy's arrays is ordered with that library's current stream."""

import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from .libraries import CuPy, N, Torch, cupy, ours, ready, synchronize, torch, value


@pytest.fixture(params=["no queue", "a queue"])
def scope(request, device):
    """A context for our work."""
    return device.queue() if request.param == "a queue" else contextlib.nullcontext()


def test_a_hold_shows_a_missing_wait(library, hold, saxpy):
    """Nothing waits for a stream that is no longer current, so the tests below can fail."""
    x, y = ready(library, 1, 0)
    with library.use_stream("side"):
        hold.stream(library.stream())
        x *= 2
    saxpy(1, x, y)
    assert value(y) == 1
    hold.release()


def test_a_launch_follows_their_work(library, scope, hold, saxpy):
    x, y = ready(library, 1, 10)
    hold.stream(library.stream())
    x *= 2
    earlier = y * 2
    with scope:
        saxpy(3, x, y)
    hold.release()
    assert (value(earlier), value(y)) == (20, 16)


def test_their_work_follows_a_launch(library, scope, hold, saxpy):
    x, y = ready(library, 1, 10)
    with scope:
        hold.queue()
        saxpy(3, x, y)
    x *= 2
    y *= 5
    hold.release()
    assert (value(x), value(y)) == (2, 65)


def test_a_launch_follows_our_work_on_our_array(device, library, scope, hold, saxpy):
    (x,), (y,) = ours(device, 1), ready(library, 10)
    with device.queue():
        hold.queue()
        x.fill(2)
    with scope:
        saxpy(3, x, y)
    y *= 2
    hold.release()
    assert value(y) == 32


def test_our_work_follows_a_launch_on_their_stream(device, library, scope, hold, saxpy):
    (x,), (y, z) = ready(library, 1), ours(device, 10, 0)
    hold.stream(library.stream())
    x *= 2
    saxpy(3, x, y)
    with scope:
        saxpy(1, y, z)
        y.fill(0)
    hold.release()
    assert (value(y), value(z)) == (0, 16)


@pytest.mark.parametrize("wait", ["synchronize", "event", "numpy"])
def test_our_waits_cover_a_launch_on_their_stream(device, library, hold, saxpy, wait):
    (x,), y = ready(library, 1), device.pinned(N)
    view = y.numpy()
    view[:] = 10
    hold.stream(library.stream())
    saxpy(3, x, y)
    hold.release_soon()
    waits = {"synchronize": device.synchronize, "event": lambda: device.record().wait()}
    waits.get(wait, y.numpy)()
    assert value(view) == 13


@pytest.mark.parametrize("held", [Torch, CuPy])
@pytest.mark.parametrize("first, second", [(Torch, CuPy), (CuPy, Torch)])
@pytest.mark.parametrize("streams", ["default side", "side default", "side side"])
def test_two_libraries_in_one_launch(scope, hold, saxpy, streams, first, second, held):
    torch_stream, cupy_stream = streams.split()
    with Torch.use_stream(torch_stream), CuPy.use_stream(cupy_stream):
        (x,), (y,) = ready(first, 1), ready(second, 10)
        hold.stream(held.stream())
        x *= 2
        y *= 3
        with scope:
            saxpy(3, x, y)
        x *= 5
        y *= 7
        hold.release()
        assert (value(x), value(y)) == (10, 252)


def test_a_change_of_stream_is_followed(library, hold, saxpy):
    x, y = ready(library, 1, 0)
    saxpy(1, x, y)
    synchronize()
    with library.use_stream("side"):
        hold.stream(library.stream())
        x *= 2
        saxpy(1, x, y)
        hold.release()
        assert value(y) == 3


def test_copies_are_ordered_with_their_stream(device, library, scope, hold):
    (source, target), (middle,) = ready(library, 1, 0), ours(device, 0)
    hold.stream(library.stream())
    source *= 2
    with scope:
        uploaded = device.upload(source)
        middle.copy_from(source)
        middle.copy_to(target)
    source *= 2
    target *= 2
    hold.release()
    assert [value(array) for array in (uploaded, middle, source, target)] == [2, 2, 4, 4]


def test_many_steps_alternate(device, library, scope, saxpy):
    """Bursts on our own arrays are long enough to be batched."""
    (total,), (one, count) = ready(library, 0), ours(device, 1, 0)
    expected = 0
    for step in range(1, 11):
        with scope:
            for _ in range(100):
                saxpy(1, one, count)
            saxpy(1, count, total)
        total *= 2
        expected = (expected + 100 * step) * 2
    assert value(total) == expected


@pytest.mark.parametrize(
    "library, stream", [(Torch, "side"), (CuPy, "side"), (CuPy, "per_thread"), (Torch, "default")]
)
def test_each_thread_has_its_own_current_stream(device, hold, saxpy, library, stream):
    threads = 4
    added = threading.Barrier(threads, action=hold.release, timeout=30)

    def work(start):
        with library.use_stream(stream):
            x, y = library.full(start), library.full(0)
            hold.stream(library.stream())
            for _ in range(10):
                x *= 2
                saxpy(1, x, y)
            added.wait()
            return value(y)

    with ThreadPoolExecutor(threads) as pool:
        assert list(pool.map(work, range(threads))) == [2046 * start for start in range(threads)]
    device.synchronize()


def test_another_thread_follows_a_launch_on_a_per_thread_stream(device, hold, saxpy):
    """That stream has the same handle in every thread, and ends with its thread."""
    (x,), (y, z) = ready(CuPy, 1), ours(device, 10, 0)

    def work():
        with cupy.cuda.Stream.ptds:
            hold.stream(CuPy.stream())
            saxpy(3, x, y)

    with ThreadPoolExecutor(1) as pool:
        pool.submit(work).result()
        with cupy.cuda.Stream.ptds:
            saxpy(1, y, z)
            hold.release()
    assert value(z) == 13


@pytest.mark.parametrize("library", [Torch, CuPy])
def test_a_stream_is_destroyed_with_a_launch_pending(device, scope, hold, saxpy, library):
    (x,), (y,) = ready(library, 1), ours(device, 0)
    # Behind dozens of held streams, the last launch would block the host.
    streams = [cupy.cuda.Stream(non_blocking=True) for _ in range(5)]
    for turn in range(len(streams)):
        current = stream = streams.pop()
        if library is Torch:
            current = torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr))
        with current, scope:
            if turn == 0:
                hold.stream(stream.ptr)
            saxpy(1, x, y)
        del stream, current
    saxpy(1, y, y)
    hold.release()
    device.synchronize()
    assert value(y) == 10


@pytest.mark.parametrize("library", [Torch, CuPy])
def test_a_stream_is_destroyed_after_launches_on_their_arrays(device, saxpy, library):
    """The driver soon gives a new stream the handle of a destroyed one."""
    x, y = ready(library, 1, 0)
    for turn in range(40):
        handle = cupy.cuda.runtime.streamCreateWithFlags(cupy.cuda.runtime.streamNonBlocking)
        stream = torch.cuda.ExternalStream(handle)
        with torch.cuda.stream(stream), cupy.cuda.Stream.from_external(stream):
            saxpy(1, x, y)
        stream.synchronize()
        cupy.cuda.runtime.streamDestroy(handle)
        if turn % 8 == 7:
            device.synchronize()
    saxpy(1, x, y)
    assert value(y) == 41
