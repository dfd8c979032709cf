"""Guests that are short of memory, or could be made so."""
import signal

import pytest

from guest import checks
from guest.lab import HASTY
from guest.periodic import SizeLog
from programs.waiting import holds_for, wait_for

SQUEEZE = HASTY | {"reclaim": "always", "floor": "256M"}


@pytest.mark.parametrize("deflate_on_oom", [True, False])
def test_guest_is_not_pushed_into_swap(lab, deflate_on_oom):
    guest = lab.boot("web", 1536, swap_mib=1024, deflate_on_oom=deflate_on_oom)
    assert guest.meminfo_mib("SwapTotal") > 1000
    assert guest.allocate(400).holds()
    lab.manage(**SQUEEZE)
    checks.shrinks(guest, 1050, within_s=90)
    print(f"steady at {guest.wait_until_steady(10, timeout_s=120):.0f} MiB")
    checks.grows_ahead_of(guest, 500, mib_per_s=40)
    swapped = guest.vmstat("pswpout")
    print(f"{swapped} pages swapped out")
    assert swapped == 0


def wait_for_stall(guest):
    wait_for(lambda: "Out of puff" in guest.console(), "the balloon to stall", 600, every_s=0.1)


def lives_on(guest):
    """A guest at an unreachable target has no page to spare, and dies of its next program."""
    assert guest.allocate(50, hold_s=0).succeeds(), guest.console()


def test_own_unreachable_target_is_withdrawn(lab):
    guest = lab.boot("web", 1024, disk_mib=600)
    assert guest.pin_cache(600).holds()
    guest.show_notices()
    with SizeLog(guest, period_s=0.05) as log:
        # With the default reserve, too little cache lies above it to be worth taking.
        lab.manage(**SQUEEZE, burst_rate="1G")
        wait_for_stall(guest)
        seconds = guest.wait_for_size(30, at_least=min(log.sizes_mib) + 64)
    print(f"stalled at {min(log.sizes_mib):.0f} MiB; {guest.size_mib():.0f} MiB {seconds:.1f} s on")
    lives_on(guest)


def test_unreachable_target_found_on_attach_is_withdrawn(lab):
    guest = lab.boot("web", 1024)
    assert guest.allocate(500).holds()
    guest.show_notices()
    guest.resize(300)
    wait_for_stall(guest)
    stalled_mib = guest.size_mib()
    lab.manage(reclaim="always", floor="256M")
    seconds = guest.wait_for_size(30, at_least=stalled_mib + 128)
    print(f"stalled at {stalled_mib:.0f} MiB; {guest.size_mib():.0f} MiB {seconds:.1f} s on")
    lives_on(guest)


def test_guest_that_deflated_itself_is_not_squeezed_again(lab):
    guest = lab.boot("web", 1536, deflate_on_oom=True)
    daemon = lab.manage(**SQUEEZE)
    checks.shrinks(guest, 500, within_s=90)

    daemon.process.send_signal(signal.SIGSTOP)  # so that the guest must help itself
    try:
        assert guest.allocate(600).holds()
        deflated_mib = guest.size_mib()
    finally:
        daemon.process.send_signal(signal.SIGCONT)

    assert deflated_mib > 600
    assert holds_for(lambda: guest.size_mib() >= deflated_mib, 30)
    print(f"deflated itself to {deflated_mib:.0f} MiB; {guest.size_mib():.0f} MiB 30 s on")
    assert guest.size_mib() >= deflated_mib + 128
