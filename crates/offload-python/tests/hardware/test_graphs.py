"""Our launches in their graphs, and their arrays in our graphs and between our events."""

import contextlib
import time

import offload
import pytest

from .libraries import LARGE, CuPy, N, Torch, cupy, ours, ready, synchronize, torch, value


@contextlib.contextmanager
def capture(library):
    """Captures in the strictest mode, where a wrong call from any thread ends the capture.

    It yields a function that replays the graph afterwards.
    """
    if library is Torch:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            yield graph.replay
    else:
        with cupy.cuda.Stream(non_blocking=True) as stream:
            stream.begin_capture(cupy.cuda.runtime.streamCaptureModeGlobal)
            try:
                yield lambda: graph.launch()
            finally:
                graph = stream.end_capture()


both = pytest.mark.parametrize("library", [Torch, CuPy])


@both
@pytest.mark.parametrize("count", [N, LARGE])
@pytest.mark.parametrize("launches", [1, 1500])
def test_launches_are_captured(device, saxpy, library, launches, count):
    x, y = ready(library, 1, 0, count=count)
    with capture(library) as replay:
        x *= 2
        for _ in range(launches):
            saxpy(1, x, y)
        y *= 2
    device.synchronize()
    assert value(y) == 0
    replay()
    replay()
    assert value(y) == 16 * launches
    saxpy(1, x, y)
    device.synchronize()
    assert value(y) == 16 * launches + 4


def test_a_temporary_tensor_is_captured(saxpy):
    x, y = ready(Torch, 1, 0, count=LARGE)
    with capture(Torch) as replay:
        for _ in range(20):
            saxpy(1, x * 2, y)
    replay()
    assert value(y) == 40


@both
@pytest.mark.parametrize("in_queue", [False, True])
def test_a_capture_begins_while_our_threads_watch_earlier_work(device, saxpy, library, in_queue):
    x, y, z = ready(library, 1, 0, 0, count=LARGE)
    for _ in range(10):
        with library.use_stream("side"), Torch.use_stream("side"):
            torch.cuda._sleep(5_000_000)
            with device.queue() if in_queue else contextlib.nullcontext():
                saxpy(1, Torch.full(1, LARGE), y)
            # These are freed in the background.
            device.zeros(1 << 28)
        with capture(library) as replay:
            saxpy(1, x, z)
            time.sleep(0.02)
        replay()
        synchronize()
        # Destroying this graph during the next capture would end that.
        del replay
    assert (value(y), value(z)) == (10, 10)


def test_a_capture_begins_on_a_stream_with_our_work_pending(device, hold, saxpy):
    x, y = ready(CuPy, 1, 0, count=LARGE)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        hold.stream(stream.ptr)
        saxpy(1, x, y)
        saxpy(1, x[:N], y[:N])
        stream.begin_capture(cupy.cuda.runtime.streamCaptureModeGlobal)
        try:
            saxpy(10, x, y)
            hold.release()
            time.sleep(0.02)
            saxpy(10, x, y)
        finally:
            graph = stream.end_capture()
        device.synchronize()
        assert value(y) == 2
        graph.launch()
        assert value(y) == 22


@pytest.mark.parametrize("non_blocking", [True, False])
def test_our_objects_are_freed_during_a_capture(device, kernels_file, saxpy, non_blocking):
    """Freeing them involves every stream that we have used, and this one is among those."""
    x, y = ready(CuPy, 1, 0)
    saxpy(1, x, y)
    synchronize()
    with cupy.cuda.Stream(non_blocking=non_blocking) as stream:
        saxpy(1, x, y)
        garbage = [device.load(kernels_file), device.pinned(LARGE), device.queue()]
        garbage += [cupy.from_dlpack(device.empty(count)) for count in (N, 1 << 30)]
        stream.begin_capture(cupy.cuda.runtime.streamCaptureModeGlobal)
        try:
            del garbage
            device.empty(N)
            time.sleep(0.05)
            with pytest.raises(offload.UnsupportedError, match="captur"):
                device.synchronize()
            saxpy(10, x, y)
        finally:
            graph = stream.end_capture()
        graph.launch()
        device.synchronize()
        assert value(y) == 12


@both
def test_our_array_is_refused_in_a_capture(device, saxpy, library):
    (x, y), (mine,) = ready(library, 1, 0), ours(device, 5)
    with capture(library) as replay:
        with pytest.raises((ValueError, offload.Error), match="captur"):
            saxpy(1, mine, y)
        saxpy(1, x, y)
    replay()
    assert value(y) == 1


@both
def test_a_view_of_our_array_is_captured(device, saxpy, library):
    (x,), (y,) = ready(library, 1), ours(device, 0)
    view, dropped = library.from_dlpack(y), library.from_dlpack(device.zeros(LARGE))
    with capture(library) as replay:
        saxpy(1, x, view)
        # The garbage collector can free one of our arrays at any time.
        del dropped
        time.sleep(0.02)
    replay()
    assert value(y) == 1


@pytest.mark.parametrize("in_queue", [False, True])
def test_our_graph_is_ordered_with_their_stream(device, library, hold, saxpy, in_queue):
    x, y = ready(library, 1, 10)
    with device.graph() as graph:
        saxpy(3, x, y)
    graph.replay()
    assert value(y) == 13
    hold.stream(library.stream())
    x *= 2
    with device.queue() if in_queue else contextlib.nullcontext():
        graph.replay()
    y *= 2
    hold.release()
    assert value(y) == 38


def test_our_graph_keeps_their_arrays(device, library, saxpy):
    (y,) = ready(library, 0)
    device.synchronize()
    before = library.bytes_in_use()
    with device.graph() as graph:
        saxpy(3, library.full(1), y)
    others = ready(library, *[100] * 8)
    graph.replay()
    assert value(y) == 3
    del graph, others
    device.synchronize()
    assert library.bytes_in_use() == before


def test_events_time_a_launch_on_their_stream(device, library, hold, saxpy):
    x, y = ready(library, 1, 10)
    start = device.record()
    start.wait()
    hold.stream(library.stream())
    saxpy(3, x, y)
    end = device.record()
    time.sleep(0.03)
    assert not end.is_finished()
    hold.release()
    end.wait()
    assert end.seconds_since(start) >= 0.049
