"""Things that go on in the background of a test."""
import threading
import time


class Periodic:
    """Calls `action` every `period_s` while in a `with`. An error in it is raised on leaving."""

    def __init__(self, period_s, action):
        self._stopping = threading.Event()
        self._error = None
        self._thread = threading.Thread(target=self._repeat, args=[period_s, action])

    def _repeat(self, period_s, action):
        due = time.monotonic()
        try:
            while not self._stopping.wait(due - time.monotonic()):
                action()
                due = max(due + period_s, time.monotonic())
        except Exception as error:
            self._error = error

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, error_type, *_):
        self._stopping.set()
        self._thread.join()
        if self._error and not error_type:
            raise self._error


class SizeLog(Periodic):
    """Notes the sum of the guests' sizes in `sizes_mib`."""

    def __init__(self, *guests, period_s=0.2):
        self.sizes_mib = []
        super().__init__(period_s,
                         lambda: self.sizes_mib.append(sum(guest.size_mib() for guest in guests)))
