"""`aerostat report` and `fits`, from the running daemon and from a file."""
import grp
import json
import sqlite3
import subprocess
import time
from html.parser import HTMLParser
from pathlib import Path

import pytest

from programs.daemon_process import Daemon
from programs.fake_qemu import FakeQemu
from programs.history_file import DAY_S, Past, change, write_history
from programs.operating import connect, request
from programs.scene import managing, roomy_host, wait_until_shrunk
from programs.test_control_socket import as_nobody, needs_root
from programs.waiting import wait_for

MIB = 1 << 20
GIB = 1 << 30
ODD_NAME = '</title><script>alert("é")</script>&amp;'


@pytest.fixture(scope="module")
def month(tmp_path_factory):
    return write_history(tmp_path_factory.mktemp("month") / "history.db", [
        Past("backup", "700 + 2000 * (hour = 2) + 1396 * (hour = 2 AND weekday = 0)", 8192),
        Past("leaky", "3096 - 50 * age"), Past(ODD_NAME, "500"), Past("twin", "600"),
        Past("twin", "700"), Past("\x1b[2J", "500")], days=30)


def run(aerostat, *arguments):
    return subprocess.run([aerostat, *arguments], capture_output=True, text=True)


def by_name(result):
    assert result.returncode == 0, result.stderr
    return {vm["name"]: vm for vm in json.loads(result.stdout)["vms"]}


def reported(daemon, name):
    return by_name(daemon.cli("report", "--json")).get(name, {})


@pytest.mark.parametrize("since", ["3h", "7d", "400d"])
def test_sizes_patterns_and_dates_do_not_depend_on_the_period(aerostat, month, since):
    vms = by_name(run(aerostat, "report", "--history", month, "--json", "--since", since))
    backup, leaky = vms["backup"]["forecast"], vms["leaky"]["forecast"]
    assert 4096 / 0.88 <= backup["recommended_bytes"] / MIB <= 4864
    assert (backup["busiest_hour_utc"], backup["busiest_weekday"]) == (2, "Sunday")
    assert (backup["reaches_ceiling_s"], backup["provisional"]) == (None, False)
    assert (leaky["reaches_ceiling_s"] - time.time()) / DAY_S == pytest.approx(20, abs=1.5)
    assert vms["leaky"]["mean_saved_bytes"] == 1000 * MIB


def test_the_text_names_what_matters(aerostat, month):
    text = run(aerostat, "report", "--history", month).stdout
    for words in ["5.9G of host memory", "leaky: reaches 4.0G about", "backup: has 8.0G, recomm",
                  "twin (qmp:/4)", r"\x1b[2J"]:
        assert words in text
    assert "imagined" not in text.lower()


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.texts, self.links = [], [], []
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]

    def handle_data(self, data):
        self.texts.append(data)


def test_the_page_stands_alone_and_names_stay_text(aerostat, month):
    markup = run(aerostat, "report", "--history", month, "--html", "-").stdout
    page = Page(markup)
    assert ODD_NAME in page.texts and "script" not in page.tags
    assert page.tags.count("svg") == 2 + 6
    assert all(f"id={link[1:]}>" in markup for link in page.links)


def test_bad_input_is_refused_with_its_cause(aerostat, month, tmp_path):
    (tmp_path / "notes").write_text("words " * 100)
    for arguments, code, cause in [
            (["report", "--since", "soon"], 2, "expected a time"),
            (["report", "--since", "401d"], 2, "must be from"),
            (["report", "--history", tmp_path / "none"], 1, "No such file"),
            (["report", "--history", tmp_path / "notes"], 1, "not a database"),
            (["report", "--history", month, "--html", month], 1, "will not overwrite"),
            (["report", "--socket", tmp_path / "none"], 3, "not running"),
            (["fits"], 2, "give one size"), (["fits", "4"], 2, "did you mean 4G"),
            (["fits", "0G"], 2, "must be from"),
            (["fits", "4G", "--socket", tmp_path / "none"], 3, "not running")]:
        result = run(aerostat, *arguments)
        assert (result.returncode, result.stdout) == (code, "") and cause in result.stderr


@pytest.mark.parametrize("value", ["'text'", "-5", "1e300", "1e20", "1e-300", "NULL"])
def test_absurd_figures_do_no_harm(aerostat, tmp_path, value):
    path = write_history(tmp_path / "history.db", [Past("web", "500")], days=3)
    columns = ["need_peak_mib", "need_s", "working_peak_mib", "saved_s", "size_peak_mib"]
    change(path, f"UPDATE vm SET configured_mib = {value}", *(
        f"UPDATE period SET {column} = {value} WHERE start_s / span_s % 5 = {index}"
        for index, column in enumerate(columns)))
    for form in [], ["--html", "-"]:
        result = run(aerostat, "report", "--history", path, *form)
        assert (result.returncode, result.stderr) == (0, "") and "nan" not in result.stdout.split()


def test_history_outlasts_a_kill_and_a_stop(aerostat, aerostatd, tmp_path):
    with FakeQemu(tmp_path / "web.qmp", name="web", need_mib=700) as vm, \
            managing(aerostatd, tmp_path) as daemon:
        wait_for(lambda: reported(daemon, "web").get("peak_need_bytes") == 700 * MIB, "its need")
        vm.set(need_mib=300)
        wait_until_shrunk(vm)
        daemon.kill()
        daemon.start()
        web = reported(daemon, "web")
        assert (web["peak_need_bytes"], web["forecast"], web["imagined_saving"]) == \
            (700 * MIB, None, None)
        vm.set(need_mib=800)
        wait_for(lambda: daemon.vm("web").get("need_bytes") == 800 * MIB, "the new need")
        assert daemon.cli("fits", "1M").stdout
        assert daemon.stop() == 0
        stopped = by_name(run(aerostat, "report", "--json", "--config", daemon.config_path))
        assert stopped["web"]["peak_need_bytes"] == 800 * MIB


def test_the_daemon_carries_on_a_version_1_file(aerostatd, tmp_path):
    past = Past("old name", "1500", key=f"qmp:{tmp_path}/web.qmp")
    write_history(tmp_path / "state/history.db", [past], days=3)
    with FakeQemu(tmp_path / "web.qmp", name="web"), \
            managing(aerostatd, tmp_path, state_dir=tmp_path / "state") as daemon:
        web = wait_for(lambda: reported(daemon, "web"), "its new name")
        assert (web["peak_need_bytes"], web["configured_bytes"]) == (1500 * MIB, 2 * GIB)
        assert web["forecast"]["provisional"] and web["covered_s"] > 3 * DAY_S


def test_a_dry_run_is_marked_as_imagined(aerostatd, tmp_path):
    with FakeQemu(tmp_path / "kept.qmp", name="kept"), \
            managing(aerostatd, tmp_path, dry_run="yes", reclaim="pressure") as daemon:
        kept = wait_for(lambda: reported(daemon, "kept"), "the VM")
        assert (kept["imagined_saving"]["high_bytes"], kept["mean_saved_bytes"]) == (0, None)
        text = daemon.cli("report").stdout
        assert "imagined, over a dry run" in text and "Saved" not in text


def test_a_dry_run_gives_a_range_for_a_guest_that_it_would_shrink(aerostatd, tmp_path):
    with FakeQemu(tmp_path / "web.qmp", name="web", cache_mib=1500,
                  free_page_reporting=True) as vm, \
            managing(aerostatd, tmp_path, dry_run="yes") as daemon:
        def saving():
            return reported(daemon, "web").get("imagined_saving") or {}

        wait_for(lambda: saving().get("high_bytes"), "a high end", 90, every_s=1)
        assert saving()["low_bytes"] == 0 and not vm.get("targets_mib")


def test_losing_the_history_never_stops_the_daemon(aerostatd, tmp_path):
    with FakeQemu(tmp_path / "web.qmp", name="web") as vm, managing(aerostatd, tmp_path) as daemon:
        path = Path(daemon.settings["state_dir"]) / "history.db"
        wait_for(lambda: reported(daemon, "web"), "the VM")
        path.write_bytes(b"x" * 8192)
        wait_for(lambda: reported(daemon, "web"), "a new history")
        daemon.wait_for_log("moved to history.db.damaged")
        path.unlink()
        path.mkdir()
        wait_for(lambda: daemon.cli("report").returncode == 1 and daemon.status()["troubles"],
                 "a trouble")
        wait_until_shrunk(vm)
        path.rmdir()
        wait_for(lambda: reported(daemon, "web") and not daemon.status()["troubles"], "recovery")


def test_a_locked_history_delays_no_other_request(aerostatd, tmp_path):
    path = write_history(tmp_path / "history.db", [Past("web", "500")], days=1)
    with Daemon(aerostatd, state_dir=tmp_path) as daemon, connect(daemon) as patient:
        lock = sqlite3.connect(path)
        lock.execute("BEGIN EXCLUSIVE")
        with connect(daemon) as impatient:
            for client in impatient, patient:
                client.sendall(b'{"command": "report", "since_s": 86400}\n')
        assert request(daemon, b'{"command": "names"}\n')["vms"] == []
        lock.close()
        assert json.load(patient.makefile())["vms"][0]["name"] == "web"


def test_history_can_be_off(aerostatd, tmp_path):
    with Daemon(aerostatd, history_limit="off", environment=roomy_host(tmp_path)) as daemon:
        assert "history_limit is off" in daemon.cli("report").stderr
        assert daemon.cli("fits", "4G").returncode == 0
        assert daemon.stop() == 0
        assert not (Path(daemon.settings["state_dir"]) / "history.db").exists()


def test_fits_counts_a_new_vm_in_full_and_a_known_one_at_its_peak(aerostatd, tmp_path):
    write_history(tmp_path / "state/history.db",
                  [Past("old", "700", key=f"qmp:{tmp_path}/old.qmp")], days=3)
    with FakeQemu(tmp_path / "old.qmp", name="old", max_mib=8192), \
            managing(aerostatd, tmp_path, state_dir=tmp_path / "state", budget="12G",
                     environment=roomy_host(tmp_path)) as daemon:
        daemon.wait_for_state("old", "managed")
        result = daemon.cli("fits", "4G")
        assert result.returncode == 0 and result.stdout.startswith("2 more VMs of 4.0G fit.")
        with FakeQemu(tmp_path / "new.qmp", name="new", max_mib=8192):
            daemon.wait_for_state("new", "managed")
            result = daemon.cli("fits", "4G", "--json")
            answer = json.loads(result.stdout)
            assert (result.returncode, answer["fits"], answer["limit"]) == (1, 0, "budget")
            assert (answer["vms"], answer["forecast_vms"]) == (2, 1)


@needs_root
def test_the_group_may_ask(aerostatd, tmp_path):
    group = grp.getgrnam("users").gr_gid
    with Daemon(aerostatd, control_group="users", environment=roomy_host(tmp_path)) as daemon:
        assert "Nothing was recorded" in as_nobody(daemon, "report", group=group).stdout
        assert as_nobody(daemon, "fits", "4G", group=group).returncode == 0
        assert "permission denied" in as_nobody(daemon, "report").stderr
