"""What a restart, a crash and leaving for good do to guests. QEMUs and hosts are scripted."""
import json
import shutil
import time
from pathlib import Path

import pytest

from programs.fake_qemu import FakeQemu
from programs.scene import guests, managing, pretend_host, total_mib, wait_for_ticks
from programs.table_programs import Command
from programs.waiting import wait_for

FIRST_RELEASE = Path(__file__).parent / "written-by-0.1.0"


@pytest.fixture
def vm(tmp_path):
    """It is small already, which saves each test a descent."""
    with FakeQemu(tmp_path / "web.qmp", start_mib=680) as vm:
        yield vm


def wait_until_owed(daemon, *names):
    path = daemon.settings["state_dir"] / "state.json"
    wait_for(lambda: path.exists() and len(names) == sum(
        saved["target_bytes"] > 0 for saved in json.loads(path.read_text())["vms"]), "the debt", 60)
    for name in names:
        daemon.wait_for_state(name, "managed", 60)


def is_restored(vm):
    return wait_for(lambda: vm.size_mib() > 2047, "its memory back", 10)


def test_a_restart_keeps_sizes_and_needs_no_new_warm_up(aerostatd, tmp_path, vm):
    with managing(aerostatd, tmp_path) as daemon:
        wait_until_owed(daemon, "web")
        daemon.configure(warmup="1h")
        before = len(vm.get("targets_mib"))
        daemon.restart()
        daemon.wait_for_state("web", "managed")
        assert all(target < 1100 for target in vm.get("targets_mib")[before:])
    assert is_restored(vm)


def test_a_restart_is_no_reboot_for_windows_guests(aerostatd, tmp_path):
    with guests(tmp_path, 3, system="windows", max_mib=4096, start_mib=2000) as vms, \
            managing(aerostatd, tmp_path, budget="6G", reclaim="auto",
                     burst_rate="100M/s") as daemon:
        wait_until_owed(daemon, "vm0", "vm1", "vm2")
        daemon.restart()
        wait_for_ticks(daemon, 60)
        assert "booting" not in daemon.log()
        assert total_mib(vms) <= 6144 and not any(4096 in vm.get("targets_mib") for vm in vms)


def test_a_start_that_fails_gives_memory_back(aerostatd, tmp_path, vm):
    with managing(aerostatd, tmp_path, environment={"RUNTIME_DIRECTORY": tmp_path}) as daemon:
        wait_until_owed(daemon, "web")
        daemon.configure(floor="much")
        daemon.stop_for_restart()
        assert vm.size_mib() <= 1000
        with pytest.raises(AssertionError, match="aerostatd exited"):
            daemon.start()
        daemon.kill()
        assert daemon.give_back() == 0 and is_restored(vm)


@pytest.mark.parametrize("change", [{"qmp": None}, {"dry_run": "yes"}])
def test_a_restart_that_drops_a_guest_gives_its_memory_back(aerostatd, tmp_path, vm, change):
    with managing(aerostatd, tmp_path, environment={"RUNTIME_DIRECTORY": tmp_path}) as daemon:
        wait_until_owed(daemon, "web")
        daemon.configure(**change)
        daemon.restart()
        assert is_restored(vm)


def test_a_restart_that_cannot_save_gives_memory_back(aerostatd, tmp_path, vm):
    (tmp_path / "file").touch()
    with managing(aerostatd, tmp_path, state_dir=tmp_path / "file/state") as daemon:
        daemon.wait_for_state("web", "managed", 60)
        daemon.stop_for_restart()
        assert is_restored(vm)


def test_another_process_is_owed_nothing(aerostatd, tmp_path, vm):
    with managing(aerostatd, tmp_path) as daemon:
        wait_until_owed(daemon, "web")
        daemon.kill()
        vm.close()
        with FakeQemu(vm.qmp_path, start_mib=900) as successor:
            assert daemon.give_back() == 0
            assert successor.get("connections") and successor.size_mib() == 900


def test_an_inflation_that_outlives_the_daemon_is_withdrawn(aerostatd, tmp_path):
    with FakeQemu(tmp_path / "web.qmp", max_mib=8192, balloon_mib_per_s=20) as vm, \
            managing(aerostatd, tmp_path, budget="2G") as daemon:
        wait_for(lambda: min(vm.get("targets_mib"), default=8192) + 200 < vm.size_mib() < 8180,
                 "a long inflation", 60)
        daemon.kill()
        assert daemon.give_back() == 0
        assert vm.get("targets_mib")[-1] >= vm.size_mib() - 1
        vm.set(balloon_mib_per_s=8192)
        daemon.start()
        wait_for(lambda: vm.size_mib() <= 2048, "the budget to be kept", 60)
        assert "booting" not in daemon.log()


def test_our_own_slow_give_back_is_no_rival(aerostatd, tmp_path, vm):
    with managing(aerostatd, tmp_path, environment=pretend_host(tmp_path, 20000)) as daemon:
        wait_until_owed(daemon, "web")
        vm.set(balloon_mib_per_s=100)
        daemon.configure(reclaim="pressure")
        assert daemon.stop() == 0
        daemon.start()
        wait_for(lambda: vm.size_mib() > 2047, "the deflation to end", 60)
        wait_for_ticks(daemon, 20)
        assert "someone else" not in daemon.log()


def test_free_memory_is_given_once(aerostatd, tmp_path):
    with guests(tmp_path, 2, max_mib=4096, start_mib=950) as vms, \
            managing(aerostatd, tmp_path, host_reserve="1G",
                     environment=pretend_host(tmp_path, 1024 + 1000)) as daemon:
        wait_until_owed(daemon, "vm0", "vm1")
        daemon.cli("pause")
        before_mib = daemon.status()["host"]["committed_bytes"] >> 20
        for _ in range(2):
            wait_for_ticks(daemon, 5)
            assert daemon.stop() == 0 and daemon.give_back() == 0
            daemon.start()
        assert daemon.stop() == 0
        assert 500 < sum(vm.get("targets_mib")[-1] for vm in vms) - before_mib < 1100


@pytest.mark.parametrize("crashes", [False, True])
def test_leaving_for_good_ignores_the_budget(aerostatd, tmp_path, vm, crashes):
    with managing(aerostatd, tmp_path, budget="1G",
                  environment=pretend_host(tmp_path, 20000)) as daemon:
        wait_until_owed(daemon, "web")
        if crashes:
            daemon.kill()
            assert daemon.give_back() == 0 and vm.get("targets_mib")[-1] <= 1024
            assert daemon.give_back("--for-good") == 0
    assert is_restored(vm)


def test_whoever_stays_small_is_named_with_the_command_that_mends_it(aerostatd, tmp_path, vm):
    with managing(aerostatd, tmp_path, environment=pretend_host(tmp_path, 20000)) as daemon:
        wait_until_owed(daemon, "web")
        daemon.kill()
        pretend_host(tmp_path, 100)
        assert daemon.give_back("--for-good") == 0
        line = daemon.log().splitlines()[-1]
        assert line.startswith("web: left at ") and line.endswith(f"CONNECT:'{vm.qmp_path}'")
        assert f'{{"execute":"balloon","arguments":{{"value":{2048 << 20}}}}}' in line

        vm.freeze()
        assert daemon.give_back("--for-good") == 0
        assert "out of reach; to give it its 2.0G, run: " in daemon.log().splitlines()[-1]


def test_the_first_releases_state_opens_whole(aerostatd, tmp_path):
    """It holds a paused and shrunk `web` and a released `db`. Only paths and dates are changed."""
    old = json.loads((FIRST_RELEASE / "state.json").read_text().replace("/run/qemu", str(tmp_path)))
    for saved in old["vms"]:
        saved["seen"] = int(time.time())
    path = tmp_path / "state/state.json"
    path.parent.mkdir()
    path.write_text(json.dumps(old))
    with managing(aerostatd, tmp_path, state_dir=path.parent) as daemon:
        with FakeQemu(tmp_path / "new.qmp"):
            wait_for(lambda: "new.qmp" in path.read_text(), "the file to be rewritten")
        new = {saved["key"]: saved for saved in json.loads(path.read_text())["vms"]}
        assert all(saved.items() <= new[saved["key"]].items() for saved in old["vms"])
        assert daemon.stop() == 0

        with FakeQemu(tmp_path / "web.qmp", start_mib=700) as web, FakeQemu(tmp_path / "db.qmp"):
            assert daemon.give_back() == 0 and is_restored(web)
            daemon.start()
            daemon.wait_for_state("web", "paused")
            daemon.wait_for_state("db", "released")


def test_the_first_releases_recordings_open_whole_and_are_continued(aerostat, aerostatd, tmp_path,
                                                                    vm):
    def replayed_rows():
        report = Command(aerostat, "replay", tmp_path).call(*directory.glob("*"), "--json").stdout
        return {trace["name"]: trace["rows"] for trace in json.loads(report)["traces"]}

    directory = shutil.copytree(FIRST_RELEASE / "record", tmp_path / "record")
    old = {path: path.read_text() for path in directory.glob("*")}
    rows = {path.name.split(".")[0]: text.count("\n") - 1 for path, text in old.items()}
    assert replayed_rows() == rows and len(rows) == 2
    with managing(aerostatd, tmp_path, record_dir=directory):
        wait_for(lambda: replayed_rows()["web"] > rows["web"], "more rows", every_s=0.5)
    assert all(path.read_text().startswith(text) for path, text in old.items())
