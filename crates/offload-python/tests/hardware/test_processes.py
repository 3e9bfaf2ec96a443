"""How a process starts, forks and exits beside the other libraries."""

import textwrap

import pytest

from . import hold
from .libraries import cubin

START = """
import os, offload
device = offload.Device("cuda:0")
saxpy = device.load(os.environ["KERNELS"])["saxpy"][1, 256]
"""
ONES = {
    "torch": "torch.ones(1 << 23, device='cuda')",
    "cupy": "cupy.ones(1 << 23, 'f4')",
    "jax": "jax.numpy.ones(1 << 23)",
}


@pytest.mark.parametrize("name", ONES)
def test_exit_with_work_pending(run_python, tmp_path, name):
    """The library is imported after our device has started, and the work outlasts our wait at exit."""
    (tmp_path / "hold.cubin").write_bytes(cubin(hold.SOURCE))
    pytest.importorskip(name, reason=f"this test needs {name}")
    script = f"""
        import {name}
        x, y = {ONES[name]}, device.zeros(256)
        saxpy(3, x, y, 256)
        print(y.numpy()[0])
        view = {name.replace("jax", "jax.numpy")}.from_dlpack(device.zeros(256))
        hold, flag = device.load("hold.cubin")["hold"], device.zeros(1, "uint32")
        temporary = {ONES[name]}
        with device.queue():
            hold[1, 1](flag, flag)
            saxpy(3, temporary, y, 256)
        del temporary
        raise SystemExit(7)
    """
    result = run_python(START + textwrap.dedent(script), status=7)
    assert result.stdout == "3.0\n"
    assert "Traceback" not in result.stderr


def test_exit_while_a_daemon_thread_launches(run_python):
    """The thread calls nothing of PyTorch's, which itself aborts when such a thread is ended."""
    script = f"""
        import threading, time, torch
        def work():
            while True:
                saxpy(3, x, y, 256)
        x, y = {ONES["torch"]}, {ONES["torch"]}
        threading.Thread(target=work, daemon=True).start()
        while y[0] < 100:
            time.sleep(0.01)
    """
    assert run_python(START + textwrap.dedent(script)).stderr == ""


@pytest.mark.parametrize("starter", ["offload", "torch"])
def test_a_forked_worker_of_a_data_loader(run_python, starter):
    script = """
        import os, sys, offload, torch

        class Data(torch.utils.data.Dataset):
            def __len__(self):
                return 2

            def __getitem__(self, index):
                y = torch.ones(4)
                offload.Device("cpu").load(os.environ["KERNELS"])["saxpy"][1, 4](index, y, y, 4)
                try:
                    offload.Device(["cuda:0", None][index]).zeros(4)
                except offload.Error as error:
                    return y, f"{type(error).__name__}: {error}"

        x = torch.ones(1 << 23, device="cuda")
        def launch():
            offload.Device("cuda:0").load(os.environ["KERNELS"])["saxpy"][1, 4](1, x * 0 + 1, x, 4)

        if sys.argv[1] == "offload":
            launch()
        loader = torch.utils.data.DataLoader(Data(), num_workers=2, multiprocessing_context="fork")
        for y, (message,) in loader:
            print(y[0, 0].item(), message.replace("\\n", " "))
        before = x[0].item()
        launch()
        assert x[0].item() == before + 1
    """
    lines = run_python(script, starter).stdout.splitlines()
    assert [line.split()[:2] for line in lines] == [["1.0", "ForkError:"], ["2.0", "ForkError:"]]
    assert "spawn" in lines[0]


def test_cupy_with_per_thread_default_streams(run_python):
    script = """
        import cupy
        x, y = cupy.ones(1 << 28, "f4"), device.zeros(256)
        for turn in range(10):
            x *= 2
            saxpy(1, x[-256:], y, 256)
        print(cupy.from_dlpack(y)[0])
    """
    variables = {"CUPY_CUDA_PER_THREAD_DEFAULT_STREAM": "1"}
    assert run_python(START + textwrap.dedent(script), env=variables).stdout == "2046.0\n"


@pytest.mark.parametrize("allocator", ["backend:cudaMallocAsync", "expandable_segments:True"])
def test_other_allocators_of_pytorch(run_python, allocator):
    script = """
        import torch
        with torch.cuda.stream(torch.cuda.Stream()):
            y = torch.zeros(256, device="cuda")
            for turn in range(100):
                saxpy(1, torch.ones(1 << 24, device="cuda")[-256:], y, 256)
            print(device.upload(y).numpy()[0])
    """
    variables = {"PYTORCH_CUDA_ALLOC_CONF": allocator}
    assert run_python(START + textwrap.dedent(script), env=variables).stdout == "100.0\n"
