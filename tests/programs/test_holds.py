"""How pause, release and resume meet shortages, each other and other controllers."""
import re

import pytest

from programs.fake_qemu import FakeQemu
from programs.scene import guests, managing, pretend_host, wait_for_ticks
from programs.waiting import wait_for


@pytest.mark.parametrize("words, budget", [([], "1G"), (["web"], "1G"), (["web"], "auto")])
def test_a_release_that_does_not_fit_needs_force(aerostatd, tmp_path, words, budget):
    host = pretend_host(tmp_path, 1024 + 200 if budget == "auto" else 20000)
    with FakeQemu(tmp_path / "web.qmp", start_mib=680) as vm, managing(
            aerostatd, tmp_path, budget=budget, host_reserve="1G", environment=host) as daemon:
        daemon.wait_for_state("web", "managed", 60)
        wait_for_ticks(daemon, 2)
        refusal = daemon.cli("release", *words)
        assert refusal.returncode == 1 and daemon.vm("web")["hold"] == "none"
        assert re.search(r"takes [\d.]+G, .* only \d+M to spare; .*--force", refusal.stderr)
        assert daemon.cli("release", "--force", *words).returncode == 0
        wait_for(lambda: vm.size_mib() > 2047, "its configured size")


def test_a_release_reaches_a_guest_without_statistics(aerostatd, tmp_path):
    with FakeQemu(tmp_path / "web.qmp", system="freebsd", start_mib=800) as vm, \
            managing(aerostatd, tmp_path) as daemon:
        wait_for(lambda: daemon.vm("web").get("size_bytes"), "a sample")
        assert daemon.cli("release", "web").returncode == 0
        wait_for(lambda: vm.size_mib() > 2047, "its configured size", 10)


def test_a_release_reaches_a_guest_that_arrives_shrunk(aerostatd, tmp_path):
    with managing(aerostatd, tmp_path) as daemon:
        assert daemon.cli("release").returncode == 0
        with FakeQemu(tmp_path / "web.qmp", start_mib=800) as vm:
            wait_for(lambda: vm.size_mib() > 2047, "its configured size", 10)


def test_resuming_all_lifts_only_the_hold_on_all(aerostatd, tmp_path):
    def holds_after(*words):
        assert daemon.cli(*words).returncode == 0
        return [vm["hold"] for vm in daemon.status()["vms"]]

    with guests(tmp_path, 3), managing(aerostatd, tmp_path) as daemon:
        wait_for(lambda: len(daemon.status()["vms"]) == 3, "the VMs")
        daemon.cli("release", "vm0")
        daemon.cli("pause", "vm1")
        assert holds_after("pause") == ["released", "paused", "paused"]
        daemon.restart()
        wait_for(lambda: len(daemon.status()["vms"]) == 3, "the VMs")
        assert holds_after("resume") == ["released", "paused", "none"]
        assert holds_after("release") == ["released"] * 3
        assert "by name: 2" in daemon.cli("resume").stdout
        assert holds_after("resume") == ["none"] * 3


def test_resume_ends_yielding(aerostatd, tmp_path):
    with FakeQemu(tmp_path / "web.qmp") as vm, \
            managing(aerostatd, tmp_path, floor="1920M", barrier_width="1M") as daemon:
        wait_for(lambda: vm.size_mib() < 1970 and daemon.vm("web")["size_bytes"] < 1970 << 20,
                 "the guest to settle", 60)
        wait_for_ticks(daemon, 20)
        vm.resize(1800)
        daemon.wait_for_state("web", "yielding", 60)
        assert daemon.cli("resume", "web").returncode == 0
        daemon.wait_for_state("web", "managed", 10)
