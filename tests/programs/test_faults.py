"""Nothing that a guest, a hypervisor or the host does may harm a guest. The QEMUs are scripted."""
import os
import random
import resource
import signal
import socket
import time

import pytest

from programs.fake_qemu import FakeQemu
from programs.scene import managing, wait_until_shrunk
from programs.waiting import holds_for, wait_for

ABSURD = 2**63 - 1
FAULTS = {
    "frozen": lambda vm: vm.freeze(),
    "late": lambda vm: vm.set(reply_delay_s=3, busy=0.2),
    "split": lambda vm: vm.set(split_replies=True, busy=0.2),
    "mute": lambda vm: vm.set(raw_replies={"qom-get": ""}, busy=0.2),
    "garbage": lambda vm: vm.set(raw_replies={"query-balloon": "\xff{]\0\r\n"}, busy=0.2),
    "oversized": lambda vm: vm.set(raw_replies={"qom-get": "[" * 20_000_000}, busy=0.2),
    "flood": lambda vm: vm.emit("BALLOON_CHANGE", {"actual": 1}, count=50_000),
    "resets": lambda vm: vm.emit("RESET", count=5_000),
    "absurd": lambda vm: vm.set(statistics={"stat-available-memory": ABSURD,
                                            "stat-swap-in": ABSURD}, busy=0.2),
    "greedy": lambda vm: vm.set(statistics={"stat-available-memory": 0}, busy=0.2),
}


def assert_still_cared_for(vm, need_mib=1200):
    vm.set(need_mib=need_mib, need_mib_per_s=300)
    wait_for(lambda: vm.size_mib() >= need_mib + 128, "growth", 30)
    assert vm.get("oom_kills") == 0


@pytest.fixture
def good(tmp_path):
    with FakeQemu(tmp_path / "good.qmp", deflate_on_oom=False) as vm:
        yield vm


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_neighbour_harms_nobody(aerostatd, tmp_path, good, fault):
    with FakeQemu(tmp_path / "bad.qmp") as bad, \
            managing(aerostatd, tmp_path, budget="3584M") as daemon:
        wait_until_shrunk(good)
        wait_until_shrunk(bad)
        FAULTS[fault](bad)
        assert_still_cared_for(good)
        assert daemon.log().count("\n") < 60
        bad.close()


def test_a_frozen_qemu_is_named_and_its_guest_is_not_blamed(aerostatd, tmp_path, good):
    with managing(aerostatd, tmp_path) as daemon:
        wait_for(lambda: good.get("targets_mib"), "a first shrink")
        good.freeze()
        wait_for(lambda: daemon.vm("good")["state"] != "managed", "the daemon to notice", 60)
        daemon.wait_for_log("good: unreachable: its QEMU does not answer", 10)
        assert "distress" not in daemon.log() and "raise its floor" not in daemon.log()
        good.thaw()
        wait_for(lambda: daemon.vm("good")["state"] != "unreachable", "contact")
        assert_still_cared_for(good)


def test_a_log_that_nobody_reads_delays_no_guest(aerostatd, tmp_path, good):
    os.mkfifo(tmp_path / "stderr")
    with open(os.open(tmp_path / "stderr", os.O_RDWR | os.O_NONBLOCK), "r+b", 0) as pipe, \
            managing(aerostatd, tmp_path,
                     wrapper=["sh", "-c", 'exec "$@" 2> "$0"', tmp_path / "stderr"]) as daemon:
        wait_until_shrunk(good)
        while pipe.write(b"."):
            pass
        daemon.reload()
        assert_still_cared_for(good)
        wait_for(lambda: b"Reloaded" in (pipe.read(1 << 20) or b""), "the entry that waited")


def test_a_stalled_recording_disk_costs_rows_and_delays_no_guest(aerostatd, build, tmp_path, good):
    stall = tmp_path / "stall"
    environment = {"LD_PRELOAD": build / "tests/programs/libstalled_disk.so", "STALL_WHILE": stall,
                   "ASAN_OPTIONS": "verify_asan_link_order=0"}
    with managing(aerostatd, tmp_path, record_dir=tmp_path / "record", interval="20ms",
                  environment=environment) as daemon:
        wait_until_shrunk(good)
        stall.touch()
        assert_still_cared_for(good)
        daemon.wait_for_log("record_dir: its disk is too slow", 60)
        assert daemon.status()["daemon"]["dropped_recording_rows"] > 0
        stall.unlink()
        daemon.wait_for_log("record_dir: the problem is over")


def test_a_hung_libvirtd_delays_neither_guests_nor_the_exit(aerostatd, tmp_path, good):
    with socket.socket(socket.AF_UNIX) as hung:
        hung.bind(str(tmp_path / "libvirt-sock"))
        hung.listen()
        uri = f"qemu+unix:///session?socket={tmp_path}/libvirt-sock"
        with managing(aerostatd, tmp_path, libvirt=uri):
            wait_until_shrunk(good)
            assert_still_cared_for(good)


def test_memory_comes_back_after_a_kill_at_any_moment(aerostatd, tmp_path, good):
    moments = random.Random(7)
    with managing(aerostatd, tmp_path, warmup="200ms") as daemon:
        for _ in range(6):
            time.sleep(moments.uniform(0, 1.2))
            daemon.kill()
            assert daemon.give_back() == 0
            wait_for(lambda: good.size_mib() == 2048, "its memory back")
            daemon.start()
        assert "set aside" not in daemon.log()


def test_memory_comes_back_though_the_configuration_is_broken(aerostatd, tmp_path, good):
    with managing(aerostatd, tmp_path, environment={"RUNTIME_DIRECTORY": tmp_path}) as daemon:
        wait_until_shrunk(good)
        daemon.configure(floor="much")
        daemon.kill()
        assert daemon.give_back() == 0
        wait_for(lambda: good.size_mib() == 2048, "its memory back")


@pytest.mark.parametrize("fault", ["full", "unwritable"])
def test_it_works_without_its_state_directory(aerostatd, tmp_path, good, fault):
    (tmp_path / "file").touch()
    settings = {"state_dir": tmp_path / "file/state"} if fault == "unwritable" else {}
    with managing(aerostatd, tmp_path, **settings) as daemon:
        if fault == "full":  # The log is a file too, and stops growing.
            resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (16, 16))
            daemon.cli("resume")
        wait_for(lambda: "state_dir" in str(daemon.status()["troubles"]), "the trouble to show")
        wait_until_shrunk(good)
        assert_still_cared_for(good)
    wait_for(lambda: good.size_mib() == 2048, "its memory back")


def test_it_works_without_descriptors_and_recovers(aerostatd, tmp_path, good):
    with managing(aerostatd, tmp_path) as daemon:
        wait_until_shrunk(good)
        pid = daemon.process.pid
        limits = resource.prlimit(pid, resource.RLIMIT_NOFILE)
        resource.prlimit(pid, resource.RLIMIT_NOFILE, (3, limits[1]))
        with FakeQemu(tmp_path / "new.qmp") as new:
            assert_still_cared_for(good)
            resource.prlimit(pid, resource.RLIMIT_NOFILE, limits)
            wait_until_shrunk(new)


@pytest.mark.parametrize("jump_s", [-86400, 86400])
def test_a_jump_of_the_wall_clock_changes_nothing(aerostatd, tmp_path, good, jump_s):
    """It is QEMU's stamps that jump here, which is all that the daemon compares."""
    with managing(aerostatd, tmp_path, interval="200ms") as daemon:
        wait_for(lambda: good.get("targets_mib"), "a first shrink")
        good.set(clock_offset_s=jump_s)
        wait_until_shrunk(good)
        assert_still_cared_for(good)
        assert "stopped sending" not in daemon.log()


def test_after_a_suspend_it_looks_before_it_acts(aerostatd, tmp_path):
    with FakeQemu(tmp_path / "web.qmp") as vm, managing(aerostatd, tmp_path) as daemon:
        wait_for(lambda: vm.get("targets_mib"), "a first shrink")
        daemon.process.send_signal(signal.SIGSTOP)
        vm.set(need_mib=1900)
        assert holds_for(lambda: daemon.process.poll() is None, 3)
        before = len(vm.get("targets_mib"))
        daemon.process.send_signal(signal.SIGCONT)
        wait_for(lambda: vm.size_mib() >= 1900 + 128, "growth")
        assert all(target >= 1900 for target in vm.get("targets_mib")[before:])


def test_reloads_in_mid_shrink_keep_the_rules(aerostatd, tmp_path, good):
    with managing(aerostatd, tmp_path) as daemon:
        def reload_and_look():
            daemon.process.send_signal(signal.SIGHUP)
            return good.size_mib() <= 1000
        wait_for(reload_and_look, "the guest to be shrunk", 60, every_s=0.02)
        assert min(good.get("targets_mib")) >= 600
        assert_still_cared_for(good)


def test_vms_that_come_and_go_leave_nothing_behind(aerostatd, tmp_path, good):
    with managing(aerostatd, tmp_path) as daemon:
        wait_until_shrunk(good)

        def descriptors():
            return len(os.listdir(f"/proc/{daemon.process.pid}/fd"))
        before = descriptors()
        for number in range(12):
            with FakeQemu(tmp_path / f"brief{number % 3}.qmp") as brief:
                if number % 4 == 0:
                    wait_for(lambda: brief.get("connections"), "a connection")
        wait_for(lambda: len(daemon.status()["vms"]) == 1 and descriptors() <= before, "calm")
        assert_still_cared_for(good)
