"""Importing the package, leaving the interpreter, and forking."""

import pytest

START = """
        import os, sys, threading
        import offload
        device = offload.Device()
        program = device.load(os.environ["KERNELS"])
        word, flag = device.zeros(1, "uint32"), device.pinned(1, "uint32")
"""


def test_import_starts_no_driver_and_needs_no_other_module(device, run_python):
    script = """
        import atexit, os, sys
        def libraries():
            with open("/proc/self/maps") as maps:
                return {line.split("/")[-1].strip() for line in maps if ".so" in line}
        def state():
            return set(sys.modules), libraries(), len(os.listdir("/proc/self/task"))
        before = state()
        import offload
        after = state()
        print([name for name in after[0] - before[0] if name.split(".")[0] != "offload"])
        # The wheel is linked for a glibc in which dl and pthread are libraries of their own.
        expected = ("_native", "libgcc", "libdl", "libpthread")
        print([name for name in after[1] - before[1] if not name.startswith(expected)])
        print(after[2] - before[2])
    """
    assert run_python(script).stdout.splitlines() == ["[]", "[]", "0"]


def test_pending_work_finishes_at_exit(device, run_python, fixtures):
    script = """
        greet = device.load(sys.argv[1])["greet"][1, 1]
        opener = threading.Timer(0.05, flag.numpy().fill, [1])
        opener.daemon = True
        program["await_flag"][1, 1](flag)
        greet(7, 0.5)
        opener.start()
    """
    messages = fixtures / "python/messages.offload"
    result = run_python(START + script, messages, device=device, env={"CUDA_RIG_ENDS_AT_EXIT": "1"})
    assert (result.stdout, result.stderr) == ("hello 7 0.50\n", "")


# The OpenCL runtime under the Level Zero rig waits for its kernels when it is unloaded.
@pytest.mark.backends("cuda", "amdgpu", "host")
def test_endless_work_and_waiting_daemon_threads_do_not_hold_up_the_exit(device, run_python):
    script = """
        def launch_for_ever(own):
            while True:
                with device.queue():
                    program["affine"][1, 1](own, own, 1, 1)
                    own.numpy()
        def start(function, *arguments):
            threading.Thread(target=function, args=arguments, daemon=True).start()
        start(launch_for_ever, device.zeros(1, "uint32"))
        program["await_flag"][1, 1](flag)
        program["affine"][1, 1](word, word, 1, 1)
        start(device.synchronize)
        start(word.numpy)
        start(device.record().wait)
        sys.exit(3)
    """
    assert run_python(START + script, device=device, status=3).stderr == ""


def test_views_and_open_blocks_may_outlive_the_interpreter(run_python, cpu):
    script = """
        import numpy
        view, capsule = numpy.from_dlpack(word), word.__dlpack__()
        sys.kept = [view, capsule, flag.numpy()]
        device.queue().__enter__()
        device.graph().__enter__()
        program["affine"][1, 1](numpy.ones(1, "uint32"), word, 1, 1)
    """
    assert run_python(START + script, device=cpu).stderr == ""


def test_the_package_works_in_exit_handlers(run_python, cpu):
    script = """
        import atexit
        def last():
            program["affine"][1, 1](word, word, 1, 7)
            print(word.tobytes()[0])
        atexit.register(last)
    """
    result = run_python(script + START, device=cpu)
    assert (result.stdout, result.stderr) == ("7\n", "")


def test_a_forked_child_gets_a_clear_error_and_the_parent_goes_on(device, run_python):
    script = """
        queue, event, launch = device.queue(), device.record(), program["affine"][1, 1]
        with device.graph() as graph:
            launch(word, word, 10, 2)
        launch(word, word, 10, 4)
        if os.fork() == 0:
            for use in [
                lambda: launch(word, word, 0, 0),
                lambda: word.fill(1),
                lambda: offload.Device().zeros(1),
                lambda: device.upload(b"a"),
                lambda: device.load(os.environ["KERNELS"]),
                word.tobytes,
                device.synchronize,
                device.queue,
                queue.synchronize,
                event.wait,
                graph.replay,
            ]:
                try:
                    sys.exit(f"{use} gave {use()}")
                except offload.ForkError as error:
                    assert "spawn" in str(error), error
            del word, flag, queue, event, launch, graph, program
            sys.exit(0)
        status = os.wait()[1]
        graph.replay()
        print(status, word.tobytes()[0])
    """
    result = run_python(START + script, device=device, env={"PYTHONWARNINGS": "ignore"})
    assert (result.stdout, result.stderr) == ("0 42\n", "")


@pytest.mark.parametrize(
    "method, is_started, expected",
    [("fork", True, "ForkError"), ("fork", False, "b'ab'"), ("spawn", True, "b'ab'")],
)
def test_a_worker_needs_a_device_of_its_own(run_python, method, is_started, expected):
    script = f"""
        import multiprocessing, offload
        def work():
            return offload.Device("cpu").upload(b"ab").tobytes()
        if __name__ == "__main__":
            if {is_started}:
                work()
            with multiprocessing.get_context("{method}").Pool(1) as pool:
                try:
                    print(pool.apply(work))
                except offload.Error as error:
                    print(type(error).__name__)
    """
    assert run_python(script).stdout == expected + "\n"
