"""status, top, explain, pause, resume and release, against a daemon with scripted guests."""
import contextlib
import json
import os
import re
import signal
import subprocess

import pytest

from programs.daemon_process import Daemon
from programs.fake_qemu import FakeQemu
from programs.operating import Terminal
from programs.waiting import holds_for, wait_for

MIB = 1 << 20
COMMANDS = ["status", "top", "explain", "pause", "resume", "release", "doctor"]
QUICK = {"warmup": "0s", "interval": "100ms"}
COLOUR = re.compile(r"\x1b\[(?:\d+;)*3[1-3]m")


@pytest.fixture(scope="module")
def host(aerostatd, tmp_path_factory):
    """Tests only look at this one."""
    folder = tmp_path_factory.mktemp("cli")
    with FakeQemu(folder / "a.qmp", name="web10", need_mib=300) as web, \
            FakeQemu(folder / "b.qmp", name="web9", max_mib=1024, balloon=False), \
            Daemon(aerostatd, qmp=f"{folder}/*.qmp", budget="64G", **QUICK,
                   sections="[vm web10]\nfloor = 1900M") as daemon:
        daemon.wait_for_state("web9", "left-alone")
        wait_for(lambda: web.size_mib() < 1990, "a shrink")
        wait_for(lambda: daemon.vm("web10")["size_bytes"] < 1990 * MIB, "the daemon to see it")
        yield daemon


@contextlib.contextmanager
def shrinking_guest(aerostatd, folder):
    with FakeQemu(folder / "web.qmp") as vm, \
            Daemon(aerostatd, qmp=f"{folder}/*.qmp", budget="64G", **QUICK) as daemon:
        wait_for(lambda: vm.size_mib() < 1900, "a shrink")
        yield vm, daemon


def run(aerostat, *words, **environment):
    inherited = {name: value for name, value in os.environ.items() if name != "AEROSTAT_SOCKET"}
    return subprocess.run([aerostat, *words], capture_output=True, text=True, timeout=60,
                          env=inherited | environment)


def on_terminal(daemon, *words, prefix=()):
    return Terminal(*prefix, daemon.program.with_name("aerostat"), *words, "--socket",
                    daemon.settings["control_socket"])


@pytest.mark.parametrize("command", COMMANDS)
def test_help_and_wrong_usage(aerostat, tmp_path, command):
    shown = run(aerostat, command, "--help")
    assert shown.returncode == 0 and "--json" in shown.stdout
    assert max(map(len, shown.stdout.splitlines())) <= 80
    for words in (["--nonsense"], ["one", "two"]):
        refused = run(aerostat, command, "--socket", tmp_path / "none", *words)
        assert (refused.returncode, refused.stdout) == (2, "")
        assert "--help" in refused.stderr


@pytest.mark.parametrize("words", [["status"], ["top"], ["explain", "web"], ["pause"], ["resume"],
                                   ["release", "--json"]])
def test_no_daemon_is_exit_code_3(aerostat, tmp_path, words):
    result = run(aerostat, *words, "--socket", tmp_path / "none")
    assert (result.returncode, result.stdout) == (3, "")
    assert f"not running at {tmp_path}/none" in result.stderr


def test_the_socket_is_found_in_order(aerostat, host, tmp_path):
    good, bad = str(host.settings["control_socket"]), str(tmp_path / "none")
    config = ["--config", host.config_path]
    assert run(aerostat, "status", *config).returncode == 0
    assert run(aerostat, "status", *config, f"--set=control_socket={bad}").returncode == 3
    assert run(aerostat, "status", *config, AEROSTAT_SOCKET=bad).returncode == 3
    assert run(aerostat, "status", "--socket", good, AEROSTAT_SOCKET=bad).returncode == 0


def test_status_shows_each_vm_and_why_it_is_left_alone(host):
    text = host.cli("status").stdout
    assert re.search(r"^Budget .* of 64.0G$", text, re.M)
    assert re.search(r"^web9 .* left-alone\n +\S.*balloon.*\nweb10 ", text, re.M)
    assert re.search(r"^web10 +1.9G +1.9G +300M +1.9G +2.0G +\S+ +managed$", text, re.M)
    assert "\x1b" not in text


def test_status_json_has_the_figures_and_the_facts(host):
    status = host.status()
    alone, web = status["vms"]
    assert (web["need_bytes"], web["floor_bytes"]) == (300 * MIB, 1900 * MIB)
    assert web["facts"]["cpu_clock_readable"] and web["facts"]["deflate_on_oom"]
    assert alone["need_bytes"] is None and alone["facts"]["obstacle"] == "no-balloon"
    assert status["totals"]["configured_bytes"] == 3072 * MIB
    assert status["daemon"]["pid"] == host.process.pid


def test_memory_that_was_never_resident_is_no_saving(host):
    totals = host.status()["totals"]
    assert totals["ballooned_bytes"] > 48 * MIB and totals["saved_bytes"] < 8 * MIB


def test_explain_gives_the_rule_and_each_setting_s_line(host):
    text = host.cli("explain", "web10").stdout
    line = host.config_path.read_text().splitlines().index("floor = 1900M") + 1
    assert re.search(rf"floor = 1900M +{host.config_path}:{line}$", text, re.M)
    assert "shares" not in text and "libvirt" not in text
    assert re.match(r"web10 has 1.9G of 2.0G, and was last sized by its floor\.\n", text)
    for adviser in ("lifecycle", "demand", "burst", "cache", "distress", "margin", "clock"):
        assert re.search(rf"^  {adviser} +(-|[\d.]+[MG])  \w", text, re.M)
    assert text.count(" won: ") == 1
    for part in ("Window", "barrier", "learned", "hot cache", "burst reserve"):
        assert part in text
    facts = json.loads(host.cli("explain", "web10", "--json").stdout)
    winner, = [adviser for adviser in facts["advisers"] if adviser["won"]]
    assert winner["size_bytes"] == max(each["size_bytes"] or 0 for each in facts["advisers"])
    assert {"key": "shares", "value": "1000", "origin": "default",
            "is_default": True} in facts["settings"]
    assert facts["window_bytes"][-1] == 300 * MIB
    assert facts["fit"]["forecast_bytes"] > facts["fit"]["unbarred_bytes"]


@pytest.mark.parametrize("command", ["explain", "pause", "release"])
@pytest.mark.parametrize("name", ["web", ""])
def test_an_unknown_vm_is_refused(host, command, name):
    result = host.cli(command, "--json", name)
    assert (result.returncode, result.stdout) == (1, "")
    assert "no such VM" in result.stderr
    assert host.status()["daemon"]["hold"] == "none"


def test_pause_stops_shrinking_but_not_growth(aerostatd, tmp_path):
    with shrinking_guest(aerostatd, tmp_path) as (vm, daemon):
        wait_for(lambda: vm.size_mib() < 1400, "more shrinking")
        assert "web: paused" in daemon.cli("pause", "web").stdout
        paused_mib = daemon.vm("web")["target_bytes"] / MIB
        assert holds_for(lambda: vm.size_mib() > paused_mib - 1, 0.6)
        vm.set(need_mib=paused_mib - 50)
        wait_for(lambda: vm.size_mib() > paused_mib + 50, "growth")
        assert daemon.vm("web")["hold"] == "paused"


def test_release_lasts_until_resume(aerostatd, tmp_path):
    with shrinking_guest(aerostatd, tmp_path) as (vm, daemon):
        reply = json.loads(daemon.cli("release", "--json").stdout)
        assert (reply["hold"], reply["vm"], reply["vms"]) == ("released", None, 1)
        wait_for(lambda: vm.size_mib() == 2048, "the configured size")
        assert holds_for(lambda: vm.size_mib() == 2048, 0.6)
        assert re.search(r"^Hold .*released", daemon.cli("status").stdout, re.M)
        assert daemon.cli("resume").returncode == 0
        wait_for(lambda: vm.size_mib() < 2000, "shrinking again")


@pytest.mark.parametrize("command, last_words", [("status", "exit code 0"), ("top", "q quit")])
def test_no_color(host, command, last_words):
    for prefix, coloured in ([], True), (["env", "NO_COLOR=1"], False):
        with on_terminal(host, command, prefix=prefix) as terminal:
            terminal.wait_for(last_words)
            assert bool(COLOUR.search(terminal.screen(with_colours=True))) == coloured


def test_top_fits_sorts_and_survives_resizing(host):
    with on_terminal(host, "top") as terminal:
        screen = terminal.wait_for("q quit")
        assert re.search(r"^web9 .*\nweb10 .* managed +▂+$", screen, re.M)
        terminal.press("s")
        assert re.search(r"^web10 .*\nweb9 ", terminal.wait_for("by size"), re.M)
        for size in (1, 1), (20, 5), (200, 3), (120, 40):
            terminal.resize(*size)
            terminal.press("End")
        wait_for(lambda: "2 of 2" in terminal.screen().splitlines()[39], "the new last row")
        terminal.press("q")
        terminal.wait_for("exit code 0")


def test_top_survives_a_frozen_and_a_restarted_daemon(aerostatd, tmp_path):
    with Daemon(aerostatd, qmp=f"{tmp_path}/*.qmp") as daemon, \
            on_terminal(daemon, "top", "--interval=0.1") as terminal:
        terminal.wait_for("No VMs")
        daemon.process.send_signal(signal.SIGSTOP)
        terminal.wait_for("No contact")
        daemon.kill()
        terminal.wait_for("not running")
        with FakeQemu(tmp_path / "newcomer.qmp"):
            daemon.start()
            assert "No contact" not in terminal.wait_for("newcomer:")


def test_top_without_a_terminal(aerostat, host):
    refused = host.cli("top")
    assert refused.returncode == 2 and "aerostat status" in refused.stderr
    assert host.cli("top", "--json", "--interval=nan").returncode == 2
    with subprocess.Popen([aerostat, "top", "--json", "--interval=0.1", "--config",
                           host.config_path], stdout=subprocess.PIPE) as top:
        first, second = (json.loads(top.stdout.readline()) for _ in range(2))
    assert second["daemon"]["uptime_s"] > first["daemon"]["uptime_s"]
