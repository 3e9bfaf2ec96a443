"""Checks whether GPU code fits a device, and runs it on NVIDIA, AMD and Intel GPUs or the CPU."""

from ._errors import (
    ArgumentError,
    CompileError,
    CompileWarning,
    DeviceError,
    DoesNotFitError,
    Error,
    FileError,
    ForkError,
    NotFoundError,
    OutOfMemoryError,
    UnsupportedError,
)
from ._native import (
    Array,
    Device,
    DType,
    Event,
    Graph,
    Kernel,
    Launcher,
    Program,
    Queue,
    __version__,
    timeline,
)

__all__ = [
    "ArgumentError",
    "Array",
    "CheckReport",
    "CompileError",
    "CompileWarning",
    "DType",
    "Device",
    "DeviceError",
    "DeviceList",
    "DoesNotFitError",
    "Error",
    "Event",
    "FileError",
    "ForkError",
    "Graph",
    "InspectReport",
    "Kernel",
    "Launcher",
    "NotFoundError",
    "OutOfMemoryError",
    "Program",
    "Queue",
    "UnsupportedError",
    "__version__",
    "check",
    "devices",
    "inspect",
    "timeline",
]

# Type checkers take this name for true. Importing it from `typing` would slow `import offload`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._reports import CheckReport, DeviceList, InspectReport, check, devices, inspect
else:

    def __getattr__(name: str) -> object:
        """Loads the reports on first use, since they need much of the standard library."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from . import _reports

        return getattr(_reports, name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
