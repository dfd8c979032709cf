"""The Debian 13 guest that build-images makes, with free page reporting."""
import sys
import time
from pathlib import Path

from guest.qemu import QemuGuest
from programs.qmp_client import MIB
from programs.waiting import cpu_s

IMAGES = Path(__file__).resolve().parents[2] / "build/apps"
PROGRAM = "qemu-system-x86_64"
LOADS = Path(__file__).with_name("loads.py")
WITHOUT_HUGE_PAGES = Path(__file__).with_name("without_huge_pages.py")
# The kernel's self-tests and mitigations only cost time under emulation.
KERNEL_OPTIONS = "root=/dev/vda rw rootflags=noatime cryptomgr.notests mitigations=off"
STATISTICS = {"total_mib": "stat-total-memory", "available_mib": "stat-available-memory",
              "free_mib": "stat-free-memory", "cache_mib": "stat-disk-caches"}


def numa_options(max_mib, nodes):
    options = []
    for node in range(nodes if nodes > 1 else 0):
        options += ["-object", f"memory-backend-ram,id=node{node},size={max_mib // nodes}M",
                    "-numa", f"node,memdev=node{node}"]
    return options


class DebianGuest(QemuGuest):
    def __init__(self, workload, directory, *, deflate_on_oom, qemu):
        super().__init__(
            workload.name, directory, IMAGES / "guest", workload.max_mib,
            deflate_on_oom=deflate_on_oom, free_page_reporting=True,
            more_kernel_options=KERNEL_OPTIONS, extra=[
                "-drive", f"file={IMAGES}/guest/disk,format=raw,if=none,id=root,snapshot=on",
                "-device", "virtio-blk-pci,drive=root",
                "-fw_cfg", f"name=opt/lab/loads,file={LOADS}",
                *numa_options(workload.max_mib, workload.numa_nodes)])
        if qemu == "10":
            self._command[self._command.index(PROGRAM)] = IMAGES / "qemu10" / PROGRAM
        # The lab cannot tune khugepaged as the service does, and it would refill a shrunk guest.
        self._command[:0] = [sys.executable, WITHOUT_HUGE_PAGES]

    def throttle_reads(self, per_s, mib_per_s):
        self.qmp("block_set_io_throttle", device="root", iops=0, iops_rd=per_s, iops_wr=0,
                 bps=0, bps_rd=mib_per_s * MIB, bps_wr=0)

    def kills(self):
        """By the kernel, or by earlyoom's SIGTERM. A panic counts as one."""
        return self.oom_kills() + self.console().count(" status=143") + self.panicked()

    def observe(self):
        """What the host can see without waking the guest."""
        disk = self.qmp("query-blockstats")[0]["stats"]
        statistics = self.statistics()
        return {"clock_s": time.time(), "size_mib": self.size_mib(), "rss_mib": self.rss_mib(),
                **{name: statistics[key] / MIB for name, key in STATISTICS.items()},
                "reads": disk["rd_operations"], "read_mib": disk["rd_bytes"] / MIB,
                "written_mib": disk["wr_bytes"] / MIB, "cpu_s": cpu_s(self.process)}
