"""`aerostat replay`: its figures, its files and its options."""
import json
import os
import pty
import random
import subprocess

import pytest

from programs.table_programs import Command

HEADER = "time,used_mib,max_mib\n"
MIB = 1 << 20


@pytest.fixture
def replay(aerostat, tmp_path):
    return Command(aerostat, "replay", tmp_path)


def trace(uses, maximum=8192, start=0):
    return HEADER + "".join(f"{start + i},{use},{maximum}\n" for i, use in enumerate(uses))


def wandering(count, seed=1):
    generator = random.Random(seed)
    level = 1500
    for _ in range(count):
        if generator.random() < 0.01:
            level = generator.randint(300, 6000)
        yield level + generator.randint(0, 40)


def test_the_report_agrees_with_the_series(replay):
    uses = list(wandering(2000))
    series = replay.series(trace(uses), "--set", "floor=600M")
    total = replay.json(trace(uses), "--set", "floor=600M")["total"]
    targets = series["target_mib"]
    before = [8192] + targets[:-1]

    assert series["used_mib"] == uses
    assert all(max(600, use + 128) <= target <= 8192 for use, target in zip(uses, targets))
    assert total["shortfalls"] == sum(use > size for use, size in zip(uses, before)) > 0
    assert total["resizes"] == sum(a != b for a, b in zip(before, targets))
    assert total["worst_shortfall_bytes"] == max(u - s for u, s in zip(uses, before)) * MIB
    assert total["saved_share"] == pytest.approx(1 - sum(before) / 2000 / 8192)
    assert f"Shortfalls    {total['shortfalls']} " in replay.text(trace(uses), "--set=floor=600M")


def test_targets_do_not_depend_on_later_rows(replay):
    uses = list(wandering(600))
    whole = replay.series(trace(uses))["target_mib"]
    assert replay.series(trace(uses[:300]))["target_mib"] == whole[:300]


def test_there_is_no_warm_up_and_no_host(replay):
    targets = replay.series(trace([500] * 5), "--set=warmup=1h", "--set=budget=1G")["target_mib"]
    assert 7000 < targets[0] < 8192


def test_the_margin_is_kept_unless_min_headroom_is_set(replay):
    steady = trace([3000] * 200)
    assert 3000 + 0.12 * 8192 <= replay.series(steady)["target_mib"][-1] < 4400
    assert replay.series(steady, "--set=min_headroom=128M")["target_mib"][-1] < 3300


def test_a_vm_section_applies_by_the_files_name(replay):
    replay.write("my.conf", "[vm in]\nfloor = 3G\n")
    assert set(replay.series(trace([500] * 9), "--config", "my.conf")["floor_mib"]) == {3072}


def test_a_changing_maximum_bounds_the_targets_and_is_named(replay):
    text = trace([900] * 50, 4096) + trace([900] * 50, 1536, 50) + trace([6000] * 50, 8192, 100)
    series = replay.series(text)
    assert all(use < target <= maximum for use, target, maximum
               in zip(series["used_mib"], series["target_mib"], series["max_mib"]))
    assert series["target_mib"][-1] < 8192
    assert "2 changes of the maximum, first at time 50" in replay.text(text)


def test_a_vm_that_settings_leave_alone_says_why(replay):
    assert "floor is at or above its ceiling" in replay.text(trace([100] * 3, 256))
    assert "reclaim is pressure" in replay.text(trace([100] * 3), "--set=reclaim=pressure")


def test_a_row_without_a_maximum_keeps_the_last(replay):
    text = trace([900]) + "1,900,\n"
    assert replay.series(text)["max_mib"] == [8192, 8192]
    assert "1 row without a maximum" in replay.text(text)


def test_use_above_the_maximum_is_a_shortfall(replay):
    report = replay.json(trace([900, 5000, 900], 4096))["traces"][0]
    assert report["shortfalls"] == 1
    assert "use above the maximum" in report["notes"][0]
    assert replay.series(trace([900, 5000], 4096))["target_mib"][1] == 4096


def test_odd_rows_are_named_and_each_gets_a_series_row(replay):
    text = HEADER + "0,,4096\n1,600,4096\n3,630,4096\n2,620,4096\n3,631,4096\n4,NaN,\n60,700,4096\n"
    series = replay.series(text)
    assert series["used_mib"] == [None, 600, 620, 630, 631, None, 700]
    assert series["target_mib"][0] == 4096
    assert series["target_mib"][5] == series["target_mib"][4]
    for note in ("1 gap in time, after time 4 (up to 56s)", "1 duplicate time, at time 3",
                 "1 row out of order", "2 rows with missing values"):
        assert note in replay.text(text)
    assert replay.series(text, "--keep-order")["time"] == [0, 1, 3, 2, 3, 4, 60]


def test_a_shuffled_trace_too_long_for_one_sort_is_put_in_order(replay):
    rows = trace(wandering(40000)).splitlines(keepends=True)[1:]
    random.Random(2).shuffle(rows)
    series = replay.series(HEADER + "".join(rows), "--set", "reclaim=never")
    assert series["used_mib"] == list(wandering(40000))


def test_a_recordings_files_make_one_trace_and_its_torn_end_is_left_out(replay):
    replay.write("r/a%2Fb.1000000.rec.csv", trace([700] * 3, start=1) + "4,700,81")
    replay.write("r/a%2Fb.999999.rec.csv", trace([600] * 4, start=100))
    replay.write("r/a%2Fb.1000001.rec.csv", "time,us")
    replay.write("r/db.000001.rec.csv", trace([800] * 2))
    files = sorted(f"r/{name}" for name in os.listdir(replay.directory / "r"))
    for arguments in (files, ["r"]):
        traces = json.loads(replay.call(*arguments, "--json").stdout)["traces"]
        assert [(each["name"], each["rows"]) for each in traces] == [("a/b", 7), ("db", 2)]
    rows = replay.call(*files[:3], "--series", "-").stdout.splitlines()[1:]
    assert [row.split(",")[1] for row in rows] == ["600"] * 4 + ["700"] * 3


def test_a_bad_file_among_several_fails_but_the_rest_are_reported(replay):
    names = [replay.write(name, trace([900] * 9)) for name in ("a.csv", "b.csv")]
    done = replay.call(names[0], "missing.csv", names[1], code=1)
    assert "missing.csv: cannot open it" in done.stderr
    assert "all 2 together" in done.stdout


def test_several_traces_write_into_a_directory(replay):
    names = [replay.write(name, trace([900] * 9)) for name in ("a/vm.csv", "b/vm.csv")]
    assert "directory" in replay.call(*names, "--series", "out", code=2).stderr
    (replay.directory / "out").mkdir()
    replay.call(*names, "--series", "out", "--plot", "out")
    assert sorted(os.listdir(replay.directory / "out")) == [
        "vm-2.series.csv", "vm-2.svg", "vm.series.csv", "vm.svg"]


@pytest.mark.parametrize("option", ["--series", "--plot"])
def test_an_input_is_never_overwritten(replay, option):
    (replay.directory / "link").symlink_to("in.csv")
    assert "will not overwrite" in replay.error(trace([900]), option, "link")
    assert (replay.directory / "in.csv").read_text() == trace([900])


def test_a_bad_trace_leaves_an_earlier_series_alone(replay):
    replay.write("out.csv", "earlier")
    replay.error(trace([900, "x"]), "--series", "out.csv")
    assert (replay.directory / "out.csv").read_text() == "earlier"


def test_a_failed_write_is_an_error(replay):
    assert "No space left" in replay.error(trace([900]), "--series", "/dev/full")


def test_peers_follow_their_rules_and_meet_aerostats_slack(replay):
    uses = list(wandering(3000))
    total = replay.json(trace(uses), "--compare", "--set", "floor=300M")["total"]
    hyper_v = total["peers"][0]
    assert hyper_v["shortfalls"] == sum(b > 1.2 * a for a, b in zip(uses, uses[1:]))
    assert hyper_v["at_equal_slack"]["slack_share"] == pytest.approx(total["slack_share"], rel=0.02)
    assert "kvm_balloond" in replay.text(trace(uses), "--compare")


def test_each_compared_model_scores_as_it_does_alone(replay):
    text = trace(wandering(300))
    models = replay.json(text, "--compare-models")["total"]["models"]
    assert len(models) == 11
    assert len({model["saved_bytes"] for model in models}) > 1
    for model in models:
        alone = replay.json(text, "--set", f"model={model['name']}")["total"]
        assert alone["saved_bytes"] == model["saved_bytes"]


def test_names_stay_text_and_the_plot_stays_small(replay):
    name = replay.write("<script>&\x1b[2J.csv", trace(wandering(20000)))
    assert "\x1b" not in replay.call(name, "--plot", "out.svg").stdout
    assert {"<script>&\\x1b[2J.csv", "use", "target", "floor"} <= set(replay.svg_texts("out.svg"))
    assert (replay.directory / "out.svg").stat().st_size < 150_000


def test_progress_shows_only_on_a_terminal(replay):
    assert replay.call("-", input=trace([900] * 9)).stderr == ""
    screen, terminal = pty.openpty()
    subprocess.run([*replay.words, "-"], input=trace([900] * 9).encode(), stderr=terminal,
                   stdout=subprocess.DEVNULL, check=True)
    assert os.read(screen, 100).startswith(b"\r\x1b[K[1/1] replaying")
    os.close(screen)
    os.close(terminal)


@pytest.mark.parametrize("arguments, message", [
    (["--max", "8192"], "such as 8G"),
    (["--unit", "pages"], "--unit takes"),
    (["--json", "--series", "-"], "standard output"),
    (["--nonsense"], "--nonsense"),
])
def test_wrong_usage(replay, arguments, message):
    assert message in replay.error(trace([900]), *arguments, code=2)
