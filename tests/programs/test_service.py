"""aerostatd as an operator runs it: options, reload, stop, dry run, logs and systemd's protocol."""
import contextlib
import socket
import subprocess

import pytest

from programs.daemon_process import Daemon
from programs.fake_qemu import FakeQemu
from programs.operating import scrape
from programs.scene import managing, wait_until_shrunk
from programs.waiting import holds_for, wait_for


def run(program, *arguments):
    return subprocess.run([program, *arguments], capture_output=True, text=True, timeout=60)


def test_check_prints_the_settings_and_touches_nothing(aerostatd, tmp_path):
    result = run(aerostatd, "--config", "/dev/null", "--check", "--set=floor=1.5G",
                 "--set", f"state_dir={tmp_path}/state")
    assert result.returncode == 0 and "1.5G" in result.stdout
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("argument, cause", [
    ("--set=flor=1G", "floor"), ("--set=floor=600", "600M"), ("--frobnicate", "--frobnicate"),
    ("stray", "stray"), ("--for-good", "--give-back")])
def test_bad_options_name_their_cause(aerostatd, argument, cause):
    result = run(aerostatd, "--config", "/dev/null", "--check", argument)
    assert result.returncode != 0 and cause in result.stderr


def test_a_bad_file_stops_start_up(aerostatd, tmp_path):
    path = tmp_path / "bad.conf"
    path.write_text("[daemon]\nlibvirt = off\nproxmox = off\n[defaults]\nfloor = much\n")
    result = run(aerostatd, "--config", path)
    assert result.returncode == 1 and f"{path}:5" in result.stderr


def test_a_shrink_is_few_entries_then_silence_then_memory_back(aerostatd, tmp_path):
    with FakeQemu(tmp_path / "web.qmp") as vm, managing(aerostatd, tmp_path) as daemon:
        wait_until_shrunk(vm)
        daemon.wait_for_log("web: 2.0G -> ")
        wait_for(lambda: (log := daemon.log()) and holds_for(lambda: daemon.log() == log, 3),
                 "a quiet log", 60)
        assert daemon.log().count(" -> ") < len(vm.get("targets_mib")) / 4
        assert daemon.stop() == 0
        wait_for(lambda: vm.size_mib() == 2048, "its memory back")
        assert min(vm.get("targets_mib")) >= 600


@pytest.mark.parametrize("deflate_on_oom, wrapper", [
    (True, []), (False, []), pytest.param(False, ["prlimit", "--sigpending=0"], id="no-timers")])
def test_an_idle_guest_is_left_in_peace_but_its_burst_is_seen(aerostatd, tmp_path, deflate_on_oom,
                                                              wrapper):
    with FakeQemu(tmp_path / "web.qmp", deflate_on_oom=deflate_on_oom) as vm, \
            managing(aerostatd, tmp_path, wrapper=wrapper):
        wait_until_shrunk(vm)

        def calls():
            return sum(vm.get("command_counts").values())
        wait_for(lambda: (count := calls()) and holds_for(lambda: calls() == count, 2, every_s=1),
                 "a pause in the calls", 60)
        vm.set(need_mib=1400, need_mib_per_s=300)
        wait_for(lambda: vm.size_mib() >= 1400 + 128, "growth")
        assert vm.get("oom_kills") == 0


def test_a_dry_run_logs_but_never_moves_a_balloon(aerostatd, tmp_path):
    with FakeQemu(tmp_path / "web.qmp") as vm:
        vm.resize(1800)
        with managing(aerostatd, tmp_path, arguments=["--dry-run"]) as daemon:
            daemon.wait_for_log("[dry run]", 60)
            vm.reset()
            daemon.cli("release")
            assert daemon.stop() == 0 and daemon.give_back() == 0
        assert vm.get("targets_mib") == [1800]


def test_reload_applies_a_good_file_and_survives_a_bad_one(aerostatd, tmp_path):
    with FakeQemu(tmp_path / "web.qmp") as vm, managing(aerostatd, tmp_path) as daemon:
        wait_until_shrunk(vm)
        daemon.reload(floor="1200M")
        wait_for(lambda: vm.size_mib() >= 1200, "the new floor")
        daemon.reload(floor="1600")
        daemon.wait_for_log("old configuration stays")
        assert daemon.vm("web")["floor_bytes"] == 1200 << 20


def test_a_reload_whose_port_is_taken_changes_nothing(aerostatd, tmp_path):
    with FakeQemu(tmp_path / "web.qmp"), managing(aerostatd, tmp_path) as daemon, \
            socket.create_server(("127.0.0.1", 0)) as taken:
        daemon.wait_for_state("web", "managed")
        daemon.reload(floor="1G", metrics_listen=f"127.0.0.1:{taken.getsockname()[1]}")
        daemon.wait_for_log("old configuration stays")
        assert daemon.vm("web")["floor_bytes"] == 600 << 20


@pytest.mark.parametrize("change", [{"qmp": None}, {"dry_run": "yes"}, {"reclaim": "never"}])
def test_a_reload_that_drops_a_guest_gives_its_memory_back(aerostatd, tmp_path, change):
    with FakeQemu(tmp_path / "web.qmp") as vm, managing(aerostatd, tmp_path) as daemon:
        wait_until_shrunk(vm)
        daemon.reload(**change)
        wait_for(lambda: vm.size_mib() == 2048, "its memory back")
        assert holds_for(lambda: vm.size_mib() == 2048, 1)


def test_a_pause_covers_a_vm_that_is_shut_down(aerostatd, tmp_path):
    with managing(aerostatd, tmp_path) as daemon:
        for command, state in [("pause", "managed"), ("resume", "paused"), ("status", "managed")]:
            with FakeQemu(tmp_path / "web.qmp"):
                daemon.wait_for_state("web", state)
            wait_for(lambda: not daemon.vm("web"), "the VM to go")
            assert daemon.cli(command).returncode == 0


def test_a_metrics_address_and_a_record_dir_that_come_late_are_taken(aerostatd, tmp_path):
    (tmp_path / "mount").touch()
    with socket.create_server(("127.0.0.1", 0)) as taken, \
            Daemon(aerostatd, metrics_listen=f"127.0.0.1:{taken.getsockname()[1]}",
                   record_dir=tmp_path / "mount/record", interval="100ms") as daemon:
        wait_for(lambda: [trouble["subject"] for trouble in daemon.status()["troubles"]]
                 == ["metrics_listen", "record_dir"], "both troubles")
        taken.close()
        (tmp_path / "mount").unlink()
        wait_for(lambda: not daemon.status()["troubles"], "their end")
        assert "aerostat_troubles 0" in scrape(daemon) and (tmp_path / "mount/record").is_dir()


def test_a_second_daemon_is_refused(aerostatd):
    with Daemon(aerostatd) as daemon:
        result = run(aerostatd, "--config", daemon.config_path)
        assert result.returncode == 1 and "already running" in result.stderr


def test_only_ticks_feed_the_watchdog(aerostatd, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        systemd.settimeout(30)
        with Daemon(aerostatd, interval="2s",
                    environment={"NOTIFY_SOCKET": tmp_path / "notify"}) as daemon:
            notices = []
            while b"WATCHDOG=1" not in notices:
                notices.append(systemd.recv(4096))
            assert b"READY=1" in notices and any(n.startswith(b"STATUS=") for n in notices)
            ticks = daemon.status()["daemon"]["ticks"]
            assert ticks >= 1
            daemon.reload(interval="60s")
            daemon.wait_for_log("Reloaded")
            ticks = daemon.status()["daemon"]["ticks"]
            assert daemon.stop() == 0
        systemd.setblocking(False)
        with contextlib.suppress(BlockingIOError):
            while True:
                notices.append(systemd.recv(4096))
        assert b"STOPPING=1" in notices
        assert notices.count(b"WATCHDOG=1") == ticks
