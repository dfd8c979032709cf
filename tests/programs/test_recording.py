"""Record with the daemon in a dry run, then replay the directory."""
import json

import pytest

from programs.daemon_process import Daemon
from programs.fake_qemu import FakeQemu
from programs.table_programs import Command
from programs.waiting import wait_for


def test_a_dry_runs_recording_replays_as_it_is(aerostat, aerostatd, tmp_path):
    directory = tmp_path / "record"

    def recorded_rows():
        return sum(path.read_text().count("\n") - 1 for path in directory.glob("*"))

    with FakeQemu(tmp_path / "a.qmp", name="../web 1", need_mib=700) as vm:
        with Daemon(aerostatd, qmp=f"{tmp_path}/*.qmp", dry_run="yes", interval="100ms",
                    record_dir=directory):
            wait_for(lambda: recorded_rows() >= 5, "five recorded rows")
        assert vm.get("targets_mib") == []

    report = Command(aerostat, "replay", tmp_path).call(*directory.glob("*"), "--json").stdout
    trace, = json.loads(report)["traces"]
    assert (trace["name"], trace["rows"]) == ("../web 1", recorded_rows())
    assert trace["maximum_bytes"] == 2048 << 20
    assert trace["used_bytes"] == pytest.approx(700 << 20, rel=0.2)


def needs_mib(directory):
    """The set of needs in each file."""
    return {path.name: {int(row.split(",")[1]) for row in path.read_text().splitlines()[1:]}
            for path in directory.glob("*")}


def test_two_vms_of_one_name_keep_their_own_recordings(aerostatd, tmp_path):
    directory = tmp_path / "record"
    with Daemon(aerostatd, qmp=f"{tmp_path}/*.qmp", dry_run="yes", interval="100ms",
                record_dir=directory) as daemon, \
            FakeQemu(tmp_path / "a.qmp", name="web", need_mib=300) as first:
        wait_for(lambda: needs_mib(directory), "the first VM's rows")
        with FakeQemu(tmp_path / "b.qmp", name="web", need_mib=700) as second:
            wait_for(lambda: any(700 in needs for needs in needs_mib(directory).values()), "rows")
            first.close()
            daemon.restart()
            second.set(need_mib=800)
            wait_for(lambda: any(800 in needs for needs in needs_mib(directory).values()), "more")
    recordings = needs_mib(directory)
    assert recordings.pop("web.000001.rec.csv") == {300}
    assert list(recordings.values()) == [{700, 800}]


def test_a_row_has_the_peak_of_its_tick(aerostatd, tmp_path):
    directory = tmp_path / "record"
    with FakeQemu(tmp_path / "web.qmp", start_mib=1200, deflate_on_oom=False, busy=0.2) as vm, \
            Daemon(aerostatd, qmp=f"{tmp_path}/*.qmp", interval="5s", budget="1200M",
                   record_dir=directory) as daemon:
        for need_mib in (300, 1000, 400):
            vm.set(need_mib=need_mib)
            wait_for(lambda: daemon.vm("web").get("need_bytes") == need_mib << 20, "a sample", 60)
        wait_for(lambda: 1000 in needs_mib(directory).get("web.000001.rec.csv", ()), "the peak", 15)
