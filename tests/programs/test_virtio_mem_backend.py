"""Sizing through virtio-mem, on scripted QEMUs with 512 MiB of RAM and 1536 plugged."""
import json

import pytest

from programs.fake_qemu import FakeQemu
from programs.qmp_client import MIB
from programs.scene import managing, roomy_host, wait_for_ticks, wait_until_shrunk
from programs.waiting import holds_for, wait_for

MACHINE = {"max_mib": 512, "requested_mib": 1536}


@pytest.fixture
def vm(tmp_path, request):
    with FakeQemu(tmp_path / "web.qmp", **MACHINE | getattr(request, "param", {})) as vm:
        yield vm
        assert vm.get("oom_kills") == 0


@pytest.fixture
def daemon(aerostatd, tmp_path):
    """Not yet started. No barrier or large burst reserve keeps a guest off its floor."""
    return managing(aerostatd, tmp_path, floor="300M", model="ols", burst_rate="300M",
                    environment=roomy_host(tmp_path))


def with_machine(*changes):
    return pytest.mark.parametrize("vm", changes, indirect=True)


def fact(daemon, name):
    return daemon.vm("web").get("facts", {}).get(name)


def wait_for_size(vm, mib):
    wait_for(lambda: vm.size_mib() == mib, f"a size of {mib} MiB", 60)


def assert_untroubled(daemon):
    assert not daemon.status()["troubles"]
    assert not any(word in daemon.log() for word in ("distress", "someone else")), daemon.log()


@with_machine({}, {"block_mib": 32}, {"devices": {"gpu": "vfio-pci"}})
def test_it_is_shrunk_grown_and_restored_without_the_balloon(vm, daemon):
    with daemon:
        wait_until_shrunk(vm)
        vm.set(need_mib=1300, need_mib_per_s=100)
        wait_for(lambda: vm.size_mib() > 1500, "growth")
        vm.set(need_mib=300)
        wait_until_shrunk(vm)
        assert_untroubled(daemon)
    wait_for_size(vm, 2048)
    assert max(vm.get("requests_mib")) == 1536 and not vm.get("targets_mib")


@with_machine({"need_mib": 100})
def test_it_stops_at_its_ram(vm, daemon):
    with daemon:
        wait_for_size(vm, 512)
        wait_for_ticks(daemon, 60)
        assert daemon.vm("web")["floor_bytes"] == 512 * MIB and not vm.get("targets_mib")
        assert_untroubled(daemon)


@with_machine({"need_mib": 1700})
def test_no_ceiling_plugs_more_than_was_requested(vm, daemon):
    daemon.configure(ceiling="4G")
    with daemon:
        wait_for(lambda: fact(daemon, "maximum_bytes") == 2048 * MIB, "its facts")
        vm.set(need_mib=2000)
        wait_for_ticks(daemon, 20)
        assert vm.size_mib() == 2048
    assert max(vm.get("requests_mib"), default=0) <= 1536


@pytest.mark.parametrize("vm, reclaim", [({}, "trim"), ({"devices": {"gpu": "vfio-pci"}},
                                                        "pressure")], indirect=["vm"])
def test_by_default_it_is_not_held_though_its_balloon_has_deflate_on_oom(vm, daemon, reclaim):
    daemon.configure(reclaim=None)
    with daemon:
        daemon.wait_for_state("web", "managed")
        assert daemon.vm("web")["reclaim"] == reclaim
        findings = json.loads(daemon.cli("doctor", "--json", "--config", daemon.config_path).stdout)
        checks = {finding["check"] for finding in findings["findings"]}
        assert "virtio-mem" in checks and not checks & {"no-deflate-on-oom", "passthrough"}


@with_machine({"unmovable_mib": 902})
def test_memory_that_stays_plugged_is_no_error_and_is_not_asked_for_again(vm, daemon):
    with daemon:
        wait_for(lambda: fact(daemon, "least_bytes") == (512 + 902) * MIB, "the least size")
        wait_for(lambda: vm.get("requested_mib") >= 902, "the request to be withdrawn")
        requests = vm.get("requests_mib")
        assert holds_for(lambda: vm.get("requests_mib") == requests, 6)
        assert daemon.vm("web")["state"] == "managed"
        assert_untroubled(daemon)
    wait_for_size(vm, 2048)


@with_machine({"unmovable_mib": 1536})
def test_a_guest_that_unplugs_nothing_is_left_alone(vm, daemon):
    with daemon:
        wait_for(lambda: "unplugs none" in daemon.vm("web").get("detail", ""), "it to give up")
        wait_for(lambda: vm.get("requested_mib") == 1536, "the request to be withdrawn")
        assert_untroubled(daemon)


@with_machine({"need_mib": 100})
def test_the_requested_size_outlasts_a_restart_and_a_crash(vm, daemon):
    with daemon:
        wait_for_size(vm, 512)
        daemon.restart()
        assert wait_for(lambda: fact(daemon, "configured_bytes"), "its facts") == 2048 * MIB
        daemon.kill()
        assert vm.size_mib() == 512 and daemon.give_back() == 0
        wait_for_size(vm, 2048)


def test_a_size_that_is_requested_after_a_stop_is_the_operators(vm, daemon):
    with daemon:
        wait_until_shrunk(vm)
        assert daemon.stop() == 0
        vm.set(requested_mib=1024)
        daemon.start()
        assert wait_for(lambda: fact(daemon, "configured_bytes"), "its facts") == 1536 * MIB


@pytest.mark.parametrize("requested_mib", [1024, 2048])
def test_a_size_that_is_requested_meanwhile_becomes_the_configured_one(vm, daemon, requested_mib):
    daemon.configure(floor="800M")
    with daemon:
        wait_for_size(vm, 800)
        wait_for_ticks(daemon, 20)
        vm.set(requested_mib=requested_mib)
        wait_for(lambda: fact(daemon, "pluggable_bytes") == requested_mib * MIB, "the new size")
        wait_until_shrunk(vm)
    wait_for_size(vm, 512 + requested_mib)


def test_it_boots_with_all_its_memory_after_a_reset(vm, daemon):
    with daemon:
        wait_until_shrunk(vm)
        vm.reset()
        wait_for(lambda: vm.get("requested_mib") == 1536, "its full size")
        vm.set(driver=True)
        wait_for(lambda: vm.get("requested_mib") < 500, "it to be shrunk again")
        assert fact(daemon, "configured_bytes") == 2048 * MIB
        assert_untroubled(daemon)


@with_machine({"max_mib": 1024, "start_mib": 701, "requested_mib": 1024})
def test_a_balloon_that_is_found_inflated_is_deflated_on_leaving(vm, daemon):
    with daemon:
        wait_for_size(vm, 1024)
        assert_untroubled(daemon)
    wait_for_size(vm, 2048)


@with_machine({"max_mib": 2048, "plugs": False}, {"max_mib": 2048, "requested_mib": 0})
def test_with_nothing_to_unplug_the_balloon_sizes_it(vm, daemon):
    with daemon:
        wait_until_shrunk(vm)
    wait_for_size(vm, 2048)
    assert not vm.get("requests_mib")
