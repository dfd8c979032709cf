"""The QMP back end, on scripted QEMUs."""
import contextlib
import json

import pytest

from programs.fake_qemu import FakeQemu
from programs.qmp_client import MIB, Qmp
from programs.scene import managing, wait_until_shrunk
from programs.waiting import holds_for, wait_for

OPTIONAL_COMMANDS = ["query-name", "query-memory-size-summary", "query-memory-devices",
                     "x-query-virtio-status", "query-migrate", "query-blockstats"]


@pytest.fixture
def vm(tmp_path):
    with FakeQemu(tmp_path / "web.qmp") as vm:
        yield vm


@pytest.fixture
def daemon(aerostatd, tmp_path):
    """Not yet started."""
    return managing(aerostatd, tmp_path)


def wait_for_fact(daemon, fact, value):
    wait_for(lambda: daemon.vm("web").get("facts", {}).get(fact, ...) == value, f"{fact} = {value}",
             every_s=0.2)


def reply(result):
    return json.dumps({"return": result}) + "\r\n"


def test_a_held_socket_is_reported_and_taken_when_it_is_free(vm, daemon):
    with contextlib.closing(Qmp.connect(vm.qmp_path)) as holder, daemon:
        daemon.wait_for_log("another client holds this socket")
        holder.close()
        wait_until_shrunk(vm)
        assert not daemon.status()["troubles"]


def test_a_qemu_without_the_optional_commands_is_managed(vm, daemon):
    vm.set(refused=OPTIONAL_COMMANDS)
    with daemon:
        wait_until_shrunk(vm)
        assert daemon.vm("web")["facts"]["deflate_on_oom"]
    wait_for(lambda: vm.size_mib() == 2048, "its memory back")


def test_a_new_dimm_raises_the_ceiling(vm, daemon):
    with daemon:
        wait_until_shrunk(vm)
        vm.add_dimm(512)
        wait_for_fact(daemon, "configured_bytes", 2560 * MIB)
    wait_for(lambda: vm.size_mib() == 2560, "all its memory")


def test_virtio_mem_is_outside_the_balloons_range(vm, daemon):
    vm.set(raw_replies={
        "query-memory-size-summary": reply({"base-memory": 2048 * MIB, "plugged-memory": 64 * MIB}),
        "query-memory-devices": reply([{"type": "virtio-mem", "data": {"size": 64 * MIB}}])})
    with daemon:
        wait_for_fact(daemon, "virtio_mem_bytes", 64 * MIB)
        wait_until_shrunk(vm)
    assert max(vm.get("targets_mib")) == 2048


@pytest.mark.parametrize("state", [{"migration": "active"}, {"status": "inmigrate"}])
def test_a_migration_is_waited_out_though_its_end_sends_no_event(vm, daemon, state):
    vm.set(**state)
    with daemon:
        wait_for_fact(daemon, "obstacle", "migrating")
        assert holds_for(lambda: not vm.get("targets_mib"), 0.5)
        vm.set(migration="completed", status="running")
        wait_until_shrunk(vm)


def test_a_pause_does_not_hide_passthrough(vm, daemon):
    vm.set(devices={"gpu": "vfio-pci"}, status="paused")
    with daemon:
        wait_for_fact(daemon, "obstacle", "passthrough")


def test_another_clients_polling_interval_is_kept(vm, daemon):
    def refreshes():
        return vm.get("command_counts")["qom-set"] // 2

    def set_between_refreshes(interval_s):
        before = refreshes()
        vm.set(polling_interval_s=interval_s)
        after = refreshes()
        wait_for(lambda: refreshes() >= after + 3, "more refreshes")
        return before == after and wait_for(lambda: vm.get("polling_interval_s"), "an interval")

    vm.set(polling_interval_s=5, busy=0.3, deflate_on_oom=False)
    with daemon:
        wait_for(lambda: vm.get("targets_mib"), "a first shrink")
        wait_for(lambda: vm.get("polling_interval_s") == 5, "the first interval")
        # One that is set in the middle of a refresh is lost, so a few may be.
        assert sum(set_between_refreshes(each) == each for each in range(10, 20)) >= 5
