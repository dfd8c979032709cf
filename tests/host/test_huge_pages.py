"""Whether a saving lasts beside khugepaged."""
from guest.inside import Job
from host.lab import KHUGEPAGED
from programs.waiting import holds_for, wait_for

WATCH_S = 30 * 60
DEFAULT_SLEEP_MS = 10000
SPEED_UP = 20


def test_a_held_guest_keeps_its_saving_only_with_the_setting(start_host, pytestconfig):
    """The guest has used most of its memory, and still uses one page in 32 of that."""
    host = start_host(4096)
    host.manage()
    guest = host.boot("g1", 2048, deflate_on_oom=True)
    assert Job(guest, "scatter", 1700, 32).holds(600)
    wait_for(lambda: guest.size_mib() <= 800, "the guest to shrink", 900, 10)
    size_mib = guest.wait_until_steady(20, 600)
    full_mib = max(row.get("g1", 0) for row in host.trace())
    held_mib = guest.rss_mib()
    print(f"RSS fell from {full_mib} to {held_mib} MiB, at a size of {size_mib:.0f}")
    assert full_mib - held_mib > 800

    def share_kept():
        return (full_mib - guest.rss_mib()) / (full_mib - held_mib)

    speed_up = 1 if pytestconfig.getoption("real_time") else SPEED_UP
    host.run(f"echo {DEFAULT_SLEEP_MS // speed_up} > {KHUGEPAGED}/scan_sleep_millisecs")
    assert holds_for(lambda: share_kept() >= 0.95, WATCH_S / speed_up, 1), guest.rss_mib()
    print(f"{share_kept():.1%} kept, with khugepaged at {speed_up} times its pace")

    host.run(f"echo {DEFAULT_SLEEP_MS // SPEED_UP} > {KHUGEPAGED}/scan_sleep_millisecs")
    host.write("/etc/aerostat/aerostat.conf.d/test.conf", "[daemon]\ntune_host = no")
    host.run("systemctl reload aerostat")
    wait_for(lambda: share_kept() < 0.5, "the saving to be lost", WATCH_S / SPEED_UP, 1)
    print(f"With tune_host = no: RSS {guest.rss_mib()} MiB, at a size of {guest.size_mib():.0f}")
    assert guest.size_mib() <= 800 and not host.kills()
