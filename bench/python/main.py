"""The part `python`. It needs an NVIDIA GPU, PyTorch, Triton, CuPy and cuda.core."""

import copies
import cuda.core
import cupy
import imports
import launches
import offload
import torch
import triton


def main() -> None:
    device = offload.Device("cuda:0")
    packages = [offload, torch, triton, cupy, cuda.core]
    print(device.name, *(f"{each.__name__} {each.__version__}" for each in packages), sep=", ")
    launches.run(device)
    copies.run(device)
    imports.run()


if __name__ == "__main__":
    main()
