"""A test guest under plain QEMU, without KVM."""
import mmap
import time
from pathlib import Path

from guest.inside import Guest
from guest.virtio_mem import SPARE_MIB
from programs.qmp_client import BALLOON, MIB, Qmp
from programs.waiting import spawn, wait_for

DIMM_ROOM_MIB = 4096
REFRESH_S = 0.03


def on_off(flag):
    return "on" if flag else "off"


class MonitoredGuest(Guest):
    """Subclasses provide `qmp`, a monitor for the test alone."""

    def size_mib(self):
        plugged = sum(device["data"]["size"] for device in self.qmp("query-memory-devices")
                      if device["type"] == "virtio-mem")
        return (self.qmp("query-balloon")["actual"] + plugged) / MIB

    def resize(self, mib):
        self.qmp("balloon", value=int(mib * MIB))

    def poll_statistics(self, interval_s):
        self.qmp("qom-set", path=BALLOON, property="guest-stats-polling-interval", value=interval_s)

    def polling_interval_s(self):
        return self.qmp("qom-get", path=BALLOON, property="guest-stats-polling-interval")

    def statistics(self):
        """The last that the guest sent, whoever asked for them."""
        return self.qmp("qom-get", path=BALLOON, property="guest-stats")["stats"]

    def refresh_statistics(self):
        """Has the guest send statistics now, and then not for a long time."""
        self.poll_statistics(0)
        self.poll_statistics(3600)
        time.sleep(REFRESH_S)

    def need_mib(self):
        """Only right while the balloon is still."""
        self.refresh_statistics()
        return self.size_mib() - self.statistics()["stat-available-memory"] / MIB


class QemuGuest(MonitoredGuest):
    """The daemon's monitor is `qmp_path`; the test has a second one, `qmp`."""

    def __init__(self, name, directory, image, max_mib=1024, *, deflate_on_oom=False, driver=True,
                 swap_mib=0, disk_mib=0, dimm_slots=0, incoming=False, qmp_path=None, extra=(),
                 free_page_reporting=False, more_kernel_options="", niceness=0, virtio_mem_mib=0):
        """`virtio_mem_mib` is part of `max_mib`. The device has room for more."""
        super().__init__(name, directory, max_mib)
        self.qmp_path = qmp_path or directory / f"{name}.qmp"
        self.qmp = None
        self.process = None
        self._stem = directory / name
        memory = f"{max_mib - virtio_mem_mib}M"
        if dimm_slots or virtio_mem_mib:
            memory += f",slots={dimm_slots},maxmem={max_mib + DIMM_ROOM_MIB}M"
        self._command = [
            "nice", f"-n{niceness}",
            "qemu-system-x86_64", "-name", name, "-accel", "tcg,tb-size=64", "-m", memory,
            "-nodefaults", "-no-user-config", "-display", "none",
            "-kernel", image / "vmlinuz", "-initrd", image / "initrd",
            "-append", f"{self.kernel_options(driver)} {more_kernel_options}",
            "-serial", f"file:{self.console_path}",
            "-serial", f"unix:{self.shell_path},server=on,wait=off",
            "-qmp", f"unix:{self.qmp_path},server=on,wait=off",
            "-qmp", f"unix:{self._stem}.view,server=on,wait=off",
            "-device", f"virtio-balloon-pci,id=balloon0,deflate-on-oom={on_off(deflate_on_oom)},"
            f"free-page-reporting={on_off(free_page_reporting)}",
            *self._disk("swap", swap_mib), *self._disk("data", disk_mib),
            *self._virtio_mem(virtio_mem_mib),
            *(["-incoming", f"unix:{self._stem}.incoming"] if incoming else []), *extra]

    @staticmethod
    def _virtio_mem(requested_mib):
        if not requested_mib:
            return []
        return ["-object", f"memory-backend-ram,id=plug,size={requested_mib + SPARE_MIB}M",
                "-device", f"virtio-mem-pci,id=vmem0,memdev=plug,requested-size={requested_mib}M"]

    def _disk(self, serial, size_mib):
        if not size_mib:
            return []
        with open(f"{self._stem}.{serial}", "wb") as sparse:
            sparse.truncate(size_mib * MIB)
        return ["-drive", f"file={sparse.name},format=raw,if=none,id={serial},cache=unsafe",
                "-device", f"virtio-blk-pci,drive={serial},serial={serial}"]

    def start(self):
        """Starts QEMU, or starts it again. The guest has yet to boot."""
        with open(f"{self._stem}.log", "wb") as log:
            self.process = spawn(self._command, stdout=log, stderr=log)
        self.qmp = wait_for(self._connect, f"{self.name}'s monitor", 60)

    def _connect(self):
        if self.process.poll() is not None:
            raise RuntimeError(f"QEMU did not start: {self.qemu_log()}")
        try:
            return Qmp.connect(f"{self._stem}.view")
        except (FileNotFoundError, ConnectionError):
            return None

    def quit(self):
        """Ends QEMU in good order, so that it removes its sockets."""
        self.process.terminate()
        self.process.wait(30)
        self.close()

    def close(self):
        if self.process:
            self.process.kill()
            self.process.wait()
        if self.qmp:
            self.qmp.close()

    def qemu_log(self):
        return Path(f"{self._stem}.log").read_text()

    def rss_mib(self):
        """What it costs the host."""
        pages = int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1])
        return pages * mmap.PAGESIZE / MIB

    def reset(self):
        boots = self.boots()
        self.qmp("system_reset")
        self.wait_for_boot(boots + 1)

    def add_dimm(self, mib):
        name = f"dimm{len(self.qmp('query-memory-devices'))}"
        self.qmp("object-add", id=f"{name}-ram", size=mib * MIB,
                 **{"qom-type": "memory-backend-ram"})
        self.qmp("device_add", driver="pc-dimm", id=name, memdev=f"{name}-ram")
        self.max_mib += mib

    def migrate_to(self, destination):
        self.qmp("migrate-set-parameters", **{"max-bandwidth": 1 << 30})
        self.qmp("migrate", uri=f"unix:{destination._stem}.incoming")
        wait_for(lambda: self.qmp("query-migrate")["status"] == "completed", "the migration", 120)
        wait_for(lambda: destination.qmp("query-status")["running"], "the destination to run")
