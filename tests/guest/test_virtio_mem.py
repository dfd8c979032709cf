"""Guests with 512 MiB of RAM, and 1280 more through virtio-mem."""
import pytest

from guest import checks
from guest.lab import HASTY
from guest.libvirt_session import LibvirtSession
from guest.virtio_mem import MOVABLE
from programs.waiting import holds_for, wait_for

FULL_MIB = 1792
SMALL_MIB = 900  # leaves room for the burst reserve of a guest on a busy host
DEVICE = {"virtio_mem_mib": 1280, "more_kernel_options": MOVABLE}
HELD = {"reclaim": "always", **HASTY}


@pytest.fixture(params=["qmp", "libvirt"])
def platform(request, lab):
    return lab if request.param == "qmp" else LibvirtSession(lab)


def boot(platform, **options):
    guest = platform.boot("web", FULL_MIB, **DEVICE | options)
    guest.wait_for_full_size()
    return guest


def assert_untroubled(daemon):
    assert not any(word in daemon.log() for word in ("distress", "someone else")), daemon.log()


def test_it_is_shrunk_follows_a_load_and_is_restored(platform):
    guest = boot(platform)
    total_mib = guest.meminfo_mib("MemTotal")
    daemon = platform.manage(**HELD)
    checks.shrinks(guest, SMALL_MIB, within_s=120)
    assert guest.meminfo_mib("MemTotal") < SMALL_MIB
    checks.grows_ahead_of(guest, 1000, mib_per_s=40).stop()
    checks.shrinks(guest, 1000, within_s=240)
    assert_untroubled(daemon)
    checks.restored_on_stop(guest, daemon)
    assert guest.size_mib() == FULL_MIB and guest.meminfo_mib("MemTotal") == total_mib


def test_its_size_outlasts_a_reset_and_crashes(platform):
    guest = boot(platform)
    daemon = platform.manage(**HELD | {"warmup": "8s"})
    checks.shrinks(guest, SMALL_MIB, within_s=120)
    daemon.kill()
    daemon.start()
    guest.reboot()
    guest.wait_for_full_size(60)
    checks.shrinks(guest, 1200, within_s=120)
    assert_untroubled(daemon)
    daemon.kill()
    assert daemon.give_back() == 0
    guest.wait_for_full_size()
    assert guest.size_mib() == FULL_MIB


def test_memory_that_the_kernel_will_not_unplug_is_no_error(platform):
    guest = boot(platform, more_kernel_options="")
    # Pages of ramfs cannot move. This leaves one in every 2 MiB of 600.
    guest.run("mkdir /pinned && mount -t ramfs ramfs /pinned")
    guest.run("for i in $(seq 0 299); do echo > /pinned/$i; "
              "dd if=/dev/zero of=/pinned/gap bs=1M count=2 seek=$((2 * i)); done 2> /dev/null && "
              "rm /pinned/gap", timeout_s=180)
    daemon = platform.manage(**HELD)
    least_mib = wait_for(lambda: (mib := daemon.vm("web").get("facts", {}).get("least_bytes", 0)
                                  >> 20) > 512 and mib, "the guest to keep some", 120, 0.5)
    print(f"web: keeps {least_mib} MiB")
    assert holds_for(lambda: daemon.vm("web")["state"] == "managed", 8, 0.5)
    assert_untroubled(daemon)
    checks.restored_on_stop(guest, daemon)


def test_a_size_that_is_requested_with_virsh_becomes_the_configured_one(lab):
    session = LibvirtSession(lab)
    guest = boot(session)
    definition = guest.definition()
    daemon = session.manage(floor="1G", model="ols", **HELD)
    checks.shrinks(guest, 1024, within_s=120)
    guest.wait_until_steady(3, 120)
    session.virsh("update-memory-device", "web", "--requested-size", "1GiB", "--live")
    wait_for(lambda: daemon.vm("web")["facts"]["configured_bytes"] == 1536 << 20, "the new size")
    checks.shrinks(guest, 1400, within_s=120)
    assert daemon.stop() == 0
    guest.wait_for_size(30, at_least=1536, at_most=1536)
    assert guest.definition() == definition and not guest.tainted()


def test_by_default_it_is_trimmed(platform):
    guest = boot(platform)
    assert guest.allocate(1200, hold_s=0).succeeds()
    before_mib = guest.rss_mib()
    assert before_mib > 1200
    daemon = platform.manage(**HASTY)
    wait_for(lambda: guest.rss_mib() <= before_mib / 2 and guest.size_mib() == FULL_MIB,
             "half the RSS, at full size", 300, every_s=1)
    print(f"RSS {before_mib:.0f} -> {guest.rss_mib():.0f} MiB")
    assert_untroubled(daemon)
