"""Order: queues, events, graphs and threads."""

import gc
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy
import offload
import pytest


def test_work_returns_at_once_and_runs_in_order(device, gate, step, word):
    other, pinned = device.empty(1, "uint32"), device.pinned(1, "uint32")
    view = pinned.numpy()
    gate.close()
    word.fill(1)
    step(word, 2)
    other.copy_from(word)
    step(other, 3)
    other.copy_to(pinned)
    step(pinned, 4)
    event = device.record()
    assert not event.is_finished()
    assert view[0] == 0
    gate.open()
    event.wait()
    assert event.is_finished()
    assert view[0] == 1234


def test_small_uploads_and_allocations_do_not_wait(device, gate, step, word):
    gate.close()
    step(word, 1)
    word.copy_from(numpy.array([2], "uint32"))
    other, zeros = device.upload([3], "uint32"), device.zeros(1, "uint32")
    gate.open()
    assert [array.numpy()[0] for array in (word, other, zeros)] == [2, 3, 0]


def test_a_queue_takes_the_work_of_its_block(device, gate, step, word):
    with device.queue() as queue:
        assert queue.is_idle()
        gate.close()
        step(word, 1)
        event = device.record()
    assert queue.device == device
    assert not queue.is_idle()
    assert not event.is_finished()
    # AMD's drivers may put two queues on one ring.
    if device.backend != "amdgpu":
        device.record().wait()
    gate.open()
    queue.synchronize()
    assert queue.is_idle()
    assert word.numpy()[0] == 1


def test_blocks_nest_and_end_with_an_exception(device, gate):
    outer, inner = device.queue(), device.queue()
    with outer:
        with pytest.raises(KeyError), inner, inner:
            raise KeyError
        gate.close()
    assert (outer.is_idle(), inner.is_idle()) == (False, True)


def test_a_block_is_only_for_its_own_thread(device, gate):
    with device.queue() as queue, ThreadPoolExecutor() as pool:
        pool.submit(gate.close).result()
        assert queue.is_idle()


@pytest.mark.backends("cuda", "amdgpu", "level-zero")
def test_a_block_is_only_for_its_own_device(cpu, gate, step, word):
    with cpu.queue() as queue:
        gate.close_briefly()
        step(word, 1)
        assert queue.is_idle()
    assert word.numpy()[0] == 1


def test_arrays_are_ordered_across_queues(device, program, gate, step, word):
    copy = device.zeros(1, "uint32")
    with device.queue():
        gate.close()
        step(word, 1)
    with device.queue():
        program["affine"][1, 1](copy, word, 1, 0)
    step(word, 2)
    gate.open_soon()
    assert (word.numpy()[0], copy.numpy()[0]) == (12, 1)


def test_a_queue_waits_for_an_event(device, gate, step):
    pinned = device.pinned(1, "uint32")
    view = pinned.numpy()
    with device.queue() as first:
        gate.close()
    with device.queue() as second:
        second.wait_for(first.record())
        step(pinned, 7)
    gate.open_soon()
    second.synchronize()
    assert gate.is_open
    assert view[0] == 7


def test_synchronize_covers_a_queue_that_has_gone(device, gate):
    with device.queue():
        gate.close_briefly()
    gc.collect()
    device.synchronize()
    assert gate.is_open


def test_dropped_arrays_live_until_their_work_has_finished(device, program, gate, word):
    source = device.upload([7], "uint32")
    with device.queue():
        gate.close()
        program["affine"][1, 1](word, source, 6, 0)
    del source
    others = [device.zeros(1, "uint32") for _ in range(4)]
    gate.open_soon()
    assert word.numpy()[0] == 42
    assert not any(other.numpy()[0] for other in others)


def test_events_time_the_work_between_them(device, gate):
    begun = time.perf_counter()
    start = device.record()
    start.wait()
    gate.close_briefly()
    end = device.record()
    seconds = end.seconds_since(start)
    assert gate.is_open
    assert 0.001 < seconds < 1.1 * (time.perf_counter() - begun)


def test_a_graph_records_and_replays(device, gate, step, word):
    scratch, pinned = device.zeros(1, "uint32"), device.pinned(1, "uint32")
    with device.graph() as graph:
        scratch.fill(5)
        step(scratch, 6)
        scratch.copy_to(pinned)
        step(word, 2)
    assert (word.numpy()[0], scratch.numpy()[0]) == (0, 0)
    with device.queue():
        gate.close()
        step(word, 1)
    graph.replay()
    with device.queue():
        graph.replay()
    step(word, 3)
    gate.open_soon()
    assert (word.numpy()[0], pinned.numpy()[0]) == (1223, 56)


def test_a_graph_keeps_its_arrays_and_programs(device, kernels_file, word):
    source, affine = device.upload([7], "uint32"), device.load(kernels_file)["affine"]
    with device.graph() as graph:
        affine[1, 1](word, source, 6, 0)
    del source, affine
    gc.collect()
    device.zeros(1, "uint32").numpy()
    graph.replay()
    del graph
    assert word.numpy()[0] == 42


def test_a_graph_on_numpy_keeps_it_and_has_finished_on_return(cpu, cpu_program):
    total = numpy.zeros(1 << 20, "f4")
    with cpu.graph() as graph:
        cpu_program["saxpy"][1 << 12, 256](2, numpy.ones_like(total), total, len(total))
    assert total[-1] == 0
    for expected in [2, 4]:
        graph.replay()
        assert total[-1] == expected


def test_a_graph_records_only_its_own_thread(device, step, word):
    with device.graph() as graph, ThreadPoolExecutor() as pool:
        step(word, 2)
        pool.submit(step, word, 1).result()
    graph.replay()
    assert word.numpy()[0] == 12


def test_a_refused_launch_leaves_the_recording_usable(device, step, word):
    with device.graph() as graph:
        step(word, 1)
        with pytest.raises(OverflowError):
            step(word, -1)
        step(word, 2)
    graph.replay()
    assert word.numpy()[0] == 12


@pytest.mark.parametrize(
    "use",
    [
        lambda word: word.numpy(),
        lambda word: word.copy_from(numpy.ones(1, "uint32")),
        lambda word: word.copy_to(numpy.ones(1, "uint32")),
    ],
    ids=["numpy", "copy_from", "copy_to"],
)
def test_a_graph_refuses_copies_with_ordinary_memory(device, word, use):
    with pytest.raises(offload.Error, match="graph"), device.graph():
        use(word)
    assert word.numpy()[0] == 0


def test_only_a_finished_recording_is_replayed(device, step, word):
    with pytest.raises(offload.Error):
        device.graph().replay()
    with pytest.raises(KeyError), device.graph() as graph:
        step(word, 1)
        with pytest.raises(offload.Error):
            graph.replay()
        raise KeyError
    with pytest.raises(offload.Error):
        graph.replay()
    step(word, 2)
    assert word.numpy()[0] == 2


def test_a_graph_is_recorded_once_and_records_no_other(device, step, word):
    with device.graph() as graph:
        step(word, 1)
    with pytest.raises(offload.ArgumentError, match="once"), graph:
        step(word, 2)
    with pytest.raises(offload.UnsupportedError, match="replay"), device.graph():
        graph.replay()
    graph.replay()
    assert word.numpy()[0] == 1


def test_an_empty_graph_does_nothing(device, step, word):
    with device.graph() as graph:
        pass
    step(word, 1)
    graph.replay()
    assert word.numpy()[0] == 1


def test_random_work_on_several_queues_matches_a_model(device, program):
    generator = random.Random(1)
    queues = [device.queue() for _ in range(3)]
    models = [numpy.zeros(8, "uint32") for _ in range(3)]
    arrays = [device.zeros(8, "uint32"), device.zeros(8, "uint32"), device.pinned(8, "uint32")]
    for number in range(200):
        to, source = generator.sample(range(3), 2)
        rows = slice(start := generator.randrange(5), start + 4)
        with generator.choice(queues):
            match generator.randrange(8):
                case 0:
                    arrays[to][rows].fill(number)
                    models[to][rows] = number
                case 1:
                    arrays[to][rows].copy_from(arrays[source][:4])
                    models[to][rows] = models[source][:4]
                case 2:
                    assert arrays[to].tobytes() == models[to].tobytes()
                case _:
                    program["affine"][1, 4](arrays[to][rows], arrays[source], 3, number)
                    models[to][rows] = models[source][:4] * 3 + number
    assert [array.tobytes() for array in arrays] == [model.tobytes() for model in models]


def test_threads_share_launchers_and_arrays(device, program, word):
    affine, start = program["affine"][1, 1], threading.Barrier(4)

    def work(number):
        start.wait()
        for _ in range(25):
            with device.queue() if number % 2 else shared:
                own = device.upload([number], "uint32")
                affine(word, word, 1, 1)
                affine(own, own, 2, 1)
            assert own.numpy()[0] == 2 * number + 1

    shared = device.queue()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert word.numpy()[0] == 100
