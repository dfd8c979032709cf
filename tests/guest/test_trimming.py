"""VMs as their platforms make them: free page reporting, and no deflate-on-oom."""
import time

from guest.lab import HASTY
from guest.libvirt_session import LibvirtSession
from programs.waiting import wait_for


def test_cold_cache_is_trimmed_under_default_settings(lab):
    guest = lab.boot("web", 2048, disk_mib=1700, free_page_reporting=True)
    total_mib = guest.meminfo_mib("MemTotal")
    assert guest.read(1700, passes=1).succeeds()
    before_mib = guest.rss_mib()
    assert before_mib > 1700

    started = time.monotonic()
    lab.manage()
    wait_for(lambda: guest.rss_mib() <= before_mib / 2 and guest.size_mib() == 2048,
             "half the RSS, at full size", 600, every_s=1)
    print(f"RSS {before_mib:.0f} -> {guest.rss_mib():.0f} MiB after "
          f"{time.monotonic() - started:.0f} s (limit 600 s)")
    assert guest.meminfo_mib("MemTotal") >= total_mib - 1
    assert guest.allocate(1500, mib_per_s=100, hold_s=0).succeeds()


def test_a_default_libvirt_domain_qualifies(lab):
    session = LibvirtSession(lab)
    session.boot("web", 512, deflate_on_oom=False)
    daemon = session.manage(floor="400M", **HASTY)
    daemon.wait_for_state("web", "managed", 60)
    vm = daemon.vm("web")
    assert (vm["reclaim"], vm["facts"]["system"], vm["facts"]["driver"]) \
        == ("trim", "linux", "bound")
