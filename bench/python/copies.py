"""What it costs to move a NumPy array of 256 MiB to the GPU and back."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import cupy
import numpy
import offload
import torch
import turns

ROUNDS = 9
# Our first three large copies allocate staging buffers.
WARM_UP = 3


@dataclass
class Side:
    """One library's copies. The two downloads have finished when they return."""

    start_upload: Callable[[Any], Any]
    wait: Callable[[], object]
    download: Callable[[Any], Any]
    download_into: Callable[[Any, Any], object]

    def upload(self, source: Any) -> Any:
        array = self.start_upload(source)
        self.wait()
        return array


def timed(work: Callable[..., Any], *arguments: object) -> tuple[float, Any]:
    """Returns a call's milliseconds and its result."""
    start = time.perf_counter()
    result = work(*arguments)
    return (time.perf_counter() - start) * 1e3, result


def upload(side: Side, source: Any, target: Any) -> tuple[float, Any]:
    milliseconds, array = timed(side.upload, source)
    side.download_into(array, target)
    return milliseconds, target


def download(side: Side, source: Any, _target: Any) -> tuple[float, Any]:
    return timed(side.download, side.upload(source))


def download_into(side: Side, source: Any, target: Any) -> tuple[float, Any]:
    milliseconds, _ = timed(side.download_into, side.upload(source), target)
    return milliseconds, target


def run(device: offload.Device) -> None:
    """Prints the table of copies."""
    sides = {
        "Ours": Side(device.upload, device.synchronize, offload.Array.numpy, offload.Array.copy_to),
        "PyTorch": Side(
            lambda host: torch.from_numpy(host).cuda(),
            torch.cuda.synchronize,
            lambda tensor: tensor.cpu().numpy(),
            lambda tensor, host: torch.from_numpy(host).copy_(tensor),
        ),
        "CuPy": Side(
            cupy.asarray,
            cupy.cuda.Device().synchronize,
            cupy.asnumpy,
            lambda array, host: array.get(out=host),
        ),
    }
    source = numpy.arange(1 << 26, dtype="i4")
    target = source.copy()

    def column(copy: Callable[[Side, Any, Any], tuple[float, Any]]) -> dict[str, float]:
        def one_round(name: str) -> float:
            # Memory is reused, so each round needs other values than the one before.
            source[::1024] += 1
            milliseconds, result = copy(sides[name], source, target)
            turns.require(numpy.array_equal(result, source), f"{name}: the copy differs")
            return milliseconds

        return turns.medians({name: partial(one_round, name) for name in sides}, ROUNDS, WARM_UP)

    columns = {
        "Upload": column(upload),
        "Download to a new array": column(download),
        "Download to an existing array": column(download_into),
    }
    turns.print_table("256 MiB, in ms", columns)
    turns.print_ratio(columns["Upload"], "PyTorch", "Ours")
