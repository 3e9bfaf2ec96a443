"""A small array library on CUDA's or HIP's own API, with its own memory, kernels and streams.

It stands in for PyTorch, CuPy and JAX where there is no real GPU. Its arrays hold one uint32.
"""

import contextlib
import ctypes
import types
from ctypes import byref, c_size_t, c_uint32, c_void_p

import dlpack_peer as peer
from gate import Gate

# CUDA's name and HIP's for each function.
FUNCTIONS = {
    "allocate": ("cuMemAlloc_v2", "hipMalloc"),
    "allocate_pinned": ("cuMemHostAlloc", "hipHostMalloc"),
    "fill": ("cuMemsetD32Async", "hipMemsetD32Async"),
    "download": ("cuMemcpyDtoHAsync_v2", "hipMemcpyDtoHAsync"),
    "create_stream": ("cuStreamCreate", "hipStreamCreateWithFlags"),
    "destroy_stream": ("cuStreamDestroy_v2", "hipStreamDestroy"),
    "synchronize": ("cuStreamSynchronize", "hipStreamSynchronize"),
    "create_event": ("cuEventCreate", "hipEventCreateWithFlags"),
    "record": ("cuEventRecord", "hipEventRecord"),
    "wait_for": ("cuStreamWaitEvent", "hipStreamWaitEvent"),
    "load": ("cuModuleLoadData", "hipModuleLoadData"),
    "find_kernel": ("cuModuleGetFunction", "hipModuleGetFunction"),
    "launch": ("cuLaunchKernel", "hipModuleLaunchKernel"),
    "begin_capture": ("cuStreamBeginCapture_v2", "hipStreamBeginCapture"),
    "end_capture": ("cuStreamEndCapture", "hipStreamEndCapture"),
    "instantiate": ("cuGraphInstantiateWithFlags", "hipGraphInstantiateWithFlags"),
    "replay": ("cuGraphLaunch", "hipGraphLaunch"),
}
NON_BLOCKING = PORTABLE = 1
RELAXED_CAPTURE = 2


class Library:
    """The library on GPU 0 of `backend`. It frees nothing, since a free waits for the whole GPU."""

    def __init__(self, backend, fixtures):
        self.is_hip = backend == "amdgpu"
        self.device = (peer.ROCM if self.is_hip else peer.CUDA, 0)
        self.driver = ctypes.CDLL("libamdhip64.so" if self.is_hip else "libcuda.so.1")
        if not self.is_hip:
            context = c_void_p()
            assert self.driver.cuInit(0) == 0
            assert self.driver.cuDevicePrimaryCtxRetain(byref(context), 0) == 0
            assert self.driver.cuCtxSetCurrent(context) == 0
        image = fixtures / ("python/basic.co" if self.is_hip else "python/basic.ptx")
        self.module = c_void_p(self.make("load", image.read_bytes()))
        self.current_stream = 0
        self.is_capturing = False
        self.result = self.pinned_word()

    def call(self, name, *arguments):
        status = getattr(self.driver, FUNCTIONS[name][self.is_hip])(*arguments)
        assert status == 0, f"{name} returned {status}"

    def make(self, name, *arguments):
        """Calls a function whose first parameter takes the result."""
        made = c_void_p()
        self.call(name, byref(made), *arguments)
        return made.value

    @property
    def current(self):
        return c_void_p(self.current_stream)

    def new_stream(self):
        return self.make("create_stream", NON_BLOCKING)

    @contextlib.contextmanager
    def on(self, stream):
        earlier, self.current_stream = self.current_stream, stream
        try:
            yield
        finally:
            self.current_stream = earlier

    @contextlib.contextmanager
    def capture(self):
        """Captures the current stream, and yields a function that replays it afterwards."""
        graph = c_void_p()
        self.call("begin_capture", self.current, RELAXED_CAPTURE)
        self.is_capturing = True
        try:
            yield lambda: self.call("replay", c_void_p(runnable), self.current)
        finally:
            self.is_capturing = False
            self.call("end_capture", self.current, byref(graph))
        runnable = self.make("instantiate", graph, ctypes.c_uint64(0))

    def hold_up(self, stream):
        """Makes `stream` wait for the current stream."""
        event = c_void_p(self.make("create_event", 0))
        self.call("record", event, self.current)
        self.call("wait_for", c_void_p(stream), event, 0)

    def launch(self, name, *arguments):
        kernel = c_void_p(self.make("find_kernel", self.module, name.encode()))
        addresses = (c_void_p * len(arguments))(*map(ctypes.addressof, arguments))
        self.call("launch", kernel, *[1] * 6, 0, self.current, addresses, None)

    def pinned_word(self):
        return (c_uint32 * 1).from_address(self.make("allocate_pinned", c_size_t(4), PORTABLE))

    def gate(self):
        """A `Gate` for the current stream."""
        flag = self.pinned_word()
        return Gate(flag, lambda: self.launch("await_flag", c_void_p(ctypes.addressof(flag))))

    def zero(self, kind, claimed_bytes=4):
        """An array of the class `kind`. Only its first word exists, which is 0 by now."""
        address = self.make("allocate", c_size_t(4))
        self.call("fill", c_void_p(address), 0, c_size_t(1), self.current)
        self.call("synchronize", self.current)
        return kind(self, address, (claimed_bytes // 4,), self.device)

    def view(self, ours):
        """Takes another library's array through DLPack, and returns its address."""
        default = 0 if self.is_hip else 1
        capsule = ours.__dlpack__(stream=self.current_stream or default, max_version=(1, 0))
        managed = peer.consume(capsule)
        assert tuple(managed.tensor.device) == ours.__dlpack_device__() == self.device
        return peer.Array(managed, managed.tensor.data + managed.tensor.byte_offset, (1,))

    def step(self, array, digit):
        """Appends a decimal digit to the first word of `array`, on the current stream."""
        address = c_void_p(array.tensor.data)
        self.launch("affine", address, address, c_uint32(10), c_uint32(digit))

    def read(self, array):
        """The first word of `array`, behind the current stream's work."""
        self.call("download", self.result, c_void_p(array.tensor.data), c_size_t(4), self.current)
        self.call("synchronize", self.current)
        return self.result[0]


class Array(peer.Array):
    """Makes a consumer's stream wait for the current one, as DLPack asks."""

    # The array in whose memory it lies, if it is a view.
    base = None

    def untyped_storage(self):
        """The allocation, as PyTorch names it."""
        whole = self.base or self
        address, size = whole.tensor.data, 4 * whole.tensor.shape[0]
        return types.SimpleNamespace(whole=whole, data_ptr=lambda: address, nbytes=lambda: size)

    @property
    def data(self):
        """The address and the allocation, as CuPy names them."""
        storage = self.untyped_storage()
        memory = types.SimpleNamespace(ptr=storage.data_ptr(), size=storage.nbytes())
        return types.SimpleNamespace(ptr=self.tensor.data, mem=memory)

    @property
    def nbytes(self):
        return 4 * self.tensor.shape[0]

    def __dlpack__(self, *, stream=None, **options):
        library = self.owner
        assert stream != (1 if library.is_hip else 0), "DLPack forbids this number for a stream"
        if stream != -1:
            library.hold_up(0 if stream in (None, 1) else stream)
        return super().__dlpack__(**options)


def as_package(name, library):
    """Returns a module with the parts of the package `name` that offload uses, and its array class."""

    class Stream:
        stream_id = -1

        def __init__(self, index):
            self.ptr = self.cuda_stream = library.current_stream

        def is_capturing(self):
            return library.is_capturing

    def itself(array, **options):
        return array

    module = types.ModuleType(name)
    members = {"__module__": name}
    if name == "torch":
        members |= dict.fromkeys(["detach", "resolve_conj", "resolve_neg", "contiguous"], itself)
        module.Tensor = type("Tensor", (with_exchange_table(library),), members)
        module.cuda = types.SimpleNamespace(
            current_stream=Stream,
            is_initialized=lambda: True,
            is_current_stream_capturing=lambda: library.is_capturing,
        )
        return module, module.Tensor
    module.ndarray = type("ndarray", (Array,), members)
    if name == "cupy":
        module.asarray = itself
        module.cuda = types.SimpleNamespace(get_current_stream=Stream, Stream=Stream)
    return module, module.ndarray


def with_exchange_table(library):
    """Returns an array class whose C exchange table names the current stream of `library`."""
    return peer.with_exchange_table(Array, lambda: library.current_stream)
