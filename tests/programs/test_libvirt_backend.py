"""The libvirt back end against a real libvirtd. The domains have no guest, so they cost little."""
import contextlib
import json
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from guest.libvirt_session import MONITOR, URI, LibvirtSession
from programs.daemon_process import Daemon
from programs.qmp_client import MIB
from programs.waiting import holds_for, wait_for

NAMESPACE = "urn:aerostat:settings"
DOMAIN = """
<domain type='qemu' xmlns:qemu='http://libvirt.org/schemas/domain/qemu/1.0'>
  <name>{name}</name>
  <memory unit='MiB'>1024</memory>
  <os><type arch='x86_64' machine='pc'>hvm</type></os>
  <features><acpi/></features>
  <devices>
    <controller type='usb' model='none'/>
    <memballoon model='virtio' autodeflate='on'/>
  </devices>
  {more}
</domain>
"""

pytestmark = pytest.mark.skipif(not (shutil.which("virsh") and shutil.which("qemu-system-x86_64")),
                                reason="needs libvirt and QEMU")


class EmptyLab(contextlib.ExitStack):
    """What LibvirtSession needs of a lab, with no guest image and no lock."""

    def __init__(self):
        super().__init__()
        self.directory = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="lab-")))
        self.image = self.directory
        for name in ("vmlinuz", "initrd"):
            (self.image / name).touch()

    def run_daemon(self, daemon):
        return daemon


class Host(LibvirtSession):
    def __init__(self, lab):
        super().__init__(lab)
        self.qemus = {}

    def define(self, name, more="", command="define"):
        path = self.home / f"{name}.xml"
        path.write_text(DOMAIN.format(name=name, more=more))
        path.chmod(0o644)
        self.virsh(command, path)

    def adopt(self, name):
        self.qemus[name] = super().adopt(name)

    def start(self, name):
        self.virsh("start", name)
        self.adopt(name)

    def run(self, name, more=""):
        self.define(name, more)
        self.start(name)

    def signal(self, name, number):
        signal.pidfd_send_signal(self.qemus[name], number)

    def set_metadata(self, name, xml):
        self.virsh("metadata", name, NAMESPACE, "--key", "aerostat", "--live", "--set", xml)

    def remove_domains(self):
        for name in self.virsh("list", "--all", "--name").split():
            self.virsh("destroy", name, check=False)
            self.virsh("undefine", name, "--managed-save", check=False)


@pytest.fixture(scope="module")
def session():
    with EmptyLab() as lab:
        yield Host(lab)


@pytest.fixture
def host(session):
    yield session
    session.remove_domains()


def found(daemon, name):
    return wait_for(lambda: daemon.vm(name), f"{name} to be found", 60, every_s=0.2)


def wait_for_vm(daemon, name, condition, what):
    wait_for(lambda: (vm := daemon.vm(name)) and condition(vm), what, 60, every_s=0.2)


def samples(daemon, name):
    return json.loads(daemon.cli("explain", name, "--json").stdout)["counts"]["samples"]


def wait_for_obstacle(daemon, name, obstacle):
    wait_for_vm(daemon, name, lambda vm: vm["facts"]["obstacle"] == obstacle, f"{obstacle=}")


def test_a_domain_is_found_described_and_left_as_defined(host):
    host.define("web", "<currentMemory unit='MiB'>900</currentMemory>")
    definition = host.virsh("dumpxml", "--inactive", "web")
    with host.manage() as daemon:
        host.start("web")
        wait_for_vm(daemon, "web", lambda vm: vm["pid"] and vm["size_bytes"], "a sample")
        vm = daemon.vm("web")
        assert (vm["backend"], vm["pid"]) == ("libvirt", host.pid("web"))
        facts = vm["facts"]
        assert (facts["configured_bytes"], facts["maximum_bytes"]) == (900 * MIB, 1024 * MIB)
        assert facts["cpu_clock_readable"]
        assert facts["deflate_on_oom_offered"] and not facts["deflate_on_oom"]
    assert host.virsh("dumpxml", "--inactive", "web") == definition
    assert "tainted" not in host.virsh("dominfo", "web").lower()


def test_a_transient_domain_is_configured_at_its_maximum(host):
    host.define("web", "<currentMemory unit='MiB'>900</currentMemory>", command="create")
    host.adopt("web")
    with host.manage() as daemon:
        assert found(daemon, "web")["ceiling_bytes"] == 1024 * MIB


def test_novas_domain_is_configured_at_its_maximum(host):
    """After a migration, its definition holds the size that the balloon had."""
    host.run("web", "<currentMemory unit='MiB'>600</currentMemory><metadata><nova:instance "
             "xmlns:nova='http://openstack.org/xmlns/libvirt/nova/1.1'><nova:name>web</nova:name>"
             "</nova:instance></metadata>")
    with host.manage() as daemon:
        assert found(daemon, "web")["ceiling_bytes"] == 1024 * MIB
        assert daemon.vm("web")["facts"]["openstack"]


@pytest.mark.skipif(not shutil.which("virt-xml"), reason="needs virt-xml")
def test_doctors_command_works_and_is_not_repeated(host):
    host.define("web")
    host.run_command("virt-xml", "-c", URI, "web", "--edit", "--memballoon", "model=none")
    host.start("web")

    def commands(daemon):
        found(daemon, "web")
        report = daemon.cli("doctor", "--json", "--config", daemon.config_path).stdout
        fix, = (each["fix"] for each in json.loads(report)["findings"]
                if each["check"] == "no-balloon")
        return [step["change"] for step in fix if "change" in step]

    with host.manage() as daemon:
        command, = commands(daemon)
        host.run_command("sh", "-c", command)
        wait_for(lambda: not commands(daemon), "the fix to await a restart", 60, every_s=0.5)
    assert "autodeflate='on'" in host.virsh("dumpxml", "--inactive", "web")


def test_settings_follow_the_metadata(host):
    host.run("web", f"<metadata><a:settings xmlns:a='{NAMESPACE}' floor='700M'/></metadata>")
    with host.manage(floor="300M") as daemon:
        assert found(daemon, "web")["floor_bytes"] == 700 * MIB
        host.set_metadata("web", "<settings><floor>800M</floor></settings>")
        wait_for_vm(daemon, "web", lambda vm: vm["floor_bytes"] == 800 * MIB, "the new floor")
        host.set_metadata("web", "<settings flor='600M'/>")
        daemon.wait_for_log("flor")


def test_pause_reset_save_and_restore(host):
    host.run("web")
    with host.manage() as daemon:
        found(daemon, "web")
        host.virsh("suspend", "web")
        wait_for_obstacle(daemon, "web", "paused")
        host.virsh("resume", "web")
        wait_for_obstacle(daemon, "web", None)
        host.virsh("reset", "web")
        daemon.wait_for_state("web", "booting")
        host.virsh("managedsave", "web")
        wait_for(lambda: not daemon.vm("web"), "the domain to go")
        host.start("web")
        wait_for_vm(daemon, "web", lambda vm: vm["pid"] == host.pid("web"), "its new QEMU")
        wait_for_obstacle(daemon, "web", None)


def test_domains_and_events_outlast_a_restart_of_libvirtd(host):
    host.run("web")
    with host.manage() as daemon:
        found(daemon, "web")
        host.restart_libvirtd()
        host.run("new")
        found(daemon, "new")
        host.virsh("reset", "web")
        daemon.wait_for_state("web", "booting")
        assert "gone" not in daemon.log()
        assert not daemon.status()["troubles"]


def test_a_domain_that_restarted_unseen_is_a_new_one(host):
    host.run("web")
    with host.manage() as daemon:
        found(daemon, "web")
        daemon.process.send_signal(signal.SIGSTOP)
        host.restart_libvirtd()
        host.virsh("destroy", "web")
        host.start("web")
        daemon.process.send_signal(signal.SIGCONT)
        wait_for_vm(daemon, "web", lambda vm: vm["pid"] == host.pid("web"), "its new QEMU")
        assert daemon.log().count("found through libvirt") == 2


def test_a_frozen_qemu_delays_neither_a_neighbour_nor_the_exit(host):
    host.run("frozen")
    host.run("web")
    host.signal("frozen", signal.SIGSTOP)
    try:
        with host.manage() as daemon:
            found(daemon, "frozen")
            wait_for_vm(daemon, "web", lambda vm: vm["size_bytes"], "a sample")
            host.virsh("suspend", "web")
            wait_for_obstacle(daemon, "web", "paused")
            assert not daemon.vm("frozen")["size_bytes"]
    finally:
        host.signal("frozen", signal.SIGCONT)


def test_a_domain_with_a_qmp_socket_too_is_managed_once(host):
    socket = host.home / "web.qmp"
    host.run("web", MONITOR.format(socket))
    with host.manage(qmp=socket) as daemon:
        def backends():
            return [vm["backend"] for vm in daemon.status()["vms"]]
        wait_for(lambda: "libvirt" in backends(), "libvirt to find it")
        assert holds_for(lambda: backends() == ["libvirt"], 1.5)
        host.virsh("destroy", "web")
        wait_for(lambda: not backends(), "the domain to go")


def test_another_clients_statistics_period_is_kept(host):
    host.run("web")
    with host.manage() as daemon:
        def period_is(seconds):
            return f"<stats period='{seconds}'/>" in host.virsh("dumpxml", "web")
        wait_for(lambda: period_is(3600), "a first refresh")
        host.virsh("dommemstat", "web", "--period", "7", "--live")
        before = samples(daemon, "web")
        wait_for(lambda: daemon.cli("resume", "web") and samples(daemon, "web") > before + 1,
                 "two more samples")
        wait_for(lambda: period_is(7), "the other client's period")


def test_libvirts_own_test_driver(aerostatd):
    with Daemon(aerostatd, libvirt="test:///default") as daemon:
        vm = found(daemon, "test")
        assert not vm["pid"] and not vm["facts"]["cpu_clock_readable"]
