"""JAX's arrays as inputs, and our arrays as JAX's."""

import contextlib

import numpy
import pytest

from .libraries import LARGE, N, ours, ready, value

jax = pytest.importorskip("jax", reason="this test needs JAX and an NVIDIA GPU")


@pytest.fixture(scope="module", autouse=True)
def start_jax():
    """Starts JAX only now, after `test_graphs.py` has run.

    From then on a thread of JAX's queries its streams. If another library is capturing a graph at
    that moment, the capture fails and JAX takes its stream for broken.
    """
    if jax.default_backend() != "gpu":
        pytest.skip("this test needs JAX for NVIDIA GPUs")


@jax.jit
def slow_copy(x):
    """Returns `x` after some milliseconds, long after the call has returned."""
    return jax.lax.fori_loop(0, 20, lambda _, y: jax.numpy.sqrt(y * y), jax.numpy.tile(x, 1 << 20))[
        :N
    ]


@pytest.mark.parametrize("in_queue", [False, True])
def test_a_launch_follows_the_work_of_jax(device, saxpy, in_queue):
    (y,) = ours(device, 0)
    slow_copy(jax.numpy.ones(N)).block_until_ready()
    was_pending = False
    for number in 2.0, 4.0, 8.0:
        x = slow_copy(jax.numpy.full(N, number, "f4"))
        was_pending |= not x.is_ready()
        with device.queue() if in_queue else contextlib.nullcontext():
            saxpy(1, x, y)
    assert value(y) == 14
    assert was_pending


def test_jax_and_another_library_in_one_launch(library, saxpy):
    (y,) = ready(library, 10)
    saxpy(3, slow_copy(jax.numpy.full(N, 2, "f4")), y)
    assert value(y * 2) == 32


def test_an_array_of_jax_is_read_only(device, saxpy):
    (x,), y = ours(device, 1), jax.numpy.zeros(N)
    with pytest.raises(ValueError, match=r"\by\b.*read-only"):
        saxpy(1, x, y)
    with pytest.raises(ValueError, match="read-only"):
        x.copy_to(y)
    assert value(y) == 0


@pytest.mark.parametrize("count", [N, LARGE])
@pytest.mark.parametrize("end", ["dropped", "deleted", "donated"])
def test_an_array_ends_right_after_a_launch(device, hold, saxpy, end, count):
    double = jax.jit(lambda x: x * 2, donate_argnums=0)
    (y,), x = ours(device, 0), double(jax.numpy.full(count, 0.5, "f4")).block_until_ready()
    hold.queue()
    hold.release_soon()
    saxpy(3, x, y)
    if end == "deleted":
        x.delete()
    x = double(x) if end == "donated" else None
    others = [jax.numpy.full(count, 100.0, "f4") for _ in range(8)]
    assert (value(y), value(others[7])) == (3, 100)


def test_a_traced_array_is_refused(device, saxpy):
    (y,) = ours(device, 0)
    with pytest.raises((TypeError, ValueError), match=r"\bx\b"):
        jax.jit(lambda x: saxpy(1, x, y))(jax.numpy.ones(N))


def test_upload_copies_an_array_of_jax(device):
    numbers = numpy.arange(12, dtype="i4").reshape(3, 4)
    for place in jax.devices()[0], jax.devices("cpu")[0]:
        assert numpy.array_equal(device.upload(jax.device_put(numbers, place)).numpy(), numbers)


@pytest.mark.parametrize("view", [jax.numpy.from_dlpack, jax.numpy.asarray])
def test_jax_follows_our_work(device, hold, saxpy, view):
    x, y, unused = ours(device, 1, 10, 0)
    (view(unused) * 2).block_until_ready()
    hold.queue()
    saxpy(3, x, y)
    hold.release_soon()
    assert value(view(y) * 2) == 26


def test_memory_is_not_reused_while_jax_reads_it(device):
    (x,) = ours(device, 2)
    slow_copy(jax.numpy.ones(N)).block_until_ready()
    busy = slow_copy(jax.numpy.ones(N))
    result = jax.numpy.from_dlpack(x) * busy
    del x
    others = [device.zeros(N) for _ in range(8)]
    assert (value(result), value(others[0])) == (2, 0)
