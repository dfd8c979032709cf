"""OOM kills in full-speed bursts on real guests without deflate-on-oom or swap: under aerostat,
and under plain polling with the same headroom."""
import argparse
import dataclasses
import itertools
import os
import random
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from guest.lab import Lab
from guest.periodic import Periodic
from programs.daemon_process import Daemon, built_daemon
from programs.qmp_client import MIB

GUEST_MIB = 1536
BURST_MIB = 900
IDLE_MIB = 600
GUEST_NUMBERS = itertools.count(1)
EVENT_GAP_S = 1.1  # QEMU delays a BALLOON_CHANGE that follows another within a second.


@dataclasses.dataclass
class Outcome:
    killed: bool
    headroom_mib: float
    mib_per_s: float  # None if killed
    reaction_s: float  # from the command to the balloon's first move; None if it never moved


def burst(guest, idle_need_mib):
    size_mib = guest.size_mib()
    guest.qmp.events.clear()
    kills_before = guest.oom_kills()
    started = time.time()
    job = guest.allocate(BURST_MIB, hold_s=0)
    survived = job.succeeds() and guest.oom_kills() == kills_before
    guest.size_mib()  # collects the events
    growths = (event["timestamp"]["seconds"] + event["timestamp"]["microseconds"] / 1e6 - started
               for event in guest.qmp.events
               if event["event"] == "BALLOON_CHANGE" and event["data"]["actual"] > size_mib * MIB)
    return Outcome(not survived, size_mib - idle_need_mib,
                   BURST_MIB / job.report()["seconds"] if survived else None, next(growths, None))


def burst_under_aerostat(guest):
    """Each burst meets a new daemon, which has learned nothing from the earlier ones. It shrinks
    the guest on a short tick, and has the default tick again before the burst."""
    need_mib = guest.need_mib()
    guest.poll_statistics(0)
    with Daemon(built_daemon(), qmp=guest.qmp_path, reclaim="always", floor="256M", warmup="1s",
                interval="100ms") as daemon:
        guest.wait_for_size(180, at_most=IDLE_MIB)
        guest.wait_until_steady(1, timeout_s=60)
        daemon.reload(interval=None)
        guest.wait_until_steady(EVENT_GAP_S + random.random(), timeout_s=60)
        return burst(guest, need_mib)


def burst_under_polling(period_s, headroom_mib, guest):
    """The poller gets fresh statistics each time, and never shrinks."""
    need_mib = guest.need_mib()
    target_mib = round(need_mib + headroom_mib)
    guest.resize(target_mib)
    guest.wait_for_size(60, at_most=target_mib)

    def poll():
        nonlocal target_mib
        target_mib = max(target_mib, round(guest.need_mib() + headroom_mib))
        guest.resize(target_mib)

    with Periodic(period_s, poll):
        time.sleep(EVENT_GAP_S + random.uniform(0, period_s))
        return burst(guest, need_mib)


def run_bursts(lab, guest_count, burst_count, one_burst):
    """Each worker has a guest of its own, and boots another if a burst panics it."""
    def work(worker):
        outcomes = []
        guest = None
        for _ in range(worker, burst_count, guest_count):
            if guest is None or guest.panicked():
                guest = lab.boot(f"guest{next(GUEST_NUMBERS)}", GUEST_MIB)
            guest.resize(GUEST_MIB)
            guest.wait_for_full_size()
            outcomes.append(one_burst(guest))
            print("x" if outcomes[-1].killed else ".", end="", file=sys.stderr, flush=True)
        return outcomes

    # Guests die with the thread that started them.
    with ThreadPoolExecutor(guest_count) as pool:
        outcomes = sum(pool.map(work, range(guest_count)), [])
    print(file=sys.stderr)
    return outcomes


def summary(outcomes, field, statistic, scale=1):
    values = [value for outcome in outcomes if (value := getattr(outcome, field)) is not None]
    return f"{statistic(values) * scale:.0f}" if values else "-"


def print_table(results):
    row = "{:<16}{:>10}{:>14}{:>13}{:>14}{:>10}".format
    print(f"Bursts of {BURST_MIB} MiB in guests of {GUEST_MIB} MiB. Figures are medians.")
    print(row("manager", "kills", "headroom MiB", "burst MiB/s", "reaction ms", "worst ms"))
    for name, outcomes in results.items():
        print(row(name, f"{sum(outcome.killed for outcome in outcomes)} of {len(outcomes)}",
                  summary(outcomes, "headroom_mib", statistics.median),
                  summary(outcomes, "mib_per_s", statistics.median),
                  summary(outcomes, "reaction_s", statistics.median, 1000),
                  summary(outcomes, "reaction_s", max, 1000)))
    print("Reaction runs from sending the guest its command to the balloon's first move.")


def main():
    parser = argparse.ArgumentParser(prog="./run bench-bursts", description=__doc__)
    parser.add_argument("--bursts", type=int, default=50, help="under aerostat (50)")
    parser.add_argument("--polled-bursts", type=int, help="under each poller (as many)")
    parser.add_argument("--guests", type=int, default=min(os.cpu_count(), 4),
                        help="at once (one a core, up to 4); more make the bursts slower")
    options = parser.parse_args()
    polled_bursts = options.bursts if options.polled_bursts is None else options.polled_bursts

    with Lab() as lab:
        ours = run_bursts(lab, options.guests, options.bursts, burst_under_aerostat)
        results = {"aerostat": ours}
        headroom_mib = statistics.median(outcome.headroom_mib for outcome in ours)
        for period_s in (1, 5):
            results[f"poll every {period_s} s"] = run_bursts(
                lab, options.guests, polled_bursts,
                partial(burst_under_polling, period_s, headroom_mib))
    print_table(results)
    return any(outcome.killed for outcome in ours)


if __name__ == "__main__":
    sys.exit(main())
