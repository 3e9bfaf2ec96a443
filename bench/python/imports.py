"""What `import offload` costs a new interpreter, beside `import numpy`."""

import subprocess
import sys
from functools import partial

import turns

ROUNDS = 9
SCRIPT = """
import time
start = time.perf_counter()
import {package}
print((time.perf_counter() - start) * 1e3)
assert "libcuda" not in open("/proc/self/maps").read(), "the import loaded NVIDIA's driver"
"""


def one_round(package: str) -> dict[str, float]:
    """Returns the milliseconds of the import alone, without the interpreter's start."""
    command = [sys.executable, "-c", SCRIPT.format(package=package)]
    return {"ms": float(subprocess.check_output(command))}


def run() -> None:
    """Prints the table of imports."""
    rows = {package: partial(one_round, package) for package in ["offload", "numpy"]}
    turns.print_table("Import", turns.medians(rows, ROUNDS))
