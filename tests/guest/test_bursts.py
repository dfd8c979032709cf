"""Guests with neither deflate-on-oom nor swap: only the daemon stands between them and a kill."""
import signal
import time

import pytest

from guest import checks
from guest.lab import HASTY

SQUEEZE = {"reclaim": "always", "floor": "256M"}

pytestmark = pytest.mark.xdist_group("bursts")


def test_three_idle_guests_survive_a_burst(lab):
    guests = lab.boot_all(["one", "two", "three"], 1536)
    deadline = time.monotonic() + 180
    lab.manage(**SQUEEZE)
    for guest in guests:
        checks.shrinks(guest, 600, within_s=deadline - time.monotonic())
    for guest in guests:
        assert guest.wait_until_steady(5, timeout_s=60) <= 600
        checks.survives_burst(guest, 900)


def test_burst_after_a_crash_and_beside_a_frozen_qemu(lab):
    guest, frozen = lab.boot_all(["web", "frozen"], 1536)
    total_mib = frozen.meminfo_mib("MemTotal")
    daemon = lab.manage(warmup="15s", **SQUEEZE)
    for each in (guest, frozen):
        checks.shrinks(each, 600, within_s=120)

    daemon.kill()
    daemon.start()
    for each in (guest, frozen):
        daemon.wait_for_state(each.name, "managed", 60)
        checks.shrinks(each, 600, within_s=120)

    frozen.process.send_signal(signal.SIGSTOP)
    time.sleep(20)  # Let the daemon's next call to it hang, and time out.
    assert guest.size_mib() <= 600
    checks.survives_burst(guest, 900)

    frozen.process.send_signal(signal.SIGCONT)
    frozen.reset()
    checks.keeps_all_memory(frozen, total_mib, seconds=1)
    checks.survives_burst(frozen, 1250)


def test_burst_right_after_a_restart(lab):
    guest = lab.boot("web", 1536)
    daemon = lab.manage(**SQUEEZE, **HASTY)
    checks.shrinks(guest, 600, within_s=90)
    daemon.kill()
    daemon.configure(**dict.fromkeys(HASTY))
    daemon.start()
    daemon.wait_for_state("web", "managed")
    checks.survives_burst(guest, 900)


@pytest.mark.quick
def test_memory_is_given_back_after_a_crash(lab):
    guest = lab.boot("web", 1024)
    daemon = lab.manage(**SQUEEZE, **HASTY)
    checks.shrinks(guest, 800, within_s=90)
    daemon.kill()
    assert daemon.give_back() == 0
    guest.wait_for_full_size()
