"""Kernels from NVIDIA's compilers and from Triton, which record no signatures."""

import shutil
import subprocess

import numpy
import pytest

from .libraries import N, Torch, cubin, ready, value

SOURCE = r"""
extern "C" __global__ void axpy(float a, const float *x, float *y, unsigned n) {
  if (threadIdx.x < n) y[threadIdx.x] += a * x[threadIdx.x];
}"""


def test_a_cubin_from_nvrtc(device, library):
    axpy = device.load(cubin(SOURCE))["axpy"][1, N]
    x, y = ready(library, 1, 10)
    with pytest.raises(TypeError, match="(?i)numpy"):
        axpy(3.0, x, y, N)
    axpy(numpy.float32(3), x, y, numpy.uint32(N))
    assert value(y) == 13


@pytest.mark.skipif(not shutil.which("nvcc"), reason="this test needs nvcc")
@pytest.mark.parametrize("kind", ["cubin", "fatbin", "ptx"])
def test_a_file_from_nvcc(device, tmp_path, kind):
    source, image = tmp_path / "axpy.cu", tmp_path / f"axpy.{kind}"
    source.write_text(SOURCE.replace('extern "C" ', ""))
    subprocess.run(["nvcc", f"-arch={device.target}", f"-{kind}", source, "-o", image], check=True)
    x, y = ready(Torch, 1, 10)
    device.load(image)["axpy"][1, N](numpy.float32(3), x, y, numpy.uint32(N))
    assert value(y) == 13


def test_ptx_from_triton(device):
    pytest.importorskip("triton", reason="this test needs Triton")
    from .triton_kernel import axpy

    x, y = ready(Torch, 1, 10)
    compiled = axpy[(1,)](3.0, x, y, N, N)
    kernel = device.load(compiled.asm["ptx"].encode())["axpy"]
    # Triton adds two pointers to scratch memory, which this kernel does not use.
    kernel[1, 32 * compiled.metadata.num_warps, compiled.metadata.shared](2.0, x, y, N, None, None)
    assert value(y) == 15
