"""Which of PyTorch's and CuPy's arrays a launch takes, and which it refuses."""

import numpy
import pytest

from .libraries import CuPy, N, Torch, cupy, ours, ready, torch, value


def test_views_with_offsets(library, saxpy):
    (whole,) = ready(library, 1, count=4 * N)
    whole[3:] *= 2
    saxpy(3, whole[3 : N + 3], whole[2 * N + 1 : 3 * N + 1].reshape(16, 1, 16))
    assert whole.tolist() == [1] * 3 + [2] * (2 * N - 2) + [8] * N + [2] * (N - 1)


@pytest.mark.parametrize("library", [Torch, CuPy])
def test_odd_shapes_that_are_contiguous(program, library):
    x, y = ready(library, 1, 10)
    saxpy = program["saxpy"][1, N]
    saxpy(3, library.full(0, 0), x[5:5], 0)
    saxpy(3, x.reshape(N, 1).T, y.reshape(1, N).T, N)
    saxpy(1, x[7], y[::N], 1)
    assert y.tolist() == [14] + [13] * (N - 1)


@pytest.mark.parametrize("library", [Torch, CuPy])
@pytest.mark.parametrize("arrange", [lambda x: x[::2], lambda x: x.reshape(N, 2).T])
def test_an_array_that_is_not_contiguous_is_refused(saxpy, library, arrange):
    x, y = ready(library, 1, 10, count=2 * N)
    with pytest.raises(ValueError, match=r"\bx\b.*contiguous"):
        saxpy(3, arrange(x), y)
    saxpy(3, x, y)
    assert value(y) == 13


REFUSED = {
    "expanded": (lambda x: x[:1].expand(N), ValueError, "contiguous"),
    "reversed": (lambda x: cupy.from_dlpack(x)[::-1], ValueError, "contiguous"),
    "double": (lambda x: x.double(), TypeError, "float64"),
    "integer": (lambda x: x.int(), TypeError, "int32"),
    "bfloat16": (lambda x: x.bfloat16(), TypeError, "bfloat16"),
    "float8": (lambda x: x.to(torch.float8_e4m3fn), TypeError, ""),
    "cupy double": (lambda x: cupy.ones(N), TypeError, "float64"),
    "cpu": (lambda x: x.cpu(), ValueError, "upload"),
    "pinned": (lambda x: x.cpu().pin_memory(), ValueError, "upload"),
    "meta": (lambda x: x.to("meta"), (TypeError, ValueError), ""),
    "sparse": (lambda x: x.to_sparse(), (TypeError, ValueError), ""),
    "sparse rows": (lambda x: x.reshape(16, 16).to_sparse_csr(), (TypeError, ValueError), ""),
    "nested": (lambda x: torch.nested.nested_tensor([x, x[:5]]), (TypeError, ValueError), ""),
    "negated": (lambda x: torch.complex(x, x)[:1].conj().imag, ValueError, "resolve_neg"),
    "without memory": (
        lambda x: torch._efficientzerotensor(N, device="cuda"),
        (TypeError, ValueError),
        "",
    ),
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", REFUSED)
def test_a_wrong_array_is_refused_by_name(saxpy, kind):
    change, error, words = REFUSED[kind]
    x, y = ready(Torch, 1, 10)
    wrong = change(x)
    with pytest.raises(error, match=rf"(?s)\bx\b.*{words}"):
        saxpy(3, wrong, y)
    saxpy(3, x, y)
    assert value(y) == 13


def test_a_conjugated_tensor_is_refused(device, fixtures):
    """PyTorch only notes that it is conjugated, and leaves its memory as it was."""
    store = device.load(fixtures / "python/vectors.offload")["store_float2"][1, 1]
    tensor = torch.zeros(1, dtype=torch.complex64, device="cuda")
    store(tensor, (1, 2))
    assert tensor.item() == 1 + 2j
    with pytest.raises(ValueError, match=r"\bout\b.*resolve_conj"):
        store(tensor.conj(), (3, 4))
    for conjugated in tensor.conj(), tensor.cpu().conj():
        assert device.upload(conjugated).numpy().tolist() == [1 - 2j]


@pytest.mark.parametrize(
    "dtype, number",
    [("bool", True), ("int8", -3), ("uint16", 9), ("int64", -(2**40))]
    + [("float16", 0.5), ("bfloat16", 2.0**100), ("float64", 0.1)],
)
def test_element_types(program, dtype, number):
    tensor = torch.zeros(2, dtype=getattr(torch, dtype), device="cuda")
    array = cupy.zeros(2, dtype if dtype != "bfloat16" else "uint16")
    for out in tensor, array:
        program[f"store_{dtype}"][1, 1](out[1:], number)
    assert tensor.tolist() == [0, number]
    assert array.get().tobytes() == tensor.view(torch.uint8).cpu().numpy().tobytes()


def test_cupy_structs_and_managed_memory(program, saxpy):
    points = cupy.zeros(3, "f4")
    program["store_point"][1, 1](points, (1, 2, 3))
    assert points.tolist() == [1, 2, 3]
    managed = cupy.ndarray(N, "f4", cupy.cuda.malloc_managed(4 * N))
    managed.fill(10)
    saxpy(3, CuPy.full(1), managed)
    assert value(managed) == 13


class Subclass(torch.Tensor):
    pass


@pytest.mark.parametrize(
    "wrap",
    [torch.nn.Parameter, torch.Tensor.requires_grad_, lambda x: x.as_subclass(Subclass)],
    ids=["Parameter", "requires_grad", "subclass"],
)
def test_kinds_of_tensor(device, saxpy, wrap):
    x, y = map(wrap, ready(Torch, 1, 10))
    saxpy(3, x, y)
    assert (value(y), value(device.upload(y))) == (13, 13)


def test_inference_mode(saxpy):
    with torch.inference_mode():
        x, y = ready(Torch, 1, 10)
        saxpy(3, x, y)
    assert value(y) == 13


def test_tensors_of_the_host(device, cpu_program):
    x, y = torch.ones(N), torch.full((N,), 10.0).pin_memory()
    cpu_program["saxpy"][1, N](3, x, y, N)
    assert value(y) == 13
    with pytest.raises(ValueError, match=r"\bx\b"):
        cpu_program["saxpy"][1, N](3, x.cuda(), y, N)
    array = device.upload(y)
    array.copy_to(x)
    assert value(x) == 13
    (array,) = ours(device, 4)
    array.copy_to(y)
    assert value(y) == 4
    columns = torch.arange(6).reshape(2, 3).T
    assert numpy.array_equal(device.upload(columns).numpy(), columns.numpy())


@pytest.mark.parametrize("stream", ["default", "side"])
def test_an_autograd_function(saxpy, stream):
    """PyTorch runs the backward pass on a thread of its own."""

    def tripled(x):
        y = torch.zeros_like(x)
        torch.cuda._sleep(20_000_000)
        saxpy(3, x * 1, y)
        return y

    class Triple(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            return tripled(x)

        @staticmethod
        def backward(context, gradient):
            return tripled(gradient.contiguous())

    with Torch.use_stream(stream):
        for start in 1, 2, 3:
            x = torch.nn.Parameter(Torch.full(start))
            loss = Triple.apply(x).square().sum()
            loss.backward()
            assert (loss.item(), value(x.grad)) == (9 * start**2 * N, 18 * start)


@pytest.mark.filterwarnings("ignore")
def test_a_custom_operator_under_torch_compile(saxpy):
    @torch.library.custom_op("offload_tests::add_triple", mutates_args=["y"])
    def add_triple(x: torch.Tensor, y: torch.Tensor) -> None:
        saxpy(3, x, y)

    @torch.compile(backend="aot_eager", fullgraph=True)
    def step(x, y):
        add_triple(x * 2, y)
        return y * 2

    assert value(step(*ready(Torch, 1, 10))) == 32
