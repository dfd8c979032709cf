"""Jobs on a timer are met in advance, as `aerostat replay` shows. Run with -s for the figures."""
import base64
import json
import random
import re
import struct
import time
from collections import namedtuple

import pytest

from programs.fake_qemu import FakeQemu
from programs.scene import managing
from programs.table_programs import Command
from programs.waiting import wait_for

MINUTE, HOUR, DAY, WEEK = 60, 3600, 86400, 7 * 86400
MAXIMUM_MIB, BASE_MIB = 8192, 1500
START_UNIX_S = 1767225600

Run = namedtuple("Run", "start_s length_s mib ramp_s")


def timer(period_s, count, mib=3000, offset_s=600, length_s=120, ramp_s=0, growth=1, spread=0):
    """Each run starts up to 45 s late."""
    chance = random.Random(period_s + offset_s)
    return [Run(offset_s + i * period_s + chance.randint(0, 45), length_s,
                mib * growth ** i * chance.uniform(1 - spread, 1 + spread), ramp_s)
            for i in range(count)]


def at_random(end_s, gap_s, least_mib, most_mib):
    chance = random.Random(gap_s)
    return [Run(chance.randrange(end_s), 20, chance.uniform(least_mib, most_mib), 0)
            for _ in range(end_s // gap_s)]


def stopped(time_s):
    """Rows with the same time give the clock nothing to go by."""
    return 0


class Replayed:
    def __init__(self, command, runs, end_s, row_s=1, noise_mib=4, clock=lambda time_s: time_s):
        self.row_s = row_s
        chance = random.Random(1)
        uses = [BASE_MIB + chance.uniform(-noise_mib, noise_mib) for _ in range(end_s // row_s)]
        for run in runs:
            for row in self.rows_of(run)[:max(len(uses) - run.start_s // row_s - 1, 0)]:
                uses[row] += run.mib * min((row * row_s - run.start_s + 1) / (run.ramp_s + 1), 1)
        self.uses = [round(use) for use in uses]
        rows = "".join(f"{START_UNIX_S + clock(row * row_s)},{use},{MAXIMUM_MIB}\n"
                       for row, use in enumerate(self.uses))
        self.sizes = command.series("time,used_mib,max_mib\n" + rows, "--set=floor=512M",
                                    "--set=min_headroom=128M")["target_mib"]

    def rows_of(self, run):
        return range(-(-run.start_s // self.row_s), -(-(run.start_s + run.length_s) // self.row_s))

    def is_met(self, run):
        """The size chosen before the run began holds its peak."""
        rows = self.rows_of(run)
        return self.sizes[rows[0] - 1] >= max(self.uses[row] for row in rows)

    def slack(self):
        spare = [max(size - use, 0) for size, use in zip(self.sizes, self.uses[1:])]
        return sum(spare) / len(spare) / MAXIMUM_MIB

    def expect_met(self, runs, most_slack=0.09):
        met = sum(map(self.is_met, runs[3:]))
        print(f"met {met} of {len(runs) - 3} at {self.slack():.1%} slack")
        assert met >= 0.8 * (len(runs) - 3)
        assert self.slack() <= most_slack


@pytest.fixture
def replayed(aerostat, tmp_path):
    command = Command(aerostat, "replay", tmp_path)
    return lambda *arguments, **options: Replayed(command, *arguments, **options)


@pytest.mark.parametrize("period_s, count",
                         [(HOUR, 24), (DAY, 8), (47 * MINUTE, 12), (6 * HOUR, 8)])
def test_a_job_is_met_from_its_fourth_run(replayed, period_s, count):
    runs = timer(period_s, count)
    result = replayed(runs, period_s * count)
    assert not result.is_met(runs[1])
    result.expect_met(runs)


@pytest.mark.parametrize("period_s, count, row_s", [(HOUR, 24, 10), (DAY, 10, 60), (WEEK, 8, 60)])
def test_rows_at_other_spacings_go_by_their_own_times(replayed, period_s, count, row_s):
    """A descent takes as many rows as ever, so slack is judged against a replay with no clock."""
    runs = timer(period_s, count)
    without = replayed(runs, period_s * count, row_s, clock=stopped)
    print(f"no clock: met {sum(map(without.is_met, runs[3:]))} at {without.slack():.1%} slack")
    replayed(runs, period_s * count, row_s).expect_met(runs, without.slack() + 0.03)


@pytest.mark.parametrize("shape", [
    {"length_s": 5}, {"length_s": 1200, "ramp_s": 300}, {"mib": 1500, "growth": 1.05},
    {"mib": 500}, {"mib": 2000, "spread": 0.1}, {"mib": 5000}], ids=str)
def test_hourly_jobs_of_other_shapes(replayed, shape):
    runs = timer(HOUR, 20, **shape)
    replayed(runs, 20 * HOUR).expect_met(runs)


def test_a_job_every_quarter_of_an_hour(replayed):
    runs = timer(15 * MINUTE, 40, mib=1000)
    replayed(runs, 10 * HOUR).expect_met(runs)


@pytest.mark.parametrize("offset_s", [600, 2000], ids=["together", "apart"])
def test_two_jobs(replayed, offset_s):
    hourly, rarer = timer(HOUR, 60, mib=1500), timer(6 * HOUR, 10, mib=2500, offset_s=offset_s)
    result = replayed(hourly + rarer, 60 * HOUR)
    result.expect_met(hourly)
    result.expect_met(rarer)


def test_a_noisy_base(replayed):
    runs = timer(HOUR, 24, mib=2000)
    replayed(runs, DAY, noise_mib=150).expect_met(runs)


def test_small_spikes_do_not_crowd_out_a_weekly_job(replayed):
    runs = timer(WEEK, 6)
    result = replayed(runs + at_random(6 * WEEK, 2 * HOUR, 150, 600), 6 * WEEK, row_s=60)
    result.expect_met(runs)


def test_a_job_on_weekdays_outlasts_the_weekend(replayed):
    runs = [run for day, run in enumerate(timer(DAY, 15)) if day % 7 < 5]
    result = replayed(runs, 15 * DAY, row_s=20)
    assert all(map(result.is_met, runs[3:]))


def test_a_job_that_stops_is_forgotten(replayed):
    runs = timer(HOUR, 12)
    result = replayed(runs[:6], 12 * HOUR)
    held = [result.sizes[run.start_s] > BASE_MIB + run.mib for run in runs[6:]]
    assert held == [True] * 3 + [False] * 3


def test_a_single_spike_is_not_held_for(replayed):
    result = replayed(timer(HOUR, 1), 26 * HOUR, row_s=2)
    assert max(result.sizes[HOUR // 2:]) < BASE_MIB + 1500


def test_spikes_at_random_times_are_seldom_held_for(replayed):
    runs = at_random(DAY, 20 * MINUTE, 1000, 2000)
    with_clock, without = replayed(runs, DAY), replayed(runs, DAY, clock=stopped)
    print(f"slack {with_clock.slack():.1%}, and {without.slack():.1%} with no clock")
    assert with_clock.slack() < without.slack() + 0.01


def test_the_daemon_keeps_a_job_over_restarts_and_makes_room_for_it(aerostatd, tmp_path):
    """The timetable is packed here as the state file has it, so its layout cannot change unseen."""
    with FakeQemu(tmp_path / "web.qmp", start_mib=680) as vm, \
            managing(aerostatd, tmp_path) as daemon:
        daemon.wait_for_state("web", "managed", 60)
        assert "by the clock" not in daemon.cli("explain", "web").stdout
        daemon.stop_for_restart()
        path = daemon.settings["state_dir"] / "state.json"
        state = json.loads(path.read_text())
        assert "timetable" not in state["vms"][0]
        due_s = int(time.time()) + 200
        job = struct.pack("=10I", DAY, due_s - 3 * DAY, due_s, 0, 1200, 0, 0, 1200, 1200, 1200)
        state["vms"][0]["timetable"] = base64.b64encode(job.ljust(512, b"\0")).decode()
        path.write_text(json.dumps(state))

        daemon.start()
        daemon.wait_for_state("web", "managed", 60)
        daemon.restart()
        wait_for(lambda: re.search(r"clock .* won: the room for a job",
                                   daemon.cli("explain", "web").stdout), "the claim", 30)
        assert re.search(r"rise +1.2G  every ", daemon.cli("explain", "web").stdout)
        wait_for(lambda: 1500 < vm.size_mib() < 2000, "the job's room", 30)
