"""Steps that several tests share. Each prints what it measured."""
from programs.waiting import holds_for


def shrinks(guest, at_most_mib, within_s):
    seconds = guest.wait_for_size(within_s, at_most=at_most_mib)
    print(f"{guest.name}: {at_most_mib} MiB or less after {seconds:.0f} s (limit {within_s:.0f} s)")


def grows_ahead_of(guest, load_mib, mib_per_s):
    """Returns the job, which still holds its memory.

    A guest stalls in reclaim before it swaps, deflates itself or kills, so with no stall it was
    the daemon that made the room."""
    stalls_before = guest.vmstat("allocstall")
    job = guest.allocate(load_mib, mib_per_s)
    assert job.holds(), guest.console()
    stalls = guest.vmstat("allocstall") - stalls_before
    print(f"{guest.name}: {guest.size_mib():.0f} MiB under a load of {load_mib} MiB at "
          f"{mib_per_s} MiB/s, {stalls} allocation stalls, {guest.oom_kills()} OOM kills")
    assert stalls == 0
    return job


def survives_burst(guest, burst_mib):
    size_mib = guest.size_mib()
    job = guest.allocate(burst_mib, hold_s=0)
    assert job.succeeds(), guest.console()
    print(f"{guest.name}: at {size_mib:.0f} MiB, survived {burst_mib} MiB at "
          f"{burst_mib / job.report()['seconds']:.0f} MiB/s")


def restored_on_stop(guest, daemon):
    assert guest.size_mib() < guest.max_mib
    assert daemon.stop() == 0
    seconds = guest.wait_for_full_size()
    print(f"{guest.name}: {guest.max_mib} MiB again {seconds:.1f} s after the daemon stopped")


def keeps_all_memory(guest, total_mib, seconds=3):
    """By the guest's own count, as `actual` can be stale. For guests without deflate-on-oom."""
    assert holds_for(lambda: guest.meminfo_mib("MemTotal") >= total_mib - 1, seconds, 0.2)
    print(f"{guest.name}: MemTotal stayed at {total_mib:.0f} MiB for {seconds} s")


def left_alone(guest, seconds=5):
    assert holds_for(lambda: guest.size_mib() == guest.max_mib, seconds, 0.25)
    print(f"{guest.name}: left at {guest.max_mib} MiB for {seconds} s")
