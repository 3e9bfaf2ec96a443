"""The `offload` command, which `python -m offload` runs too."""

from __future__ import annotations

import os
import signal
import sys

from ._native import _run_command

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._environment import Environment

# `selftest` starts the command again. That interpreter must find this copy of the package, wherever
# it lies, and nothing in the current folder.
_AGAIN = """
import sys
sys.path[:] = [*filter(None, sys.path), sys.argv.pop(1)]
from offload.__main__ import main
sys.exit(main())
"""


def _find_environment() -> Environment:
    """Only `check` with no path calls this, so no other command pays for its imports."""
    from ._environment import find

    return find()


def main() -> int:
    """Runs the command that `sys.argv` names, and returns the status to end the process with."""
    # Python's handler of Ctrl-C would act only after the command had finished.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    # A standard stream that is closed would be taken by the next file that the command opens.
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    root = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    again = [sys.executable or "", "-E", "-S", "-c", _AGAIN, root]
    return _run_command(sys.argv[1:], _find_environment, False, again)


if __name__ == "__main__":
    sys.exit(main())
