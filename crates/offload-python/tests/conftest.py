"""The fixtures that all of the package's tests share.

`cargo xtask fixtures python` builds the kernels. On a rig or a GPU, `pytest -m device` runs only
the tests whose outcome depends on the device.
"""

import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import offload
import pytest
from gate import Gate


def pytest_configure(config):
    config.addinivalue_line("markers", "device: the outcome depends on the device under test")
    config.addinivalue_line("markers", "backends(*names): only for these, or `hsa` or `hip`")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Marks the tests that use `device`, and leaves out those for other back ends."""
    for item in items:
        if "device" in item.fixturenames:
            item.add_marker("device")
    marks = {item: mark for item in items if (mark := item.get_closest_marker("backends"))}
    if marks:
        names = {open_device().backend}
        if "amdgpu" in names:
            names.add(os.environ.get("OFFLOAD_AMDGPU_DRIVER") or "hsa")
        others = {item for item, mark in marks.items() if names.isdisjoint(mark.args)}
        config.hook.pytest_deselected(items=list(others))
        items[:] = [item for item in items if item not in others]


def open_device():
    """Opens the first back end of OFFLOAD_TEST_REQUIRE, or else the default device."""
    return offload.Device(os.environ.get("OFFLOAD_TEST_REQUIRE", "").split(",")[0] or None)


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
def bare_program(device, fixtures):
    """`basic.c` as the device's own kind of image, which records no signatures."""
    extension = {"cuda": "ptx", "amdgpu": "co", "level-zero": "spv", "host": "so"}[device.backend]
    return device.load(fixtures / f"python/basic.{extension}")


@pytest.fixture(scope="session")
def vectors(device, fixtures):
    return device.load(fixtures / "python/vectors.offload")


@pytest.fixture(scope="session")
def messages(device, fixtures):
    return device.load(fixtures / "python/messages.offload")


@pytest.fixture(scope="session")
def second_gpu(device):
    """Another GPU of the same back end. Each rig has two."""
    try:
        return offload.Device(f"{device.backend}:1")
    except offload.NotFoundError:
        pytest.skip("this test needs two GPUs of one vendor")


@pytest.fixture(scope="session")
def clang():
    """Skips a test on a machine without clang. CI sets the variable that fails it instead."""
    if shutil.which(os.environ.get("OFFLOAD_CLANG") or "clang-22"):
        return
    assert not os.environ.get("OFFLOAD_TEST_REQUIRE_CLANG"), "clang 22 is required, and missing"
    pytest.skip("this test needs clang 22, which is not installed")


@pytest.fixture
def step(program):
    """Appends a decimal digit to an array's first word, which so shows the order of the steps."""
    affine = program["affine"][1, 1]
    return lambda word, digit: affine(word, word, 10, digit)


@pytest.fixture
def word(device):
    """An array of one uint32, which is 0 by now."""
    word = device.zeros(1, "uint32")
    device.synchronize()
    return word


@pytest.fixture
def gate(device, program):
    """A `Gate` for this thread's current queue."""
    flag = device.pinned(1, "uint32")
    with Gate(flag.numpy(), lambda: program["await_flag"][1, 1](flag)) as gate:
        yield gate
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
            timeout=60,
        )
        assert status in (None, result.returncode), result.stdout + result.stderr
        return result

    return run
