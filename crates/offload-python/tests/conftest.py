"""The fixtures that all of the package's tests share.

`cargo xtask fixtures python` builds the kernels. On a rig or a GPU, `pytest -m device` runs only
the tests whose outcome depends on the device.
"""

import faulthandler
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import offload
import pytest

# A test that takes this long waits for something that will never happen.
PATIENCE_SECONDS = 120


def pytest_configure(config):
    config.addinivalue_line("markers", "device: the outcome depends on the device under test")
    config.addinivalue_line("markers", "backends(*names): applies only to these back ends")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Marks the tests that use `device`, and leaves out those for other back ends."""
    for item in items:
        if "device" in item.fixturenames:
            item.add_marker("device")
    marks = {item: mark for item in items if (mark := item.get_closest_marker("backends"))}
    if marks:
        backend = open_device().backend
        others = {item for item, mark in marks.items() if backend not in mark.args}
        config.hook.pytest_deselected(items=list(others))
        items[:] = [item for item in items if item not in others]


def open_device():
    """Opens the first back end of OFFLOAD_TEST_REQUIRE, or else the default device."""
    return offload.Device(os.environ.get("OFFLOAD_TEST_REQUIRE", "").split(",")[0] or None)


@pytest.fixture(autouse=True)
def _end_a_stuck_run(request):
    """Prints every thread's stack and ends the run, even if the stuck thread holds the GIL."""
    with request.config.pluginmanager.getplugin("capturemanager").global_and_fixture_disabled():
        terminal = os.dup(2)
    faulthandler.dump_traceback_later(PATIENCE_SECONDS, exit=True, file=terminal)
    yield
    faulthandler.cancel_dump_traceback_later()
    os.close(terminal)


@pytest.fixture(scope="session")
def repository():
    """The checkout's top folder."""
    return Path(__file__).resolve().parents[3]


@pytest.fixture(scope="session")
def fixtures(repository):
    """The folder of built kernels. Those of these tests are in its folder `python`."""
    folder = Path(os.environ.get("OFFLOAD_FIXTURES") or repository / "target/fixtures").resolve()
    assert (folder / "python").is_dir(), "run `cargo xtask fixtures python` first"
    return folder


@pytest.fixture(scope="session")
def kernels_file(fixtures):
    """`tests/kernels/python/kernels.c` as a fat binary for every back end."""
    return fixtures / "python/kernels.offload"


@pytest.fixture(scope="session")
def device():
    """The device under test. A back end that is required and missing fails the test."""
    return open_device()


@pytest.fixture(scope="session")
def cpu():
    return offload.Device("cpu")


@pytest.fixture(scope="session")
def program(device, kernels_file):
    return device.load(kernels_file)


@pytest.fixture(scope="session")
def cpu_program(cpu, kernels_file):
    return cpu.load(kernels_file)


@pytest.fixture(scope="session")
def clang():
    """Skips a test on a machine without clang. CI sets the variable that fails it instead."""
    if shutil.which(os.environ.get("OFFLOAD_CLANG") or "clang-22"):
        return
    assert not os.environ.get("OFFLOAD_TEST_REQUIRE_CLANG"), "clang 22 is required, and missing"
    pytest.skip("this test needs clang 22, which is not installed")


class Gate:
    """Holds up a queue with a kernel that runs until `open` is called."""

    def __init__(self, device, program):
        self.flag = device.pinned(1, "uint32")
        self.launch = program["await_flag"][1, 1]
        self.view = self.flag.numpy()
        self.view[0] = 0

    def close(self):
        """Adds the kernel to this thread's current queue."""
        self.launch(self.flag)

    def open(self):
        self.view[0] = 1


@pytest.fixture
def gate(device, program):
    """A `Gate` that is opened when the test ends, however it ends."""
    gate = Gate(device, program)
    yield gate
    gate.open()
    device.synchronize()


@pytest.fixture
def run_python(tmp_path, kernels_file):
    """Runs a script in a fresh interpreter, in a temporary folder, and returns what it printed.

    The script finds `kernels_file` in the variable KERNELS, and can import this folder's modules.
    With `device`, `offload.Device()` opens that one. It must exit with `status`, unless that is None.
    """

    def run(script, *arguments, device=None, env=None, status=0):
        path = [str(Path(__file__).parent), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
        variables = {
            **os.environ,
            "KERNELS": str(kernels_file),
            "PYTHONPATH": os.pathsep.join(os.path.abspath(folder) for folder in path if folder),
        }
        if device is not None:
            variables["OFFLOAD_DEVICE"] = f"{device.backend}:{device.index}"
        file = tmp_path / "script.py"
        file.write_text(textwrap.dedent(script))
        result = subprocess.run(
            [sys.executable, file, *map(str, arguments)],
            cwd=tmp_path,
            env=variables | (env or {}),
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS / 2,
        )
        assert status in (None, result.returncode), result.stdout + result.stderr
        return result

    return run
