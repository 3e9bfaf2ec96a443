"""Their arrays live until our launch has finished, and not much longer."""

import contextlib
import time

import pytest

from .libraries import LARGE, N, Torch, ours, ready, synchronize, torch, value


@pytest.mark.parametrize("count", [N, LARGE])
@pytest.mark.parametrize("place", ["their stream", "a side stream", "a queue"])
def test_an_array_is_dropped_right_after_a_launch(device, library, hold, saxpy, place, count):
    (y,) = ours(device, 0)
    before = library.bytes_in_use()
    (x,) = ready(library, 1, count=count)
    scopes = {"a side stream": library.use_stream("side"), "a queue": device.queue()}
    with scopes.get(place, contextlib.nullcontext()):
        hold.queue() if place == "a queue" else hold.stream(library.stream())
        saxpy(3, x, y)
    del x
    # The library would give the dropped memory to one of these.
    others = [library.full(100, count) for _ in range(8)]
    hold.release()
    assert value(y) == 3
    del others
    device.synchronize()
    assert library.bytes_in_use() == before


def test_a_tensor_gets_other_storage_right_after_a_launch(device, hold, saxpy):
    (y,), (x, other) = ours(device, 0), ready(Torch, 1, 2)
    with Torch.use_stream("side"):
        hold.stream(Torch.stream())
        saxpy(3, x, y)
    x.data = other
    others = [Torch.full(100) for _ in range(8)]
    hold.release()
    assert (value(y), value(others[0])) == (3, 100)


def test_a_large_array_is_let_go_without_another_call(device, library, saxpy):
    (y,) = ready(library, 0)
    device.synchronize()
    before = library.bytes_in_use()
    saxpy(3, library.full(1, LARGE), y)
    deadline = time.monotonic() + 5
    while library.bytes_in_use() > before and time.monotonic() < deadline:
        time.sleep(0.001)
    assert (library.bytes_in_use(), value(y)) == (before, 3)


def test_a_small_array_is_let_go_by_launches_on_others(device, library, saxpy):
    x, y = ready(library, 1, 0)
    device.synchronize()
    before = library.bytes_in_use()
    saxpy(1, library.full(1), y)
    for turn in range(3000):
        saxpy(1, x, y)
        if turn % 100 == 0:
            synchronize()
    assert (library.bytes_in_use(), value(y)) == (before, 3001)


def test_small_arrays_are_let_go_by_later_launches(device, library, saxpy):
    (y,) = ready(library, 0)
    device.synchronize()
    before = library.bytes_in_use()
    for _ in range(20_000):
        saxpy(1, library.full(1), y)
    assert library.bytes_in_use() - before < 2_000 * 4 * N
    assert value(y) == 20_000


@pytest.mark.parametrize("in_queue, used", [(False, 1 << 28), (True, 1 << 28), (False, N)])
def test_large_temporary_arrays_do_not_pile_up(device, library, saxpy, in_queue, used):
    """The host runs far ahead of the GPU here, and the library alone would reuse one block."""
    (y,) = ready(library, 0)
    device.synchronize()
    before, most = library.bytes_in_use(), 0
    turns = 2 * (device.memory_bytes >> 30)
    with device.queue() if in_queue else contextlib.nullcontext():
        for _ in range(turns):
            saxpy(1, library.full(1, 1 << 28)[:used], y)
            most = max(most, library.bytes_in_use() - before)
    assert value(y) == turns
    assert most < device.memory_bytes / 4
    device.synchronize()
    library.empty_cache()


def test_launches_on_one_huge_array_do_not_wait(device, library, hold, saxpy):
    x, y = library.full(1, device.memory_bytes // 24), library.full(0)
    hold.stream(library.stream())
    for turn in range(10):
        saxpy(1, x[turn * N :], y)
    hold.release()
    assert value(y) == 10
    del x
    device.synchronize()
    library.empty_cache()


def test_a_result_does_not_keep_its_history(device, saxpy):
    """A tensor that we keep must not keep the activations of a training step with it."""
    (y,) = ready(Torch, 0)
    weights = Torch.full(1, LARGE).requires_grad_()
    device.synchronize()
    before = Torch.bytes_in_use()
    saxpy(1, (weights * 2).square()[:N].clone(), y)
    synchronize()
    assert torch.cuda.memory_allocated() - before < 4 * LARGE
    assert value(y) == 4
