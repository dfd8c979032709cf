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
