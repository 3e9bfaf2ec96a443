"""Order and lifetime beside another library's streams. Real libraries are in the folder `hardware`."""

import collections
import sys
import time
import weakref

import dlpack_peer as peer
import gpu_library
import numpy
import offload
import pytest
from gate import PATIENCE_SECONDS

shares_streams = pytest.mark.backends("cuda", "hip")
PACKAGES = ["torch", "cupy"]
WITH_STREAMS = [*PACKAGES, "table"]
WRITABLE = [*WITH_STREAMS, "dlpack"]


def kinds(names):
    return pytest.mark.parametrize("kind", names, indirect=True)


@pytest.fixture(scope="module")
def library(device, fixtures):
    return gpu_library.Library(device.backend, fixtures)


@pytest.fixture(scope="module")
def streams(library):
    return collections.defaultdict(library.new_stream)


@pytest.fixture
def other_stream(request, streams):
    """Each kind of array has its own, since the package remembers what it has learnt of a stream."""
    return streams[request.node.callspec.params["kind"]]


@pytest.fixture(params=["default-stream", "other-stream"])
def their_gate(request, device, library, other_stream):
    """A gate for the library's current stream, which the parameter chooses."""
    with library.on(other_stream if request.param == "other-stream" else 0):
        with library.gate() as gate:
            yield gate
        library.call("synchronize", library.current)
    device.synchronize()
    assert (peer.exports, peer.deleted_twice) == ({}, [])


@pytest.fixture
def kind(request, library, monkeypatch):
    """The class of the library's arrays. Only a package of that name counts as imported."""
    for name in PACKAGES:
        monkeypatch.delitem(sys.modules, name, raising=False)
    if request.param == "dlpack":
        return gpu_library.Array
    if request.param == "table":
        return gpu_library.with_exchange_table(library)
    module, kind = gpu_library.as_package(request.param, library)
    monkeypatch.setitem(sys.modules, request.param, module)
    return kind


@shares_streams
@kinds(WITH_STREAMS)
def test_a_launch_runs_on_the_current_stream(library, kind, their_gate, step):
    theirs = library.zero(kind)
    their_gate.close()
    library.step(theirs, 1)
    step(theirs, 2)
    library.step(theirs, 3)
    their_gate.open_soon()
    assert library.read(theirs) == 123


@shares_streams
@kinds(["dlpack"])
def test_a_launch_on_any_other_array_has_finished_on_return(library, kind, their_gate, step):
    theirs = library.zero(kind)
    their_gate.close_briefly()
    library.step(theirs, 1)
    step(theirs, 2)
    assert their_gate.is_open
    library.step(theirs, 3)
    assert library.read(theirs) == 123


@shares_streams
@kinds(["jax"])
def test_an_immutable_array_is_only_read_and_is_let_go(library, kind, their_gate, program, word):
    theirs = library.zero(kind)
    with pytest.raises(ValueError, match="to`.*read-only"):
        program["affine"][1, 1](theirs, word, 1, 0)
    their_gate.close_briefly()
    library.step(theirs, 1)
    program["affine"][1, 1](word, theirs, 10, 2)
    assert peer.exports == {}
    assert word.numpy()[0] == 12


@shares_streams
@kinds(WRITABLE)
@pytest.mark.parametrize("late", ["stream", "queue"])
def test_a_queue_is_ordered_with_the_stream(device, library, kind, their_gate, gate, step, late):
    theirs = library.zero(kind)
    with device.queue():
        (their_gate if late == "stream" else gate).close_briefly()
        library.step(theirs, 1)
        step(theirs, 2)
    library.step(theirs, 3)
    assert library.read(theirs) == 123


@shares_streams
@kinds(WRITABLE)
def test_our_arrays_are_ordered_beside_theirs(
    device, program, library, kind, their_gate, gate, word
):
    theirs, affine = library.zero(kind), program["affine"][1, 1]
    with device.queue():
        gate.close_briefly()
        word.fill(1)
    affine(theirs, word, 10, 2)
    assert library.read(theirs) == 12
    their_gate.close_briefly()
    affine(word, theirs, 10, 3)
    with device.queue():
        assert word.numpy()[0] == 123


@shares_streams
@kinds(WITH_STREAMS)
def test_work_without_a_queue_stays_in_order(device, library, kind, their_gate, gate, step):
    theirs = library.zero(kind)
    gate.close_briefly()
    step(theirs, 1)
    assert (library.read(theirs), gate.is_open) == (1, True)
    their_gate.close_briefly()
    step(theirs, 2)
    device.record().wait()
    assert their_gate.is_open


@shares_streams
@kinds(["torch"])
@pytest.mark.parametrize("late", [0, 1])
def test_two_libraries_are_ordered_both_ways(device, fixtures, program, library, kind, late):
    second = gpu_library.Library(device.backend, fixtures)
    second.current_stream = second.new_stream()
    to, source = library.zero(kind), second.zero(gpu_library.with_exchange_table(second))
    with [library, second][late].gate() as gate:
        gate.close_briefly()
        second.step(source, 1)
        program["affine"][1, 1](to, source, 10, 2)
        second.step(source, 3)
        assert (library.read(to), second.read(source)) == (12, 13)


@shares_streams
@kinds(WRITABLE)
def test_copies_are_ordered_with_the_stream(device, library, kind, their_gate, step):
    theirs = library.zero(kind)
    their_gate.close_briefly()
    library.step(theirs, 1)
    ours = device.upload(theirs)
    library.step(theirs, 9)
    step(ours, 2)
    ours.copy_to(theirs)
    library.step(theirs, 3)
    assert library.read(theirs) == 123


@shares_streams
@kinds(WRITABLE)
def test_a_graph_is_replayed_on_the_current_stream(device, library, kind, their_gate, step):
    theirs = library.zero(kind)
    with device.graph() as graph:
        step(theirs, 2)
    their_gate.close_briefly()
    library.step(theirs, 1)
    graph.replay()
    library.step(theirs, 3)
    assert library.read(theirs) == 123


@shares_streams
@kinds(WITH_STREAMS)
@pytest.mark.usefixtures("their_gate")
@pytest.mark.parametrize("wait", ["synchronize", "numpy"])
def test_a_failure_on_a_stream_is_raised_once(device, messages, library, kind, step, word, wait):
    theirs = library.zero(kind)
    library.step(theirs, 1)
    messages["halve"][1, 1](theirs)
    wait = device.synchronize if wait == "synchronize" else word.numpy
    with pytest.raises(offload.DeviceError, match="assertion"):
        wait()
    step(theirs, 2)
    assert device.upload(theirs).numpy()[0] == 12


@shares_streams
@kinds(PACKAGES)
def test_the_librarys_capture_takes_a_launch(program, library, kind, other_stream, step, word):
    with library.on(other_stream):
        theirs = library.zero(kind)
        with library.capture() as replay:
            library.step(theirs, 1)
            step(theirs, 2)
            with pytest.raises(offload.UnsupportedError, match="captur"):
                program["affine"][1, 1](theirs, word, 1, 1)
        assert library.read(theirs) == 0
        replay()
        replay()
        assert library.read(theirs) == 1212


@pytest.mark.backends("cuda")
@kinds(PACKAGES)
def test_a_wait_leaves_the_librarys_capture_alone(device, library, kind, other_stream, step):
    with library.on(other_stream):
        theirs = library.zero(kind)
        step(theirs, 1)
        device.synchronize()
        with library.capture() as replay:
            with pytest.raises(offload.UnsupportedError, match="captur"):
                device.synchronize()
            step(theirs, 2)
        replay()
        device.synchronize()
        assert library.read(theirs) == 12


@pytest.mark.backends("cuda")
@pytest.mark.usefixtures("device")
def test_a_child_forked_after_the_library_started_gets_no_other_device(run_python):
    script = """
        import ctypes, os, offload, pytest
        assert ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
        if os.fork():
            raise SystemExit(os.waitstatus_to_exitcode(os.wait()[1]))
        for selector in None, "cuda:0", "gpu":
            with pytest.raises(offload.ForkError, match="spawn"):
                offload.Device(selector)
        print(offload.Device("cpu").backend, flush=True)
        os._exit(0)
    """
    assert run_python(script).stdout == "host\n"


@shares_streams
@kinds(WITH_STREAMS)
@pytest.mark.parametrize("wait", ["synchronize", "numpy", "event"])
def test_an_array_lives_until_its_launch_ends(device, program, library, kind, gate, word, wait):
    theirs = library.zero(kind)
    reference = weakref.ref(theirs)
    gate.close()
    program["affine"][1, 1](word, theirs, 1, 1)
    del theirs
    device.queue().synchronize()
    assert reference() is not None
    gate.open()
    {"synchronize": device.synchronize, "numpy": word.numpy, "event": device.record().wait}[wait]()
    assert reference() is None


@shares_streams
@kinds(PACKAGES)
def test_arrays_are_let_go_without_a_wait(library, kind, step):
    small, large = library.zero(kind), library.zero(kind, claimed_bytes=32 << 20)
    references = [weakref.ref(small), weakref.ref(large)]
    step(small, 1)
    for _ in range(100):
        step(library.zero(kind), 0)
    del small
    wait_until(lambda: references[0]() is None)
    view = kind(library, large.tensor.data, (1,), library.device)
    view.base = large
    step(view, 1)
    del large, view
    wait_until(lambda: references[1]() is None)


@shares_streams
@kinds(["torch"])
def test_launches_wait_once_they_keep_much_memory(device, library, kind, their_gate, step):
    arrays = [library.zero(kind, claimed_bytes=device.memory_bytes // 4) for _ in range(4)]
    their_gate.close()
    step(arrays[0], 1)
    their_gate.open_soon()
    for array in arrays:
        step(array, 2)
    assert their_gate.is_open
    assert library.read(arrays[0]) == 12


@pytest.mark.backends("cuda")
@kinds(["cupy"])
def test_work_stays_in_order_over_many_streams(device, library, kind, their_gate, step):
    first, other = library.zero(kind), library.zero(kind)
    # NVIDIA's driver waits for the whole GPU when it needs room for more streams.
    streams = [library.new_stream() for _ in range(70)]
    for stream in streams:
        with library.on(stream):
            library.step(other, 0)
            library.call("synchronize", library.current)
    their_gate.close()
    step(first, 1)
    for stream in streams:
        with library.on(stream):
            step(other, 0)
    their_gate.open_soon()
    device.record().wait()
    assert their_gate.is_open


# HIP's own exit handler waits for the default stream, on which this work never ends.
@pytest.mark.backends("cuda")
def test_the_interpreter_exits_while_arrays_are_kept(device, run_python, fixtures):
    script = """
        import os, pathlib, sys
        import gpu_library, offload
        device = offload.Device()
        program = device.load(os.environ["KERNELS"])
        library = gpu_library.Library(device.backend, pathlib.Path(sys.argv[1]))
        kind = gpu_library.with_exchange_table(library)
        small, large = library.zero(kind), library.zero(kind, claimed_bytes=32 << 20)
        program["await_flag"][1, 1](device.pinned(1, "uint32"))
        for array in [large, small]:
            program["affine"][1, 1](array, array, 1, 1)
    """
    assert run_python(script, fixtures, device=device).stderr == ""


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


@pytest.mark.backends("cuda")
@kinds(["table"])
def test_a_stream_may_be_destroyed_after_the_launch(device, program, library, kind, word):
    with library.on(library.new_stream()), library.gate() as gate:
        theirs = library.zero(kind)
        gate.close()
        program["affine"][1, 1](word, theirs, 1, 7)
        library.call("destroy_stream", library.current)
        gate.open_soon()
        assert word.numpy()[0] == 7
    device.synchronize()


@shares_streams
@kinds(["dlpack", *PACKAGES])
def test_a_consumer_waits_for_our_work(device, library, kind, their_gate, gate, step, word):
    with device.queue():
        gate.close()
        step(word, 1)
    view = library.view(word)
    library.step(view, 2)
    gate.open_soon()
    assert library.read(view) == 12
    peer.release(view.owner)


@shares_streams
@kinds(PACKAGES)
def test_an_exported_array_stays_ordered(device, library, kind, their_gate, gate, step, word):
    view = library.view(word)
    their_gate.close_briefly()
    library.step(view, 1)
    assert word.numpy()[0] == 1
    with device.queue():
        gate.close_briefly()
        step(word[:1], 2)
    library.step(view, 3)
    assert library.read(view) == 123
    their_gate.close_briefly()
    library.step(view, 4)
    peer.release(view.owner)
    step(word, 5)
    assert word.numpy()[0] == 12345


@shares_streams
@kinds(["dlpack"])
def test_an_unknown_consumer_is_ordered_on_the_default_stream(library, kind, step, word):
    view = library.view(word)
    with library.gate() as gate:
        gate.close_briefly()
        library.step(view, 1)
        step(word, 2)
        library.step(view, 3)
        assert library.read(view) == 123
    peer.release(view.owner)


@shares_streams
@kinds(PACKAGES)
def test_memory_is_not_reused_under_a_consumers_work(device, library, kind, their_gate):
    device.empty_pools()
    view = library.view(device.zeros(1, "uint32"))
    device.synchronize()
    their_gate.close()
    library.step(view, 9)
    peer.release(view.owner)
    fresh = [device.zeros(1, "uint32") for _ in range(4)]
    their_gate.open_soon()
    library.call("synchronize", library.current)
    assert [array.numpy()[0] for array in fresh] == [0] * 4


@pytest.mark.backends("cuda")
@kinds(["dlpack"])
def test_the_cuda_array_interface_waits_for_our_work(device, library, kind, gate, step):
    rows = device.upload(numpy.arange(6, dtype="uint32").reshape(3, 2))[1:]
    gate.close_briefly()
    step(rows, 7)
    interface = rows.__cuda_array_interface__
    assert gate.is_open
    address, is_read_only = interface.pop("data")
    assert not is_read_only
    assert interface == dict(version=3, shape=(2, 2), strides=None, typestr="<u4", stream=1)
    assert library.read(peer.Array(rows, address, (1,))) == 27


@shares_streams
@kinds(WRITABLE)
def test_an_array_of_another_gpu_is_refused(library, kind, step):
    with pytest.raises(ValueError, match="to`.*:1"):
        step(kind(library, 4096, (1,), (library.device[0], 1)), 1)


@pytest.mark.backends("hsa", "level-zero")
def test_a_driver_that_cannot_share_says_what_to_do(device, step, word):
    kind, remedy = (
        (10, "OFFLOAD_AMDGPU_DRIVER=hip") if device.backend == "amdgpu" else (14, "NumPy")
    )
    with pytest.raises(offload.UnsupportedError, match=f"to`.*{remedy}"):
        step(peer.Array(None, 4096, (1,), (kind, 0)), 1)
    with pytest.raises(BufferError, match=remedy):
        word.__dlpack__()


@pytest.mark.backends("hip")
def test_hip_is_chosen_when_another_library_has_loaded_it(device, run_python):
    script = """
        import ctypes, offload
        ctypes.CDLL("libamdhip64.so")
        print(offload.Device().zeros(1).__dlpack__())
    """
    assert "dltensor" in run_python(script, device=device, env={"OFFLOAD_AMDGPU_DRIVER": ""}).stdout
