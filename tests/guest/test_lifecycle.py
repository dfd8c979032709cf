"""Guests that reboot, vanish, move, change their memory, or cannot be ballooned."""
import pytest

from guest import checks
from guest.lab import HASTY
from programs.waiting import wait_for

SQUEEZE = HASTY | {"reclaim": "always", "floor": "256M"}
# Long enough to look at a guest that has just booted before the daemon may shrink it again.
SQUEEZE_LATER = SQUEEZE | {"warmup": "10s"}


@pytest.mark.quick
def test_reboot_while_shrunk(lab):
    guest = lab.boot("web", 1024)
    total_mib = guest.meminfo_mib("MemTotal")
    lab.manage(**SQUEEZE_LATER)
    checks.shrinks(guest, 800, within_s=90)
    guest.reboot()
    checks.keeps_all_memory(guest, total_mib)
    guest.wait_for_size(10, at_least=1023)  # `actual` is not left stale
    checks.shrinks(guest, 800, within_s=90)


@pytest.mark.quick
def test_guest_without_a_driver_is_left_alone(lab):
    guest = lab.boot("web", 1024, driver=False)
    total_mib = guest.meminfo_mib("MemTotal")
    daemon = lab.manage(**SQUEEZE_LATER)
    daemon.wait_for_state("web", "no-driver", 60)
    wait_for(lambda: "driver" in daemon.log(), "the reason in the log", 60)
    guest.load_driver()
    checks.keeps_all_memory(guest, total_mib)


def test_late_driver_finds_no_old_target(lab):
    guest = lab.boot("web", 1536, driver=False)
    total_mib = guest.meminfo_mib("MemTotal")
    guest.load_driver()
    lab.manage(**SQUEEZE_LATER)
    checks.shrinks(guest, 600, within_s=90)
    guest.reset()
    checks.keeps_all_memory(guest, total_mib, seconds=15)  # a whole warm-up passes
    guest.load_driver()
    checks.keeps_all_memory(guest, total_mib, seconds=5)
    checks.shrinks(guest, 600, within_s=90)


@pytest.mark.parametrize("ending", ["quit", "close"], ids=["exits", "is-killed"])
def test_qemu_ends_and_returns(lab, ending):
    guest = lab.boot("web", 1024, deflate_on_oom=True)
    daemon = lab.manage(**SQUEEZE)
    checks.shrinks(guest, 600, within_s=90)
    getattr(guest, ending)()
    wait_for(lambda: not daemon.vm("web"), "the daemon to drop the guest", every_s=0.25)
    guest.start()
    guest.wait_for_boot()
    checks.shrinks(guest, 600, within_s=90)
    checks.restored_on_stop(guest, daemon)


def test_live_migration_of_a_shrunk_guest(lab):
    source = lab.boot("source", 1536)
    daemon = lab.manage(**SQUEEZE)
    assert source.allocate(100).holds()
    checks.shrinks(source, 750, within_s=90)
    destination = lab.start("destination", 1536, incoming=True)
    wait_for(lambda: daemon.vm("destination"), "the daemon to find the destination", every_s=0.25)
    source.migrate_to(destination)
    source.quit()
    print(f"destination: arrived with {destination.size_mib():.0f} MiB")
    checks.grows_ahead_of(destination, 800, mib_per_s=60).stop()
    checks.shrinks(destination, 1000, within_s=240)
    checks.restored_on_stop(destination, daemon)


def test_dimm_added_to_a_shrunk_guest(lab):
    guest = lab.boot("web", 1024, dimm_slots=2)
    daemon = lab.manage(**SQUEEZE)
    checks.shrinks(guest, 768, within_s=90)  # A busy host makes its burst reserve larger.
    guest.add_dimm(512)
    checks.grows_ahead_of(guest, 1100, mib_per_s=60).stop()  # fits only with the DIMM
    checks.shrinks(guest, 1200, within_s=240)
    checks.restored_on_stop(guest, daemon)


def test_locked_memory_is_left_alone(lab):
    try:
        guest = lab.boot("web", 768, deflate_on_oom=True, extra=["-overcommit", "mem-lock=on"])
    except RuntimeError as error:
        if "locking memory failed" not in str(error):
            raise
        pytest.skip("needs CAP_IPC_LOCK or a higher `ulimit -l`")
    daemon = lab.manage(**SQUEEZE)
    daemon.wait_for_log("locked")
    checks.left_alone(guest, seconds=10)
