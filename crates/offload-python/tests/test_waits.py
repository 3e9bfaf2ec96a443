"""Every wait releases the GIL and answers Ctrl-C."""

import os
import signal
import threading
import types

import numpy
import pytest
from gate import BRIEFLY_SECONDS

# Each waits for a launch that writes `word` and `pinned`, and that lies between two events.
WAITS = {
    "Device.synchronize": lambda it: it.device.synchronize(),
    "empty_pools": lambda it: it.device.empty_pools(),
    "Queue.synchronize": lambda it: it.queue.synchronize(),
    "Event.wait": lambda it: it.end.wait(),
    "Event.seconds_since": lambda it: it.end.seconds_since(it.start),
    "numpy": lambda it: it.word.numpy(),
    "tobytes": lambda it: it.word.tobytes(),
    "copy_to": lambda it: it.word.copy_to(numpy.zeros(1, "uint32")),
    "asarray": lambda it: numpy.asarray(it.word),
    "pinned.numpy": lambda it: it.pinned.numpy(),
    "pinned.from_dlpack": lambda it: numpy.from_dlpack(it.pinned),
}
CPU_WAITS = {
    "from_dlpack": lambda it: numpy.from_dlpack(it.word),
    "launch on numpy": lambda it: it.affine(numpy.zeros(1, "uint32"), it.word, 1, 0),
}
every_wait = pytest.mark.parametrize(
    "wait",
    [pytest.param(wait, id=name) for name, wait in WAITS.items()]
    + [
        pytest.param(wait, id=name, marks=pytest.mark.backends("host"))
        for name, wait in CPU_WAITS.items()
    ],
)


@pytest.fixture
def pending(device, program, gate):
    """Work that writes 42 once the gate opens, on a queue that is current during the test."""
    it = types.SimpleNamespace(device=device, affine=program["affine"][1, 1])
    it.word, it.pinned = device.upload([4], "uint32"), device.pinned(1, "uint32")
    with device.queue() as it.queue:
        it.start = device.record()
        gate.close()
        it.affine(it.word, it.word, 10, 2)
        it.affine(it.pinned, it.word, 1, 0)
        it.end = device.record()
        yield it


def interrupt_soon():
    threading.Timer(BRIEFLY_SECONDS, os.kill, [os.getpid(), signal.SIGINT]).start()


@pytest.fixture
def _ctrl_c():
    """Installs Python's own handler, which a process that starts in the background lacks."""
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, earlier)


@every_wait
@pytest.mark.usefixtures("_ctrl_c")
def test_a_wait_is_interrupted_by_another_thread_and_can_be_repeated(gate, pending, wait):
    with pytest.raises(KeyboardInterrupt):
        interrupt_soon()
        wait(pending)
    assert not gate.is_open
    gate.open_soon()
    wait(pending)
    assert gate.is_open
    assert (pending.word.numpy()[0], pending.pinned.numpy()[0]) == (42, 42)


@pytest.mark.usefixtures("_ctrl_c")
def test_a_large_copy_behind_other_work_is_interrupted(device, gate):
    data = numpy.ones(96 << 20, "uint8")
    ours = device.empty(data.shape, "uint8")
    gate.close()
    ours[:1].fill(0)
    with pytest.raises(KeyboardInterrupt):
        interrupt_soon()
        ours.copy_from(data)
    assert not gate.is_open


@pytest.mark.backends("host")
@pytest.mark.usefixtures("_ctrl_c")
def test_a_loop_of_launches_that_is_far_ahead_is_interrupted(gate, step, word):
    gate.close()
    launches = 0
    with pytest.raises(KeyboardInterrupt):
        for _ in range(100_000):
            # The signal comes once the loop has had ample time to run into its limit.
            if launches == 4000:
                threading.Timer(1, os.kill, [os.getpid(), signal.SIGINT]).start()
            step(word, 0)
            launches += 1
    assert not gate.is_open
    assert launches <= 2 * 4096


def test_a_wait_goes_on_after_a_signal_whose_handler_returns(device, gate, pending):
    earlier = signal.signal(signal.SIGINT, lambda *details: gate.open())
    try:
        interrupt_soon()
        assert pending.word.numpy()[0] == 42
    finally:
        signal.signal(signal.SIGINT, earlier)


def test_other_threads_use_the_queue_during_a_wait(device, gate, pending):
    def work():
        with pending.queue:
            pending.affine(pending.word, pending.word, 10, 3)
        gate.open()

    thread = threading.Timer(BRIEFLY_SECONDS, work)
    thread.start()
    pending.queue.synchronize()
    thread.join()
    assert pending.word.numpy()[0] == 423


@pytest.mark.backends("host")
@pytest.mark.usefixtures("_ctrl_c")
def test_an_interrupted_launch_keeps_its_numpy_array(device, gate, pending):
    source = numpy.full(1 << 20, 7, "uint32")
    with pytest.raises(KeyboardInterrupt):
        interrupt_soon()
        pending.affine(pending.word, source, 1, 0)
    del source
    others = [numpy.full(1 << 20, 9, "uint32") for _ in range(2)]
    gate.open()
    # On a busy machine the signal may come before the launch.
    assert pending.word.numpy()[0] in (7, 42)
    del others
