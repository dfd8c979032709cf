"""OOM kills in bursts on real guests without deflate-on-oom or swap: under aerostat through QMP and
through libvirt, and under plain polling with the same headroom."""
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

from guest.inside import FULL_SPEED, UNZEROED_PAGES
from guest.lab import Lab
from guest.libvirt_session import LibvirtSession
from guest.periodic import Periodic
from programs.daemon_process import Daemon, built_daemon
from programs.qmp_client import MIB

GUEST_MIB = 1536
BURST_MIB = 900
MOST_HEADROOM_MIB = 700  # so that no burst fits in the guest as it is
TOUCHED = None  # as a rate: a program writes to each page, as fast as emulation lets it
FAST_MIB_PER_S = [500, 1000, 2000, 4000, FULL_SPEED]
NUMBERS = itertools.count(1)
EVENT_GAP_S = 1.1  # QEMU delays a BALLOON_CHANGE that follows another within a second.


@dataclasses.dataclass
class Outcome:
    killed: bool
    headroom_mib: float
    mib_per_s: float  # None if killed
    reaction_s: float  # from the command to the balloon's first move; None if it never moved


class Qmp:
    """A way for aerostat to reach a guest."""

    def __init__(self, lab):
        self.guest = lab.boot(f"guest{next(NUMBERS)}", GUEST_MIB,
                              more_kernel_options=UNZEROED_PAGES)
        self.new_daemon = partial(Daemon, built_daemon(), qmp=self.guest.qmp_path)


class Libvirt:
    def __init__(self, lab):
        session = LibvirtSession(lab, f"home{next(NUMBERS)}")
        self.guest = session.boot_monitored("guest", GUEST_MIB, deflate_on_oom=False,
                                            more_kernel_options=UNZEROED_PAGES)
        self.new_daemon = session.new_daemon


def burst(guest, idle_need_mib, mib_per_s):
    size_mib = guest.size_mib()
    guest.qmp.events.clear()
    kills_before = guest.oom_kills()
    started = time.time()
    job = (guest.allocate(BURST_MIB, hold_s=0) if mib_per_s is TOUCHED
           else guest.fallocate(BURST_MIB, mib_per_s))
    survived = job.succeeds() and guest.oom_kills() == kills_before
    guest.size_mib()  # collects the events
    growths = (event["timestamp"]["seconds"] + event["timestamp"]["microseconds"] / 1e6 - started
               for event in guest.qmp.events
               if event["event"] == "BALLOON_CHANGE" and event["data"]["actual"] > size_mib * MIB)
    return Outcome(not survived, size_mib - idle_need_mib,
                   BURST_MIB / job.report()["seconds"] if survived else None, next(growths, None))


def burst_under_aerostat(way, mib_per_s):
    """Each burst meets a new daemon, which has learned nothing from the earlier ones. It shrinks
    the guest on a short tick, and has the default tick again before the burst."""
    guest = way.guest
    need_mib = guest.need_mib()
    guest.poll_statistics(0)
    with way.new_daemon(reclaim="always", floor="256M", warmup="1s", interval="100ms") as daemon:
        guest.wait_for_size(180, at_most=need_mib + MOST_HEADROOM_MIB)
        guest.wait_until_steady(2, timeout_s=60)
        daemon.reload(interval=None)
        guest.wait_until_steady(EVENT_GAP_S + random.random(), timeout_s=60)
        return burst(guest, need_mib, mib_per_s)


def burst_under_polling(period_s, headroom_mib, way, mib_per_s):
    """The poller gets fresh statistics each time, and never shrinks."""
    guest = way.guest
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
        return burst(guest, need_mib, mib_per_s)


def run_series(lab, kind_of_way, one_burst, rates):
    """Returns the outcomes for each rate. Boots another guest if a burst panics one."""
    outcomes = {rate: [] for rate in rates}
    way = None
    for rate in rates:
        if way is None or way.guest.panicked():
            way = kind_of_way(lab)
        way.guest.resize(GUEST_MIB)
        way.guest.wait_for_full_size()
        outcomes[rate].append(one_burst(way, rate))
        print("x" if outcomes[rate][-1].killed else ".", end="", file=sys.stderr, flush=True)
    return outcomes


def run_side_by_side(lab, guest_count, series):
    # Guests die with the thread that started them.
    with ThreadPoolExecutor(guest_count) as pool:
        return dict(zip(series, pool.map(lambda each: run_series(lab, *each), series.values())))


def summary(outcomes, field, statistic, scale=1):
    values = [value for outcome in outcomes if (value := getattr(outcome, field)) is not None]
    return f"{statistic(values) * scale:.0f}" if values else "-"


def burst_name(rate):
    return {TOUCHED: "touched", FULL_SPEED: "unpaced"}.get(rate, f"{rate} MiB/s")


def print_table(results):
    row = "{:<19}{:<12}{:>9}{:>14}{:>13}{:>13}{:>10}".format
    print(f"\nBursts of {BURST_MIB} MiB in guests of {GUEST_MIB} MiB, under reclaim = always. "
          "Figures are medians.")
    print(row("manager", "burst", "kills", "headroom MiB", "burst MiB/s", "reaction ms",
              "worst ms"))
    for name, by_rate in results.items():
        for rate, outcomes in by_rate.items():
            print(row(name, burst_name(rate),
                      f"{sum(outcome.killed for outcome in outcomes)} of {len(outcomes)}",
                      summary(outcomes, "headroom_mib", statistics.median),
                      summary(outcomes, "mib_per_s", statistics.median),
                      summary(outcomes, "reaction_s", statistics.median, 1000),
                      summary(outcomes, "reaction_s", max, 1000)))
    for name, by_rate in results.items():
        deadly = [rate for rate, outcomes in by_rate.items()
                  if any(outcome.killed for outcome in outcomes)]
        print(f"{name}:", f"kills begin at: {burst_name(deadly[0])}" if deadly else "no kills")
    print("A touched burst writes to each page; the others use fallocate on a huge tmpfs.\n"
          "Reaction runs from sending the guest its command to the balloon's first move.")


def main():
    parser = argparse.ArgumentParser(prog="./run bench-bursts", description=__doc__)
    parser.add_argument("--bursts", type=int, default=10, help="touched, for each back end (10)")
    parser.add_argument("--fast-bursts", type=int, default=2, help="at each higher rate (2)")
    parser.add_argument("--polled-bursts", type=int, default=4, help="touched, for each poller (4)")
    parser.add_argument("--guests", type=int, default=min(os.cpu_count(), 2), choices=[1, 2],
                        help="at once (2, given two cores)")
    options = parser.parse_args()
    if options.bursts < 1:
        parser.error("--bursts must be at least 1")
    fast = FAST_MIB_PER_S * options.fast_bursts
    rates = [TOUCHED] * options.bursts + fast
    polled_rates = [TOUCHED] * options.polled_bursts

    with Lab() as lab:
        results = run_side_by_side(lab, options.guests, {
            "aerostat, QMP": (Qmp, burst_under_aerostat, rates),
            "aerostat, libvirt": (Libvirt, burst_under_aerostat, rates)})
        ours = [outcome for by_rate in results.values() for outcome in by_rate[TOUCHED]]
        headroom_mib = statistics.median(outcome.headroom_mib for outcome in ours)
        results |= run_side_by_side(lab, options.guests, {
            "poll every 1 s": (Qmp, partial(burst_under_polling, 1, headroom_mib),
                               polled_rates + fast),
            "poll every 5 s": (Qmp, partial(burst_under_polling, 5, headroom_mib), polled_rates)})
    print_table(results)
    return any(outcome.killed for outcome in ours)


if __name__ == "__main__":
    sys.exit(main())
