"""Holds up streams and queues, so that work which lacks a wait is sure to run too early."""

import functools
import threading
import time
from types import SimpleNamespace

import numpy

from .libraries import cubin, cupy

SOURCE = r"""
extern "C" __global__ void hold(volatile unsigned *is_open, volatile unsigned *gave_up) {
  for (long long start = clock64(); !*is_open;)
    if (clock64() - start > 3000000000) {
      *gave_up = 1;
      return;
    }
}"""
# This is ample for work that nothing holds up.
HEAD_START_SECONDS = 0.02


@functools.cache
def kernels(device):
    """Returns the kernel as CuPy launches it, and as we do."""
    theirs, ours = cupy.RawKernel(SOURCE, "hold"), device.load(cubin(SOURCE))["hold"]
    is_open = cupy.ones(1, "u4")
    theirs((1,), (1,), (is_open, is_open))
    ours[1, 1](is_open, is_open)
    cupy.cuda.Device().synchronize()
    return theirs, ours


class Hold:
    """A kernel that runs until it is released, or gives up after about two seconds."""

    def __init__(self, device):
        self.theirs, self.ours = kernels(device)
        self.words = device.pinned(2, "uint32")
        self.view = self.words.numpy()
        self.view[:] = 0

    def stream(self, handle):
        """Adds the kernel to another library's stream, without our runtime's knowledge."""
        stream = cupy.cuda.Stream.from_external(
            SimpleNamespace(__cuda_stream__=lambda: (0, handle))
        )
        addresses = (numpy.uint64(self.view.ctypes.data + offset) for offset in (0, 4))
        self.theirs((1,), (1,), tuple(addresses), stream=stream)

    def queue(self):
        """Adds the kernel to this thread's current queue."""
        self.ours[1, 1](self.words[:1], self.words[1:])

    def open(self):
        self.view[0] = 1

    def release(self):
        """Ends the kernel. It fails if a call has blocked the host until the kernel gave up."""
        time.sleep(HEAD_START_SECONDS)
        self.open()
        assert not self.view[1], "a call waited for the GPU"

    def release_soon(self):
        """Ends the kernel from another thread, during a call that is meant to wait."""
        threading.Timer(HEAD_START_SECONDS, self.open).start()
