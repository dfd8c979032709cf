"""Guests whose needs fit, but whose page cache does not."""
import time

from host.lab import GUEST_NAMES
from programs.waiting import holds_for, wait_for

JOB_TIMEOUT_S = 900


def finishes(host, job, figure):
    """Waits until the job reports that figure, or anything is killed."""
    wait_for(lambda: job.report().keys() & {figure, "status"} or host.kills(),
             f"{job.tag} in {job.guest.name}", JOB_TIMEOUT_S, 0.5)
    return not host.kills() and figure in job.report() and not job.report().get("status")


def crowd(host, count, read_mib=2100, **options):
    """Starts guests of 3072 MiB a minute apart. Each keeps a process of 200 MiB and reads its disk.
    Then each in turn runs a job of 500 MiB. Returns how many of those jobs finished."""
    guests, reads = [], []
    for name in GUEST_NAMES[:count]:
        next_start_s = time.monotonic() + 60
        guests.append(host.boot(name, 3072, **options))
        guests[-1].allocate(200)
        reads.append(guests[-1].read_once(read_mib))
        if not holds_for(lambda: not host.kills(), next_start_s - time.monotonic(), 0.5):
            return 0
    if not all(finishes(host, read, "status") for read in reads):
        return 0
    return sum(finishes(host, guest.allocate(500, hold_s=5), "status") for guest in guests)


def report(host, finished, count):
    least_mib = min(row["available"] for row in host.trace())
    print(f"{finished} of {count} jobs finished; kills: {host.kills() or 'none'};"
          f" least available: {least_mib} MiB; at the end: {host.trace()[-1]}")


def test_unmanaged_a_5g_host_kills_one_of_two(start_host):
    host = start_host(5120)
    report(host, crowd(host, 2), 2)
    assert "host" in host.kills()


def test_managed_a_5g_host_kills_nothing(start_host, pytestconfig):
    count = pytestconfig.getoption("guests")
    host = start_host(5120)
    host.manage()
    finished = crowd(host, count)
    report(host, finished, count)
    assert finished == count and not host.kills()


def test_a_slices_limit_binds_only_the_vms_inside(start_host):
    """The two inside would hold about 3,600 MiB."""
    host = start_host(7168)
    host.manage()
    outsider = host.boot(GUEST_NAMES[-1], 2048)
    assert finishes(host, outsider.allocate(600), "held_mib")
    host.write("/etc/systemd/system/machine-small.slice", "[Slice]\nMemoryMax=3G")
    host.run("systemctl daemon-reload && systemctl start machine-small.slice")

    finished = crowd(host, 2, read_mib=1400, partition="/machine/small")
    report(host, finished, 2)
    assert finished == 2
    assert "machine-small.slice" in host.run("cat /proc/$(cat /run/libvirt/qemu/g1.pid)/cgroup")
    assert not host.run(f"journalctl --quiet VM={outsider.name} REASON=shortage")
    assert finishes(host, outsider.allocate(1000), "held_mib")
