"""The package's own exceptions. A wrong argument of a launch raises a built-in one instead."""


class Error(Exception):
    """The base of all of offload's own exceptions."""

    __module__ = "offload"


class ArgumentError(Error, ValueError):
    """A grid, a size or a range is one that the device does not take. Nothing was queued."""

    __module__ = "offload"


class NotFoundError(Error, LookupError):
    """No device, kernel or variable has that name."""

    __module__ = "offload"


class FileError(Error):
    """A file cannot be read or written, is damaged, or holds no device code."""

    __module__ = "offload"


class DoesNotFitError(Error):
    """None of a file's code runs on the device. The text says why, and how to mend it."""

    __module__ = "offload"


class CompileError(Error):
    """A compiler is missing, or refused the code. The text has its messages."""

    __module__ = "offload"


class CompileWarning(UserWarning):
    """The compiler accepted the code, and has warnings about it."""

    __module__ = "offload"


class OutOfMemoryError(Error, MemoryError):
    """Memory ran out."""

    __module__ = "offload"


class UnsupportedError(Error):
    """The device or its driver cannot do this."""

    __module__ = "offload"


class DeviceError(Error):
    """A kernel faulted or failed an `assert`, or the driver reported a failure."""

    __module__ = "offload"


class ForkError(Error):
    """A forked process used a device that its parent had started."""

    __module__ = "offload"
