"""What it costs to launch `y += x` on 256 floats, with us and with other libraries."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cuda.core
import cupy
import numpy
import offload
import torch
import triton
import triton.language as tl
import turns

HERE = Path(__file__).parent
SOURCE = (HERE / "axpy.cu").read_text()
ROUNDS = 11
IN_A_ROW = "5,000 in a row"
# CuPy and cuda.core do not know the parameters' types, so they are given typed scalars.
ONE, COUNT = numpy.float32(1), numpy.uint32(256)


@dataclass
class Side:
    """One library's launch, its own way to wait for it, and the array that it adds to."""

    launch: Callable[[], object]
    wait: Callable[[], object]
    read: Callable[[], Any]


def tensors() -> tuple[Any, Any]:
    """Returns PyTorch's `x` and `y`, ready for use on any stream."""
    x, y = torch.ones(256, device="cuda"), torch.zeros(256, device="cuda")
    torch.cuda.synchronize()
    return x, y


def on_tensors(launch: Callable[[], object], y: Any) -> Side:
    """Returns a side whose launch runs on PyTorch's current stream."""
    return Side(launch, torch.cuda.current_stream().synchronize, lambda: y.cpu().numpy())


def ours_on_our_arrays(device: offload.Device, axpy: offload.Kernel) -> Side:
    x, y = device.upload(numpy.ones(256, "f4")), device.zeros(256)
    return Side(lambda: axpy[1, 256](1.0, x, y, 256), device.synchronize, y.numpy)


def ours_on_tensors(axpy: offload.Kernel) -> Side:
    x, y = tensors()
    return on_tensors(lambda: axpy[1, 256](1.0, x, y, 256), y)


def ours_on_cupy_arrays(axpy: offload.Kernel) -> Side:
    x, y = cupy.ones(256, "f4"), cupy.zeros(256, "f4")
    return Side(lambda: axpy[1, 256](1.0, x, y, 256), cupy.cuda.Stream.null.synchronize, y.get)


def torch_add() -> Side:
    x, y = tensors()
    return on_tensors(lambda: y.add_(x), y)


# Triton would evaluate annotations, and take them for types of its own.
@triton.jit  # type: ignore[untyped-decorator]
def triton_axpy(a, x, y, n, size: tl.constexpr):  # type: ignore[no-untyped-def]
    i = tl.arange(0, size)
    tl.store(y + i, tl.load(y + i, i < n) + a * tl.load(x + i, i < n), i < n)


def triton_on_tensors() -> Side:
    x, y = tensors()
    return on_tensors(lambda: triton_axpy[(1,)](1.0, x, y, 256, 256), y)


def cupy_on_its_arrays() -> Side:
    axpy = cupy.RawKernel(SOURCE, "axpy")
    x, y = cupy.ones(256, "f4"), cupy.zeros(256, "f4")
    wait = cupy.cuda.Stream.null.synchronize
    return Side(lambda: axpy((1,), (256,), (ONE, x, y, COUNT)), wait, y.get)


def cupy_on_tensors() -> Side:
    axpy, view = cupy.RawKernel(SOURCE, "axpy"), cupy.from_dlpack
    x, y = tensors()
    return on_tensors(lambda: axpy((1,), (256,), (ONE, view(x), view(y), COUNT)), y)


def cuda_core_on_addresses() -> Side:
    device = cuda.core.Device()
    device.set_current()
    program = cuda.core.Program(SOURCE, "c++", cuda.core.ProgramOptions(arch=f"sm_{device.arch}"))
    axpy = program.compile("cubin").get_kernel("axpy")
    stream, grid = device.create_stream(), cuda.core.LaunchConfig(grid=1, block=256)
    launch = cuda.core.launch
    x, y = tensors()
    return Side(
        lambda: launch(stream, grid, axpy, ONE, x.data_ptr(), y.data_ptr(), COUNT),
        stream.sync,
        lambda: y.cpu().numpy(),
    )


def microseconds(name: str, side: Side, waits: int, launches: int) -> float:
    """Returns the time for each launch, with a wait after every `launches` of them."""
    launch, wait, burst = side.launch, side.wait, range(launches)
    expected = side.read() + waits * launches
    start = time.perf_counter()
    for _ in range(waits):
        for _ in burst:
            launch()
        wait()
    seconds = time.perf_counter() - start
    turns.require(numpy.array_equal(side.read(), expected), f"{name}: the sums are wrong")
    return seconds / (waits * launches) * 1e6


def one_round(name: str, side: Side) -> dict[str, float]:
    return {
        IN_A_ROW: microseconds(name, side, 1, 5000),
        "Each with a wait": microseconds(name, side, 500, 1),
    }


def run(device: offload.Device) -> None:
    """Prints the table of launches."""
    axpy = device.load(HERE / "axpy.offload")["axpy"]
    sides = {
        "Ours, on our arrays": ours_on_our_arrays(device, axpy),
        "Ours, on PyTorch's tensors": ours_on_tensors(axpy),
        "Ours, on CuPy's arrays": ours_on_cupy_arrays(axpy),
        "PyTorch's add_": torch_add(),
        "Triton, on PyTorch's tensors": triton_on_tensors(),
        "CuPy, on its arrays": cupy_on_its_arrays(),
        "CuPy, on PyTorch's tensors": cupy_on_tensors(),
        "cuda.core, on addresses": cuda_core_on_addresses(),
    }
    table = turns.medians({name: partial(one_round, name, sides[name]) for name in sides}, ROUNDS)
    turns.print_table("Launch, in us", table)
    turns.print_ratio(table, IN_A_ROW, "Ours, on PyTorch's tensors", "PyTorch's add_")
    turns.print_ratio(table, IN_A_ROW, "Ours, on our arrays", "CuPy, on its arrays")
