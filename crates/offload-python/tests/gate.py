"""Holding up a queue or a stream, so that work which runs too early gives a wrong result."""

import threading

# Work that wrongly does not wait for the gate has this long to show it. No test fails because
# something takes longer.
BRIEFLY_SECONDS = 0.02
PATIENCE_SECONDS = 20


class Gate:
    """Runs the kernel `await_flag`, which ends when the host sets `flag[0]` in pinned memory.

    As a context manager, it opens at the end, and fails if a call has waited for it in vain.
    """

    def __init__(self, flag, launch):
        self.flag, self.launch = flag, launch
        self.timer = None
        self.has_timed_out = False

    def close(self):
        """Holds up later work until `open` is called. No call may wait for that work meanwhile."""
        self._close_until(PATIENCE_SECONDS, self._time_out)

    def close_briefly(self):
        """Holds up later work until another thread, which needs the GIL, opens the gate."""
        self._close_until(BRIEFLY_SECONDS, self.open)

    def open_soon(self):
        self._start_timer(BRIEFLY_SECONDS, self.open)

    def open(self):
        self.flag[0] = 1

    @property
    def is_open(self):
        return self.flag[0] == 1

    def _close_until(self, seconds, action):
        self._stop_timer()
        self.flag[0] = 0
        self.launch()
        self._start_timer(seconds, action)

    def _start_timer(self, seconds, action):
        self._stop_timer()
        self.timer = threading.Timer(seconds, action)
        self.timer.daemon = True
        self.timer.start()

    def _stop_timer(self):
        if self.timer:
            self.timer.cancel()
            self.timer.join()

    def _time_out(self):
        self.has_timed_out = True
        self.open()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._stop_timer()
        self.open()
        assert not self.has_timed_out, "a call that should return at once has waited for the device"
