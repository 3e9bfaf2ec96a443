"""`check`, `inspect` and `devices`: the command's reports as objects.

Each call runs the command in a child process. So the caller gets no driver, thread or signal
handler from it, may fork afterwards, and can end a scan at any moment.

The classes have the fields of the command's JSON. A field with a default is one that only some
reports have.
"""

from __future__ import annotations

import json
import marshal
import os
import subprocess
import sys
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, is_dataclass
from functools import cache
from types import UnionType
from typing import Any, Literal, TypeVar, cast, get_args, get_origin, get_type_hints, overload

from . import _environment
from ._errors import ArgumentError, Error, FileError, UnsupportedError

_Path = str | os.PathLike[str]
Result = Literal["fits", "partly", "no", "unknown", "none"]


@dataclass(frozen=True, kw_only=True)
class Parameter:
    """A kernel's parameter. The last four fields come from a recorded signature."""

    kind: str
    offset: int
    size: int
    name: str | None = None
    type: str | None = None
    passing: str | None = None
    data: str | None = None


@dataclass(frozen=True, kw_only=True)
class KernelInfo:
    """A kernel of an image. `name` is its symbol."""

    name: str
    demangled: str = field(repr=False)
    source_name: str | None = None
    mode: str | None
    params: tuple[Parameter, ...] = field(repr=False)
    shared_bytes: int
    private_bytes: int
    max_group_items: int | None
    required_group_size: tuple[int, ...] | None


@dataclass(frozen=True, kw_only=True)
class Variable:
    """A global variable of an image."""

    name: str
    demangled: str = field(repr=False)
    size: int


@dataclass(frozen=True, kw_only=True)
class Image:
    """One piece of device code, for one target."""

    index: int
    format: str
    target: str
    version: str | None
    size: int
    group: int
    origin: str = field(repr=False)
    runs_on: str = field(repr=False)
    readable: bool = field(repr=False)
    reason: str | None = field(default=None, repr=False)
    """Why `check` rejected it."""
    kernels: tuple[KernelInfo, ...] = field(default=(), repr=False)
    """They are listed by `inspect(..., kernels=True)`, as `globals` are."""
    globals: tuple[Variable, ...] = field(default=(), repr=False)
    error: str | None = field(default=None, repr=False)
    """Why its kernels cannot be read."""


@dataclass(frozen=True, kw_only=True)
class ImageCount:
    """How many images of one format and target a file has."""

    format: str
    target: str
    count: int


@dataclass(frozen=True, kw_only=True)
class ListedFile:
    """A package's file that has device code."""

    file: str
    serves: tuple[str, ...] = field(repr=False)
    images: tuple[ImageCount, ...] = field(repr=False)
    notes: tuple[str, ...] = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class ListedPackage:
    """A package that has device code. `serves` names the known GPUs that it fits."""

    name: str
    version: str | None
    serves: tuple[str, ...]
    files: tuple[ListedFile, ...] = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class Requirement:
    """The oldest `"cuda_driver"` or `"rocm"` that will do, and what asks for it."""

    software: str
    version: str
    cause: str


@dataclass(frozen=True, kw_only=True)
class JudgedFile:
    """A package's file on one target. It is true if it fits."""

    file: str
    result: Result
    exempt: str | None
    """Why it does not count for its package."""
    missing_kernels: tuple[str, ...] = field(repr=False)
    needs: Requirement | None = field(repr=False)
    caution: str | None = field(repr=False)
    remedy: str | None = field(repr=False)
    notes: tuple[str, ...] = field(repr=False)

    def __bool__(self) -> bool:
        return self.result == "fits"


@dataclass(frozen=True, kw_only=True)
class JudgedPackage:
    """A package on one target. It is true if it fits."""

    name: str
    version: str | None
    result: Result
    files: tuple[JudgedFile, ...] = field(repr=False)

    def __bool__(self) -> bool:
        return self.result == "fits"


@dataclass(frozen=True, kw_only=True)
class JudgedTarget:
    """The result on one GPU. It is true if everything fits that GPU.

    Folders, packages and environments have `packages`. The fields below that are those of one file.
    """

    target: str
    device: str | None
    """The selector of this machine's device, or None for a named target."""
    fits: bool = field(repr=False)
    result: Result
    needs: Requirement | None = field(repr=False)
    assumptions: tuple[str, ...] = field(repr=False)
    remedy: str | None = field(repr=False)
    packages: tuple[JudgedPackage, ...] = field(default=(), repr=False)
    loads: bool | None = field(default=None, repr=False)
    """Whether offload's own runtime loads it."""
    translated: bool | None = field(default=None, repr=False)
    """Whether it fits through offload's compiler of SPIR-V."""
    chosen: tuple[Image, ...] = field(default=(), repr=False)
    rejected: tuple[Image, ...] = field(default=(), repr=False)
    failed_groups: tuple[int, ...] = field(default=(), repr=False)
    missing_groups: tuple[int, ...] = field(default=(), repr=False)
    """The failed groups that have no excuse."""
    missing_kernels: tuple[str, ...] = field(default=(), repr=False)
    excused: Mapping[str, int] | None = field(default=None, repr=False, hash=False)
    """How many groups have each excuse."""
    caution: str | None = field(default=None, repr=False)

    def __bool__(self) -> bool:
        return self.fits


@dataclass(frozen=True, kw_only=True)
class Unavailable:
    """A back end that has no device. `reason` says what to do about it."""

    backend: str
    cause: str
    reason: str = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class DeviceInfo:
    """One of this machine's devices. `offload.Device(info.selector)` starts it."""

    selector: str
    backend: str = field(repr=False)
    index: int = field(repr=False)
    name: str
    target: str
    vendor: str = field(repr=False)
    uid: str = field(repr=False)
    driver_version: str = field(repr=False)
    pci_address: str | None = field(repr=False)
    numa_node: int | None = field(repr=False)
    memory_bytes: int
    compute_units: int = field(repr=False)
    warp_size: int = field(repr=False)
    fp64: bool = field(repr=False)
    max_groups: tuple[int, ...] = field(repr=False)
    max_group_size: tuple[int, ...] = field(repr=False)
    max_group_items: int = field(repr=False)
    max_shared_bytes: int = field(repr=False)


class _Report:
    """It keeps the command's text, which is no field, so `dataclasses.asdict` gives the JSON."""

    _text = ""

    def __str__(self) -> str:
        return self._text


@dataclass(frozen=True, kw_only=True)
class CheckReport(_Report):
    """What `check` found. It is true if the command would succeed, and `str` gives its report."""

    file: str = field(repr=False)
    """The first path, or the interpreter if there was none."""
    paths: tuple[str, ...] = field(default=(), repr=False)
    """The folders and packages that were judged."""
    fits: bool = field(repr=False)
    result: Result
    targets: tuple[JudgedTarget, ...]
    unavailable: tuple[Unavailable, ...] = field(repr=False)
    warnings: tuple[str, ...] = field(repr=False)
    notes: tuple[str, ...] = field(repr=False)

    def __bool__(self) -> bool:
        return self.fits


@dataclass(frozen=True, kw_only=True)
class InspectReport(_Report):
    """What `inspect` found. `str` gives the command's listing.

    One file or wheel has `file` and `images`. Anything else has `paths` and `packages`.
    """

    file: str | None = None
    paths: tuple[str, ...] = ()
    serves: tuple[str, ...]
    """The known GPUs on which `check` would say that it fits."""
    images: tuple[Image, ...] = field(default=(), repr=False)
    packages: tuple[ListedPackage, ...] = field(default=(), repr=False)
    warnings: tuple[str, ...] = field(repr=False)
    notes: tuple[str, ...] = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class DeviceList(_Report, Sequence[DeviceInfo]):
    """The sequence of this machine's devices. `str` gives the command's table."""

    devices: tuple[DeviceInfo, ...]
    unavailable: tuple[Unavailable, ...]

    def __len__(self) -> int:
        return len(self.devices)

    @overload
    def __getitem__(self, index: int) -> DeviceInfo: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[DeviceInfo]: ...
    def __getitem__(self, index: int | slice) -> DeviceInfo | Sequence[DeviceInfo]:
        return self.devices[index]


@cache
def _converter(kind: Hashable) -> Callable[[Any], Any]:
    """Returns the function that turns a JSON value into the annotated type `kind`."""
    if isinstance(kind, type) and is_dataclass(kind):
        fields = {name: _converter(hint) for name, hint in get_type_hints(kind).items()}
        return lambda value: kind(**{name: fields[name](part) for name, part in value.items()})
    if get_origin(kind) is tuple:
        item = _converter(get_args(kind)[0])
        return lambda value: tuple(map(item, value))
    if get_origin(kind) is UnionType:
        present = _converter(get_args(kind)[0])
        return lambda value: None if value is None else present(value)
    return lambda value: value


# The child sees only the standard library and this package. Its parent answers Ctrl-C for it.
_CHILD = """
import sys
sys.path[:] = [*filter(None, sys.path), sys.argv[1]]
import marshal, signal
signal.signal(signal.SIGINT, signal.SIG_IGN)
from offload._native import _run_command
words, environment, hip = marshal.load(sys.stdin.buffer)
if hip:
    import ctypes
    ctypes.CDLL(hip)
sys.exit(_run_command(words, lambda: environment, True))
"""
# The command's exit statuses for errors.
_ERRORS: dict[int, type[Error]] = {2: FileError, 3: ArgumentError}

_R = TypeVar("_R", bound=_Report)


def _loaded_hip() -> str | None:
    """The file of AMD's HIP library, if this process has loaded one."""
    with open("/proc/self/maps", "rb") as maps:
        lines = [line for line in maps if b"/libamdhip64.so" in line]
    paths = (os.fsdecode(line.split(maxsplit=5)[5].rstrip(b"\n")) for line in lines)
    return next(filter(os.path.exists, paths), None)


def _run(kind: type[_R], words: list[str], environment: tuple[Any, ...] = ()) -> _R:
    """Runs the command that `words` name, and returns its report."""
    if not sys.executable or getattr(sys, "frozen", False):
        raise UnsupportedError(
            f"offload.{words[0]} needs a Python interpreter in sys.executable, and this program "
            f"has none; run the command `offload {words[0]} --json` instead"
        )
    root = os.path.dirname(os.path.dirname(__file__))
    variables = {**os.environ, "NO_COLOR": "1", "PYTHONPATH": "", "PYTHONINSPECT": ""}
    # `Device` chooses HIP if PyTorch has loaded it, and HIP may number the GPUs in its own way.
    hip = _loaded_hip() if words[0] != "inspect" else None
    if hip and not variables.get("OFFLOAD_AMDGPU_DRIVER"):
        variables["OFFLOAD_AMDGPU_DRIVER"] = "hip"
    pipe = subprocess.PIPE
    try:
        child = subprocess.Popen(
            [sys.executable, "-S", f"-Xutf8={sys.flags.utf8_mode}", "-c", _CHILD, root],
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            env=variables,
        )
    except OSError as error:
        raise Error(f"cannot start {sys.executable} for offload.{words[0]}: {error}") from error
    with child:
        try:
            output, messages = child.communicate(marshal.dumps((words, environment, hip)))
        finally:
            child.kill()
            child.wait()
    if child.returncode in (0, 1) and output:
        text = output.decode()
        facts, end = json.JSONDecoder().raw_decode(text)
        report: _R = _converter(cast(Hashable, kind))(facts)
        object.__setattr__(report, "_text", text[end:].strip("\n"))
        return report
    said = "\n" + messages.decode(errors="replace")
    if child.returncode in _ERRORS:
        # Warnings may come before the error, and a pointer to `--help` after it.
        raise _ERRORS[child.returncode](said.split("\nerror: ")[-1].split("\n\n")[0].strip())
    raise Error(f"offload {words[0]} ended with the status {child.returncode}{said.rstrip()}")


def _options(**options: str | bool | None) -> Iterator[str]:
    for name, value in options.items():
        if value is not None and value is not False:
            yield "--" + name.replace("_", "-") + ("" if value is True else f"={value}")


def check(
    *paths: _Path,
    target: str | Iterable[str] | None = None,
    cuda_driver: str | None = None,
    rocm: str | None = None,
    strict: bool = False,
    verbose: bool = False,
) -> CheckReport:
    """Says whether files, folders or packages run on a GPU, and why not.

    With no path, it judges this interpreter's packages, and imports none of them. The result is
    true if they fit every named target, or else any of this machine's GPUs.

    Args:
        target: GPUs such as "H100", "gfx90a:xnack-" or "8.0;9.0". The default is this machine's.
        cuda_driver: The CUDA version of NVIDIA's driver, such as "13.0".
        rocm: The version of ROCm, such as "6.2".
        strict: Asks for an image in every group, even in those that only other GPUs use.
        verbose: Makes `str` of the result list every file.

    Raises:
        FileError: A path cannot be read, or is damaged.
        ArgumentError: A target or a version is not known.
    """
    if isinstance(target, Iterable) and not isinstance(target, str):
        target = ";".join(target)
    options = _options(
        target=target, cuda_driver=cuda_driver, rocm=rocm, strict=strict, verbose=verbose
    )
    words = ["check", *options, "--", *map(os.fsdecode, paths)]
    return _run(CheckReport, words, () if paths else tuple(_environment.find()))


def inspect(path: _Path, /, *paths: _Path, kernels: bool = False) -> InspectReport:
    """Lists the device code in files, folders or packages, and the GPUs that it serves.

    Args:
        kernels: Also lists the kernels and variables of one file or wheel, which unpacks it.

    Raises:
        FileError: A path cannot be read, or is damaged.
    """
    words = ["inspect", *_options(kernels=kernels), "--", *map(os.fsdecode, (path, *paths))]
    return _run(InspectReport, words)


def devices() -> DeviceList:
    """Lists this machine's devices, and says why each missing back end is missing."""
    return _run(DeviceList, ["devices"])
