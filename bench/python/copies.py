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

ROUNDS = 7
# Our first three large uploads allocate staging buffers.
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


def one_round(name: str, side: Side, source: Any, target: Any) -> dict[str, float]:
    # Memory is reused, so each round needs other values than the one before.
    source[::1024] += 1
    upload, array = timed(side.upload, source)
    download, new = timed(side.download, array)
    download_into, _ = timed(side.download_into, array, target)
    for result in new, target:
        turns.require(numpy.array_equal(result, source), f"{name}: a copy differs")
    return {
        "Upload": upload,
        "Download to a new array": download,
        "Download to an existing array": download_into,
    }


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
    rows = {name: partial(one_round, name, side, source, target) for name, side in sides.items()}
    table = turns.medians(rows, ROUNDS, WARM_UP)
    turns.print_table("256 MiB, in ms", table)
    turns.print_ratio(table, "Upload", "PyTorch", "Ours")
