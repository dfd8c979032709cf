"""Windows, FreeBSD, NUMA nodes and slow answers, on scripted QEMUs."""
import json

import pytest

from programs.fake_qemu import MISSING, FakeQemu
from programs.qmp_client import MIB
from programs.scene import managing, wait_until_shrunk
from programs.waiting import holds_for, wait_for

BEFORE_QEMU_7_2 = {"refused": ["x-query-virtio-status"]}


def facts(daemon, name):
    return wait_for(lambda: (vm := daemon.vm(name)).get("need_bytes") and vm["facts"],
                    f"{name}'s statistics")


@pytest.mark.parametrize("qemu", [{}, BEFORE_QEMU_7_2], ids=["7.2", "older"])
def test_windows_is_not_taken_to_use_deflate_on_oom(aerostatd, tmp_path, qemu):
    with FakeQemu(tmp_path / "windows.qmp", system="windows", **qemu) as windows, \
            FakeQemu(tmp_path / "linux.qmp", **qemu) as linux, \
            managing(aerostatd, tmp_path, reclaim="auto") as daemon:
        wait_until_shrunk(linux)
        assert not facts(daemon, "windows")["deflate_on_oom"]
        assert facts(daemon, "windows")["system"] == "windows"
        assert not windows.get("targets_mib")


def test_no_deflate_on_oom_is_assumed_of_an_unknown_system(aerostatd, tmp_path):
    with FakeQemu(tmp_path / "odd.qmp", statistics={"stat-disk-caches": MISSING},
                  **BEFORE_QEMU_7_2), managing(aerostatd, tmp_path, reclaim="auto") as daemon:
        assert not facts(daemon, "odd")["deflate_on_oom"]
        assert daemon.vm("odd")["reclaim"] == "pressure"


def test_a_reboot_into_windows_is_noticed(aerostatd, tmp_path):
    with FakeQemu(tmp_path / "web.qmp", **BEFORE_QEMU_7_2) as vm, \
            managing(aerostatd, tmp_path, reclaim="auto") as daemon:
        wait_until_shrunk(vm)
        vm.reset()
        vm.set(system="windows", driver=True)
        wait_for(lambda: facts(daemon, "web")["system"] == "windows", "Windows")
        wait_for(lambda: vm.size_mib() == 2048, "its memory back")


def test_windows_keeps_its_standby_cache_when_told_to(aerostatd, tmp_path):
    with FakeQemu(tmp_path / "windows.qmp", system="windows", cache_mib=1400) as windows, \
            FakeQemu(tmp_path / "linux.qmp") as linux, \
            managing(aerostatd, tmp_path, cache="keep", burst_rate="100M/s") as daemon:
        wait_until_shrunk(linux)
        daemon.wait_for_state("windows", "managed")
        assert holds_for(lambda: windows.size_mib() >= 300 + 1400, 3)
        assert daemon.vm("windows")["need_bytes"] == 300 * MIB


def test_the_facts_that_decide_on_trimming(aerostatd, tmp_path):
    default = {"deflate_on_oom": False, "free_page_reporting": True}
    with FakeQemu(tmp_path / "one.qmp", numa_nodes=1, **default), \
            FakeQemu(tmp_path / "two.qmp", numa_nodes=2, deflate_on_oom=False), \
            FakeQemu(tmp_path / "windows.qmp", system="windows", **default), \
            managing(aerostatd, tmp_path, reclaim="auto") as daemon:
        found = {name: [facts(daemon, name)[fact] for fact in
                        ("system", "driver", "free_page_reporting", "several_numa_nodes")]
                 for name in ("one", "two", "windows")}
    assert found == {"one": ["linux", "bound", True, False],
                     "two": ["linux", "bound", False, True],
                     "windows": ["windows", "bound", False, False]}


def test_late_statistics_count_as_latency(aerostatd, tmp_path):
    with FakeQemu(tmp_path / "slow.qmp", max_mib=4096, deflate_on_oom=False, answer_delay_s=1.5,
                  busy=0.1), managing(aerostatd, tmp_path) as daemon:
        facts(daemon, "slow")

        def reaction_s():
            explained = json.loads(daemon.cli("explain", "slow", "--json").stdout)
            return explained["headroom"]["reaction_s"]
        wait_for(lambda: reaction_s() >= 1.2, "a reaction time that includes the delay", 30, 0.5)
