"""`offload.timeline` and OFFLOAD_PROFILE."""

import json
import threading
from pathlib import Path

import gpu_library
import numpy
import offload
import pytest


def records(path, phase="X"):
    """The file's records of work, or with `M` those of names."""
    return [it for it in json.loads(Path(path).read_text())["traceEvents"] if it["ph"] == phase]


def launches(path):
    return [it["name"] for it in records(path) if it["cat"] == "launch"]


def test_it_has_the_work_of_the_block_and_no_other(device, program, tmp_path):
    path, queue = tmp_path / "trace.json", device.queue()
    x, y = device.upload(numpy.arange(250, dtype="f4")), device.zeros(250)
    # So long a burst is batched where the back end can.
    for _ in range(100):
        program["empty"][1, 1]()
    with offload.timeline(path):
        y.copy_from(x)
        with queue:
            for _ in range(30):
                program["saxpy"][1, 256](2.0, x, y, 250)
    complete = path.read_text()
    program["empty"][1, 1]()
    assert (y.numpy() == 61 * numpy.arange(250)).all()
    device.synchronize()
    assert path.read_text() == complete

    copy, *kernels = sorted(records(path), key=lambda it: it["cat"])
    assert (copy["name"], copy["args"]) == ("copy", {"bytes": 1000})
    assert [it["name"] for it in kernels] == ["saxpy"] * 30
    tracks = {it["tid"]: it["args"]["name"] for it in records(path, "M") if "tid" in it}
    assert tracks.keys() == {copy["tid"], kernels[0]["tid"]}
    assert len(tracks) == 2
    assert all(
        name.startswith(f"{device.backend}:{device.index} queue") for name in tracks.values()
    )


def test_it_starts_behind_running_work_and_shows_what_waited(device, program, gate, tmp_path):
    path, queue = tmp_path / "trace.json", device.queue()
    gate.close()
    queue.wait_for(device.record())
    with offload.timeline(path):
        with queue:
            program["empty"][1, 1]()
        # The block can end only if its wait lets this thread run.
        threading.Timer(0.2, gate.open).start()
    [launch] = records(path)
    assert launch["name"] == "empty"
    # AMD's drivers may put the event that sets the clock on the ring of the running kernel.
    if device.backend != "amdgpu":
        assert launch["ts"] > 100_000


def test_blocks_may_follow_and_contain_each_other(device, program, tmp_path):
    outer, inner = tmp_path / "outer.json", tmp_path / "inner.json"
    again = offload.timeline(str(inner))
    with offload.timeline(outer):
        for count in [2, 1]:
            with again:
                for _ in range(count):
                    program["empty"][1, 1]()
            assert launches(inner) == ["empty"] * count
            program["count"][1, 1](0)
        with again, pytest.raises(RuntimeError, match="already"), again:
            pass
    assert launches(outer) == ["empty", "empty", "count", "empty", "count"]
    assert {path.name for path in tmp_path.iterdir()} == {"outer.json", "inner.json"}


def test_an_exception_leaves_a_whole_file(cpu_program, tmp_path):
    path = tmp_path / "trace.json"
    with pytest.raises(ZeroDivisionError), offload.timeline(path):
        x = numpy.ones(4, "f4")
        cpu_program["saxpy"][1, 4](2.0, x, x, 4)
        cpu_program["empty"][1, 1]()
        raise ZeroDivisionError
    assert launches(path) == ["saxpy", "empty"]


def test_a_path_that_cannot_be_written_fails_before_the_block(tmp_path):
    for path in [tmp_path, tmp_path / "missing/trace.json"]:
        with pytest.raises(offload.FileError, match=str(path)), offload.timeline(path):
            pytest.fail("the block has run")


def test_a_full_disk_is_reported(run_python, tmp_path):
    script = """
        import offload, os, resource

        launch = offload.Device("cpu").load(os.environ["KERNELS"])["empty"][1, 1]
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        with offload.timeline("trace.json"):
            for _ in range(50):
                launch()
    """
    assert 'FileError: cannot write the profile "trace.json"' in run_python(script, status=1).stderr
    assert len(launches(tmp_path / "trace.json")) < 50


def test_ctrl_c_ends_the_wait_for_an_endless_kernel(run_python, tmp_path):
    script = """
        import offload, os, signal

        device = offload.Device("cpu")
        program, flag = device.load(os.environ["KERNELS"]), device.pinned(1, "uint32")
        view = flag.numpy()
        view[0] = 0
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        # The first interrupt comes inside the block, and the second while its end waits.
        for inside in [device.synchronize, lambda: None]:
            try:
                with offload.timeline("trace.json"):
                    program["await_flag"][1, 1](flag)
                    signal.setitimer(signal.ITIMER_REAL, 0.1)
                    inside()
            except KeyboardInterrupt:
                print("interrupted")
        with offload.timeline("trace.json"):
            view[0] = 1
            program["empty"][1, 1]()
    """
    assert run_python(script).stdout == "interrupted\n" * 2
    assert launches(tmp_path / "trace.json") == ["empty"]


def test_a_forked_child_leaves_the_file_alone(run_python, tmp_path):
    script = """
        import offload, os

        with offload.timeline("trace.json"):
            if child := os.fork():
                assert os.waitpid(child, 0)[1] == 0
            program = offload.Device("cpu").load(os.environ["KERNELS"])
            for _ in range(1 if child else 5):
                program["empty"][1, 1]()
    """
    run_python(script)
    assert launches(tmp_path / "trace.json") == ["empty"]


@pytest.mark.parametrize("ending", ["pass", "while not event.is_finished(): pass"])
def test_the_variable_has_everything_when_the_interpreter_exits(
    device, run_python, tmp_path, ending
):
    script = f"""
        import offload, os

        with offload.timeline("block.json"):
            device = offload.Device()
            program = device.load(os.environ["KERNELS"])
            program["count"][1, 1](1)
        for _ in range(20):
            program["empty"][1, 1]()
        event = device.record()
        {ending}
    """
    run_python(script, device=device, env={"OFFLOAD_PROFILE": "all.json"})
    assert launches(tmp_path / "block.json") == ["count"]
    assert launches(tmp_path / "all.json") == ["count"] + ["empty"] * 20


@pytest.mark.backends("cuda", "hip")
def test_another_librarys_stream_is_recorded_and_otherwise_left_alone(
    device, program, fixtures, tmp_path
):
    path, library = tmp_path / "trace.json", gpu_library.Library(device.backend, fixtures)
    step = program["affine"][1, 1]
    with library.on(library.new_stream()), library.gate() as gate:
        theirs = library.zero(gpu_library.with_exchange_table(library))
        step(theirs, theirs, 10, 1)
        gate.close()
        with offload.timeline(path):
            step(theirs, theirs, 10, 2)
            threading.Timer(0.2, gate.open).start()
            assert library.read(theirs) == 12
            # The end of the block must not wait for the library's later work.
            gate.close()
        gate.open()
        library.call("destroy_stream", library.current)
        with offload.timeline(tmp_path / "later.json"):
            pass
    device.synchronize()
    [launch] = records(path)
    assert launch["name"] == "affine"
    # AMD's drivers may put the event that sets the clock on the ring of the running kernel.
    if device.backend != "amdgpu":
        assert launch["ts"] > 100_000
