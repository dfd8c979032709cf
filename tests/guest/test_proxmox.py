"""Real QEMUs in Proxmox's file layout, beside a client that polls as pvestatd does."""
import contextlib
import time

from guest import checks
from guest.periodic import Periodic
from programs.qmp_client import Qmp
from programs.waiting import wait_for

PVESTATD_TIMEOUT_S = 3
PVESTATD_PERIOD_S = 1  # It is 10 s; this meets the daemon at the socket more often.


def start_vm(lab, vm_id, name, configuration, memory_mib=1536):
    sockets = lab.directory / "pve/var/run/qemu-server"
    configurations = lab.directory / "pve/etc/pve/qemu-server"
    for directory in (sockets, configurations):
        directory.mkdir(parents=True, exist_ok=True)
    (configurations / f"{vm_id}.conf").write_text(
        f"memory: {memory_mib}\nname: {name}\n{configuration}")
    guest = lab.boot(name, memory_mib, qmp_path=sockets / f"{vm_id}.qmp",
                     extra=["-pidfile", sockets / f"{vm_id}.pid"])
    guest.poll_statistics(2)
    return guest


class Pvestatd(Periodic):
    def __init__(self, guests):
        self.waits_s = []
        super().__init__(PVESTATD_PERIOD_S, lambda: [self._poll(guest) for guest in guests])

    def _poll(self, guest):
        started = time.monotonic()
        with contextlib.closing(Qmp.connect(guest.qmp_path, PVESTATD_TIMEOUT_S)) as qmp:
            for command in ("query-balloon", "query-blockstats", "query-status"):
                qmp(command)
        self.waits_s.append(time.monotonic() - started)


def test_vms_share_their_sockets_with_pvestatd(lab):
    ours = start_vm(lab, 100, "ours", "balloon: 700\nshares: 0\n", memory_mib=2048)
    theirs = start_vm(lab, 101, "theirs", "balloon: 700\n")
    fixed = start_vm(lab, 102, "fixed", "")
    total_mib = ours.meminfo_mib("MemTotal")

    with Pvestatd(lab.guests) as pvestatd:
        daemon = lab.manage(qmp=None, proxmox="on", reclaim="always", warmup="15s",
                            environment={"AEROSTAT_ROOT": lab.directory / "pve"})
        daemon.wait_for_log("pvestatd balloons it")
        checks.shrinks(ours, 1200, within_s=120)
        steady_mib = ours.wait_until_steady(5, timeout_s=120)
        print(f"ours: steady at {steady_mib:.0f} MiB (floor 700)")
        assert steady_mib >= 700
        checks.left_alone(theirs, seconds=1)
        checks.left_alone(fixed, seconds=1)

        ours.reboot()  # Its events go to whoever holds the socket, most likely nobody.
        wait_for(lambda: ours.meminfo_mib("MemTotal") >= total_mib - 1, "all memory back", 15)
        checks.keeps_all_memory(ours, total_mib)
        checks.shrinks(ours, 1200, within_s=120)
        checks.grows_ahead_of(ours, 1000, mib_per_s=60).stop()
        # Beside other tests its balloon may have proved slow, for a burst reserve of 1300.
        checks.shrinks(ours, 1750, within_s=240)
        checks.restored_on_stop(ours, daemon)

    print(f"pvestatd: {len(pvestatd.waits_s)} polls, the slowest {max(pvestatd.waits_s):.3f} s")
    assert max(pvestatd.waits_s) < PVESTATD_TIMEOUT_S
    assert ours.polling_interval_s() == 2
