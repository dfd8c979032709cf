"""The inside of a test guest: its console log, its shell and the loads that run in it."""
import itertools
import re
import shlex
import socket
import time

from programs.waiting import holds_for, wait_for

FULL_SPEED = 0
FOREVER = -1
BOOT_TIMEOUT_S = 120
UNZEROED_PAGES = "init_on_alloc=0"


class Job:
    """One run of load.c. It reports on the console, so watching it never wakes the guest."""
    _numbers = itertools.count(1)

    def __init__(self, guest, *arguments):
        self.guest = guest
        self.tag = tag = f"job{next(self._numbers)}"
        words = " ".join(map(str, arguments))
        guest.run(f"(load {tag} {words} & echo {tag} pid=$!; wait $!; echo {tag} status=$?)"
                  " > /dev/kmsg 2>&1 &")

    def report(self):
        """The latest value of each figure that the job has printed."""
        lines = re.findall(rf"\b{self.tag} (.*)\n", self.guest.console())
        pairs = re.findall(r"(\w+)=([\d.]+)", " ".join(lines))
        return {name: float(value) for name, value in pairs}

    def _wait_for_any(self, names, timeout_s):
        wait_for(lambda: self.report().keys() & names or self.guest.panicked(),
                 f"{self.tag} in {self.guest.name}", timeout_s)
        return self.report()

    def holds(self, timeout_s=180):
        """Waits until an allocation is complete (True) or has been killed (False)."""
        return "held_mib" in self._wait_for_any({"held_mib", "status"}, timeout_s)

    def succeeds(self, timeout_s=180):
        return self._wait_for_any({"status"}, timeout_s).get("status") == 0

    def stop(self):
        self.guest.run(f"kill {self._wait_for_any({'pid'}, 30)['pid']:.0f}")
        self._wait_for_any({"status"}, 60)


class Guest:
    """Subclasses start QEMU with its first serial port on `console_path` and its second on
    `shell_path`, and provide size_mib()."""

    SIZE_POLL_S = 0.25

    def __init__(self, name, directory, max_mib):
        self.name = name
        self.max_mib = max_mib
        self.console_path = directory / f"{name}.console"
        self.shell_path = directory / f"{name}.shell"

    @staticmethod
    def kernel_options(driver=True):
        # no_timer_check: on a loaded host, emulation fails the kernel's timer test.
        return ("console=ttyS0 quiet no_timer_check printk.devkmsg=on memhp_default_state=online"
                f" lab_driver={'yes' if driver else 'no'}")

    def console(self):
        return self.console_path.read_text(errors="replace") if self.console_path.exists() else ""

    def boots(self):
        return self.console().count("lab: booted")

    def wait_for_boot(self, count=1):
        wait_for(lambda: self.boots() >= count, f"{self.name} to boot", BOOT_TIMEOUT_S)

    def oom_kills(self):
        return self.console().count("Killed process")

    def panicked(self):
        return "Kernel panic" in self.console()

    def unharmed(self):
        return self.oom_kills() == 0 and not self.panicked()

    def run(self, command, timeout_s=60):
        """Runs a shell command and returns its output. Raises if it fails."""
        with socket.socket(socket.AF_UNIX) as shell:
            shell.settimeout(timeout_s)
            shell.connect(str(self.shell_path))
            # On one line, or the status would be that of the shell's own `read`.
            shell.sendall(f"eval {shlex.quote(command)}; echo lab-status=$?\n".encode())
            output = ""
            while not (end := re.search(r"lab-status=(\d+)\n", output)):
                received = shell.recv(65536)
                if not received:
                    raise ConnectionResetError(f"{self.name} is gone")
                output += received.decode(errors="replace")
        if end[1] != "0":
            raise RuntimeError(f"{self.name}: {command}: {output}")
        return output[:end.start()]

    def meminfo_mib(self, field):
        return int(self.run(f"grep ^{field}: /proc/meminfo").split()[1]) / 1024

    def vmstat(self, prefix):
        """The sum of the kernel's counters whose names start so."""
        return sum(map(int, self.run(f"grep ^{prefix} /proc/vmstat").split()[1::2]))

    def reboot(self):
        boots = self.boots()
        self.run("(sleep 0.2; reboot -f) &")
        self.wait_for_boot(boots + 1)

    def show_notices(self):
        """Puts all but debugging messages on the console, such as a stalled balloon's."""
        self.run("dmesg -n 7")

    def load_driver(self):
        self.run("insmod /modules/virtio_balloon.ko")

    def allocate(self, mib, mib_per_s=FULL_SPEED, hold_s=FOREVER):
        return Job(self, "allocate", mib, mib_per_s, hold_s)

    def fallocate(self, mib, mib_per_s=FULL_SPEED):
        """Takes huge pages without touching them, which is as fast as on hardware if the kernel
        has UNZEROED_PAGES."""
        return Job(self, "fallocate", mib, mib_per_s)

    def read(self, mib, mib_per_s=FULL_SPEED, passes=FOREVER):
        """Rereads the start of the data disk. With more than fits in memory, it streams."""
        return Job(self, "read", mib, mib_per_s, passes)

    def pin_cache(self, mib):
        """Makes the guest overstate its available memory by that much."""
        return Job(self, "pin", mib)

    def spin(self):
        return Job(self, "spin")

    def wait_for_size(self, timeout_s, at_least=0, at_most=float("inf")):
        """Returns the seconds that it took."""
        started = time.monotonic()
        try:
            wait_for(lambda: at_least <= self.size_mib() <= at_most,
                     f"{self.name} to have from {at_least} to {at_most} MiB", timeout_s, 0.25)
        except TimeoutError as error:
            raise TimeoutError(f"{error}; it has {self.size_mib():.0f}") from None
        return time.monotonic() - started

    def wait_for_full_size(self, timeout_s=30):
        return self.wait_for_size(timeout_s, at_least=self.max_mib)

    def wait_until_steady(self, steady_s, timeout_s):
        """Returns the size, once that has not changed for `steady_s`."""
        def steady_size():
            size_mib = self.size_mib()
            return (holds_for(lambda: self.size_mib() == size_mib, steady_s, self.SIZE_POLL_S)
                    and size_mib)
        return wait_for(steady_size, f"{self.name} to keep one size", timeout_s)
