"""The Incus back end, on a scripted QEMU in Incus's file layout."""
import json
import shlex

from programs.fake_qemu import FakeQemu
from programs.scene import managing, roomy_host, wait_until_shrunk
from programs.waiting import wait_for


def test_a_vm_is_found_and_one_without_a_monitor_is_reported(aerostatd, tmp_path_factory):
    root = tmp_path_factory.mktemp("incus")
    for name in "web", "shop_db", "container":
        (root / "run/incus" / name).mkdir(parents=True)
    for name in "web", "shop_db":
        (root / "run/incus" / name / "qemu.monitor").touch()
    with FakeQemu(root / "run/incus/web/aerostat.qmp", name="web"), \
            managing(aerostatd, root, qmp=None, environment={"AEROSTAT_ROOT": root}) as daemon:
        assert wait_for(lambda: daemon.vm("web"), "the VM")["backend"] == "incus"
        report = json.loads(daemon.cli("doctor", "--json", "--config", daemon.config_path).stdout)
    fix, = (each["fix"] for each in report["findings"] if each["check"] == "no-monitor")
    assert [shlex.split(step["change"]) for step in fix if "change" in step] == [
        ["incus", "config", "set", "--project", "shop", "db",
         "raw.qemu=-qmp unix:/run/incus/shop_db/aerostat.qmp,server=on,wait=off"]]


def test_turning_it_off_gives_memory_back(aerostatd, tmp_path_factory):
    root = tmp_path_factory.mktemp("incus")
    folder = root / "run/incus/web"
    folder.mkdir(parents=True)
    (folder / "qemu.monitor").touch()
    environment = {"AEROSTAT_ROOT": root} | roomy_host(root)
    with FakeQemu(folder / "aerostat.qmp") as vm, \
            managing(aerostatd, root, qmp=None, environment=environment) as daemon:
        wait_until_shrunk(vm)
        daemon.reload(incus="off")
        wait_for(lambda: vm.size_mib() == 2048, "its memory back")
