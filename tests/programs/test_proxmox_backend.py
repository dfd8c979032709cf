"""The Proxmox back end, on scripted QEMUs in Proxmox's file layout."""
import contextlib
import json

import pytest

from programs.fake_qemu import FakeQemu
from programs.qmp_client import MIB, Qmp
from programs.scene import managing, pretend_host, wait_for_ticks, wait_until_shrunk
from programs.waiting import holds_for, wait_for

HANDED_OVER = "balloon: 800\nmemory: 2048\nname: web\nshares: 0\n"
FIXED = "memory: 2048\nname: web\n"
PVESTATD_TIMEOUT_S = 3
SLOW_BOOT_S = 6


class Node(contextlib.ExitStack):
    def __init__(self, aerostatd, root):
        super().__init__()
        self.aerostatd, self.root = aerostatd, root
        self.sockets = root / "var/run/qemu-server"
        self.files = root / "etc/pve/qemu-server"
        self.sockets.mkdir(parents=True)
        self.files.mkdir(parents=True)

    def write(self, text, vm_id=100):
        (self.files / "new").write_text(text)
        (self.files / "new").rename(self.files / f"{vm_id}.conf")

    def start(self, text, vm_id=100, **machine):
        self.write(text, vm_id)
        return self.enter_context(
            FakeQemu(self.sockets / f"{vm_id}.qmp", polling_interval_s=2, **machine))

    def manage(self, **settings):
        return managing(self.aerostatd, self.root, qmp=None, proxmox="on", burst_rate="100M/s",
                        environment={"AEROSTAT_ROOT": self.root}, **settings)


@pytest.fixture
def node(aerostatd, tmp_path_factory):
    with Node(aerostatd, tmp_path_factory.mktemp("pve")) as node:
        yield node


def wait_for_obstacle(daemon, obstacle):
    wait_for(lambda: (vm := daemon.vm("web")) and vm["facts"]["obstacle"] == obstacle,
             f"{obstacle=}", every_s=0.2)


def test_a_vm_is_sized_by_its_file_and_not_by_its_snapshots(node):
    vm = node.start(HANDED_OVER + "\n[PENDING]\nmemory: 512\n\n[old]\nballoon: 100\nlock: backup\n")
    with node.manage() as daemon:
        wait_until_shrunk(vm)
        status = daemon.vm("web")
        assert (status["backend"], status["id"]) == ("proxmox", "100")
        assert (status["floor_bytes"], status["ceiling_bytes"]) == (800 * MIB, 2048 * MIB)
        explained = json.loads(daemon.cli("explain", "100", "--json").stdout)
        assert any(each["origin"].endswith("100.conf:1") for each in explained["settings"])
    wait_for(lambda: vm.size_mib() == 2048, "its memory back")
    assert min(vm.get("targets_mib")) >= 800
    assert vm.get("polling_interval_s") == 2


@pytest.mark.parametrize("glob", ["we*", "10?"])
def test_a_floor_in_a_vm_section_overrides_fixed_memory(node, glob):
    vm = node.start(FIXED)
    with node.manage(sections=f"[vm {glob}]\nfloor = 700M") as daemon:
        wait_until_shrunk(vm)
        assert daemon.vm("web")["floor_bytes"] == 700 * MIB


def test_a_vm_without_a_floor_is_never_held(node):
    vm = node.start(FIXED)
    handed_over = node.start(HANDED_OVER.replace("web", "other"), 101)
    with node.manage(floor=None, budget="2G"):
        wait_until_shrunk(handed_over)
        assert holds_for(lambda: vm.size_mib() == 2048, 1)


def test_ostype_marks_windows_before_any_statistics(node):
    node.start(FIXED + "ostype: win11\n", driver=False)
    with node.manage() as daemon:
        assert wait_for(lambda: daemon.vm("web"), "the VM")["facts"]["system"] == "windows"


def test_a_driver_that_binds_late_after_a_cold_start_is_a_boot(node):
    """The balloon then inflates to the minimum, which no other controller has ordered."""
    with node.manage(warmup="60s") as daemon:
        vm = node.start(HANDED_OVER, start_mib=800, driver=False, deflate_on_oom=False)
        wait_for(lambda: daemon.vm("web"), "the VM")
        assert holds_for(lambda: vm.size_mib() > 2047, SLOW_BOOT_S, 0.5)
        vm.set(driver=True, busy=0.1)
        wait_for(lambda: daemon.vm("web")["state"] in ("warming-up", "yielding"), "its statistics")
        wait_for(lambda: vm.size_mib() == 2048, "its full size")
        assert "someone else" not in daemon.log()


@pytest.mark.parametrize("case", ["no-statistics", "released", "dry-run", "locked"])
def test_a_vm_that_starts_at_its_minimum_is_not_left_there(node, case):
    with node.manage(warmup="60s", dry_run="yes" if case == "dry-run" else "no") as daemon:
        if case == "released":
            assert daemon.cli("release").returncode == 0
        vm = node.start(HANDED_OVER + ("lock: backup\n" if case == "locked" else ""),
                        start_mib=800, system="freebsd" if case == "no-statistics" else "linux")
        wait_for(lambda: vm.size_mib() > 2047, "its full size")


def test_a_floor_in_the_defaults_overrides_fixed_memory(node):
    vm = node.start(FIXED)
    with node.manage():
        wait_until_shrunk(vm)


def test_a_dry_run_raises_a_vm_from_its_minimum_only_with_room(node):
    vm = node.start(HANDED_OVER, start_mib=800)
    daemon = managing(node.aerostatd, node.root, qmp=None, proxmox="on", dry_run="yes",
                      environment={"AEROSTAT_ROOT": node.root} | pretend_host(node.root, 3500))
    with daemon:
        wait_for(lambda: daemon.vm("web").get("size_bytes"), "a sample")
        wait_for_ticks(daemon, 10)
        assert not vm.get("targets_mib")
        pretend_host(node.root, 20000)
        daemon.wait_for_log("really raised")
        wait_for(lambda: daemon.vm("web")["size_bytes"] == 2048 * MIB, "its full size")
        wait_for_ticks(daemon, 10)
        assert vm.get("targets_mib") == [2048] and "someone else" not in daemon.log()


def test_vms_that_are_not_ours_are_left_alone_and_counted_in_full(node):
    files = {"fixed-memory": "", "pvestatd": "balloon: 800\n",
             "passthrough": "balloon: 800\nshares: 0\nhostpci0: 0000:00:02.1\n",
             "config-lock": "balloon: 800\nshares: 0\nlock: backup\n"}
    vms = [node.start(f"memory: 2048\nname: {name}\n{text}", vm_id)
           for vm_id, (name, text) in enumerate(files.items(), 100)]
    with node.manage(budget="4G", floor=None) as daemon:
        daemon.wait_for_log("pvestatd balloons it")
        daemon.wait_for_log("a passthrough device pins its memory")
        wait_for(lambda: daemon.status()["host"]["committed_bytes"] == 4 * 2048 * MIB, "the sum")
        assert all(daemon.vm(name)["facts"]["obstacle"] == name for name in files)
    # A VM with fixed memory may be trimmed, and one that starts at its minimum raised.
    _, pvestatd, passthrough, locked = (vm.get("targets_mib") for vm in vms)
    assert not pvestatd
    assert min(locked + passthrough, default=2048) > 2047


def test_a_vm_handed_back_to_pvestatd_is_not_touched_even_while_it_migrates(node):
    vm = node.start(HANDED_OVER)
    with node.manage() as daemon:
        wait_until_shrunk(vm)
        vm.set(migration="active", busy=0.1)
        wait_for_obstacle(daemon, "migrating")
        node.write(HANDED_OVER.replace("shares: 0", "shares: 500"))
        wait_for_obstacle(daemon, "pvestatd")
        targets_mib = vm.get("targets_mib")
    assert vm.get("targets_mib") == targets_mib


def test_a_locked_vm_grows_but_does_not_shrink(node):
    vm = node.start(HANDED_OVER)
    with node.manage() as daemon:
        wait_until_shrunk(vm)
        node.write(HANDED_OVER + "lock: backup\n")
        wait_for_obstacle(daemon, "config-lock")
        vm.set(need_mib=1200, need_mib_per_s=600)
        wait_for(lambda: vm.size_mib() >= 1200 + 128, "growth")
        vm.set(need_mib=300, need_mib_per_s=0)
        assert holds_for(lambda: vm.size_mib() >= 1200 + 128, 1)
        node.write(HANDED_OVER)
        wait_for_obstacle(daemon, None)


def test_the_socket_stays_free_for_others(node):
    vm = node.start(HANDED_OVER, busy=0.2)
    with node.manage():
        def poll_as_pvestatd():
            with contextlib.closing(Qmp.connect(vm.qmp_path, PVESTATD_TIMEOUT_S)) as qmp:
                return qmp("query-balloon")["actual"] <= 1000 * MIB
        wait_for(poll_as_pvestatd, "the guest to be shrunk", 60)


def test_a_reboot_is_caught_without_its_event(node):
    vm = node.start(HANDED_OVER, deflate_on_oom=False)
    with node.manage():
        wait_until_shrunk(vm)
        with contextlib.closing(Qmp.connect(vm.qmp_path)):  # This client gets the events.
            vm.reset()
        vm.set(busy=0.3)
        wait_for(lambda: vm.get("targets_mib")[-1] > 2047, "its memory back before the driver")


def test_a_bad_file_is_reported_and_the_last_good_one_holds(node):
    node.start(HANDED_OVER)
    with node.manage() as daemon:
        daemon.wait_for_state("web", "managed")
        node.write(HANDED_OVER.replace("800", "1G"))
        daemon.wait_for_log("line 1: expected a size in MiB")
        assert daemon.vm("web")["floor_bytes"] == 800 * MIB
        node.write(HANDED_OVER)
        wait_for(lambda: not daemon.status()["troubles"], "the trouble to end")


def test_a_vm_that_stops_and_starts_is_found_again(node):
    vm = node.start(HANDED_OVER)
    with node.manage() as daemon:
        daemon.wait_for_state("web", "managed")
        vm.close()
        wait_until_shrunk(node.start(HANDED_OVER))
        assert daemon.log().count("found through proxmox") == 2
