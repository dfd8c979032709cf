"""A set of real guests, with a directory of their own.

    with Lab() as lab:
        guest = lab.boot("web", 1024, deflate_on_oom=True)
        assert guest.allocate(500, mib_per_s=40).holds()

Guests are sensitive to timing, so a lab has the machine to itself unless it is `shared`.
"""
import contextlib
import fcntl
import os
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from guest.qemu import QemuGuest
from programs.daemon_process import Daemon, built_daemon

HERE = Path(__file__).resolve().parent
IMAGE = HERE.parent.parent / "build/guest"
# Settings that shrink a guest in seconds, for tests that are not about the defaults.
HASTY = {"warmup": "2s", "interval": "250ms"}


@contextlib.contextmanager
def guests_lock(shared=False):
    mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    path = Path(tempfile.gettempdir(), "aerostat-guests.lock")
    # In a sticky directory, O_CREAT is refused on another user's file.
    lock = os.open(path, os.O_RDONLY | (0 if path.exists() else os.O_CREAT), 0o644)
    try:
        try:
            fcntl.flock(lock, mode | fcntl.LOCK_NB)
        except BlockingIOError:
            print(f"Waiting for other guests to finish ({path})", file=sys.stderr)
            fcntl.flock(lock, mode)
        yield
    finally:
        os.close(lock)


class Lab(contextlib.ExitStack):
    def __init__(self, shared=False, niceness=0):
        """`niceness` is that of its guests."""
        super().__init__()
        self.shared = shared
        self.niceness = niceness

    def __enter__(self):
        self.guests = []
        self.daemons = []
        self.image = IMAGE
        with contextlib.ExitStack() as setup:
            setup.enter_context(guests_lock(self.shared))
            # Unwind on SIGTERM too: libvirt's QEMUs would outlive this process.
            # Only the main thread can, and pytest-xdist now and then runs tests in another.
            if threading.current_thread() is threading.main_thread():
                setup.callback(signal.signal, signal.SIGTERM,
                               signal.signal(signal.SIGTERM, signal.default_int_handler))
            subprocess.run([HERE / "build-image", IMAGE], check=True)
            self.directory = Path(setup.enter_context(tempfile.TemporaryDirectory(prefix="lab-")))
            self.push(setup.pop_all())
        self.qmp_glob = f"{self.directory}/*.qmp"
        return self

    def start(self, name, max_mib=1024, **options):
        """Starts a guest and does not wait for it to boot. See QemuGuest for the options."""
        guest = QemuGuest(name, self.directory, self.image, max_mib, niceness=self.niceness,
                          **options)
        self.guests.append(guest)
        self.callback(guest.close)
        guest.start()
        return guest

    def manage(self, **settings):
        """Starts the daemon on this lab's plain QEMU guests. See Daemon for the settings."""
        return self.run_daemon(Daemon(built_daemon(), **{"qmp": self.qmp_glob, **settings}))

    def run_daemon(self, daemon):
        self.daemons.append(daemon)
        return self.enter_context(daemon)

    def boot(self, name, max_mib=1024, **options):
        return self.boot_all([name], max_mib, **options)[0]

    def boot_all(self, names, max_mib=1024, **options):
        guests = [self.start(name, max_mib, **options) for name in names]
        for guest in guests:
            guest.wait_for_boot()
        return guests
