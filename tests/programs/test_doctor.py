"""aerostat doctor: what it finds, with and without a daemon, and the fixes that it prints."""
import json
import shlex
import shutil
import socket
import subprocess

import pytest

from programs.daemon_process import Daemon
from programs.fake_qemu import FakeQemu
from programs.waiting import wait_for


def doctor(aerostat, daemon, *words, **options):
    return subprocess.run([aerostat, "doctor", "--config", daemon.config_path, *words],
                          capture_output=True, text=True, timeout=60, **options)


def changes(output):
    """The lines to run or write, for each subject and check."""
    return {(finding["subject"], finding["check"]):
            [step["change"] for step in finding["fix"] if "change" in step]
            for finding in json.loads(output)["findings"]}


@pytest.fixture
def stopped(aerostatd, tmp_path):
    """A configuration, with no daemon running on it."""
    daemon = Daemon(aerostatd, qmp=f"{tmp_path}/*.qmp", warmup="0s")
    yield daemon
    daemon.__exit__(None)


def test_a_sound_host_passes(aerostat, aerostatd, tmp_path):
    with FakeQemu(tmp_path / "web.qmp", max_mib=1024), \
            Daemon(aerostatd, qmp=f"{tmp_path}/*.qmp", budget="1G") as daemon:
        daemon.wait_for_state("web", "warming-up")
        result = doctor(aerostat, daemon)
        assert result.returncode == 0, result.stdout
        assert "the host and 1 VM." in result.stdout

        daemon.reload(budget="300M")
        found = wait_for(lambda: changes(doctor(aerostat, daemon, "--json").stdout).get(
            ("host", "floors-exceed-budget")), "the finding")
        assert found == ["budget = 512M"]

        daemon.reload(flor="1G")
        wait_for(lambda: daemon.status()["daemon"]["reload_failed"], "the refusal")
        result = daemon.cli("doctor", "--json", "--config", daemon.config_path)
        assert {("daemon", "reload-failed"), ("configuration", "configuration")} \
            <= set(changes(result.stdout))


def test_with_the_daemon_stopped_it_looks_and_touches_nothing(aerostat, stopped, tmp_path):
    with FakeQemu(tmp_path / "good.qmp") as good, \
            FakeQemu(tmp_path / "plain.qmp", deflate_on_oom=False), \
            FakeQemu(tmp_path / "bare.qmp", balloon=False), \
            FakeQemu(tmp_path / "deaf.qmp", driver=False):
        result = doctor(aerostat, stopped, "--json")
        assert good.get("targets_mib") == []
    found = changes(result.stdout)
    assert result.returncode == 1
    device = ["-device virtio-balloon-pci,deflate-on-oom=on"]
    assert found["plain", "no-deflate-on-oom"] == found["bare", "no-balloon"] == device
    assert "modprobe virtio_balloon" in found["deaf", "no-driver"]
    assert ("daemon", "not-running") in found
    assert not [check for subject, check in found if subject == "good"]
    assert not stopped.settings["state_dir"].exists()


def test_overrides_reach_the_survey(aerostat, stopped):
    found = changes(doctor(aerostat, stopped, "--json", "--set", "budget=60T").stdout)
    assert {("host", "budget-exceeds-host"), ("host", "no-vms")} <= set(found)


def test_a_bad_configuration_is_a_finding(aerostat, stopped):
    stopped.configure(flor="1G")
    result = doctor(aerostat, stopped)
    assert result.returncode == 1
    assert f"{stopped.config_path}:" in result.stdout and "floor" in result.stdout


def test_aerostatd_is_looked_for_in_sbin_and_on_path(aerostat, aerostatd, stopped, tmp_path):
    for folder in "bin", "sbin":
        (tmp_path / folder).mkdir()
    program = shutil.copy(aerostat, tmp_path / "bin")

    def surveyed(path):
        found = changes(doctor(program, stopped, "--json", env={"PATH": str(path)}).stdout)
        return ("daemon", "no-status") not in found

    assert not surveyed(tmp_path)
    assert surveyed(aerostatd.parent)
    (tmp_path / "sbin/aerostatd").symlink_to(aerostatd)
    assert surveyed(tmp_path)


def output_for(aerostat, stopped, vms, *options):
    """Plays a daemon that has these VMs."""
    with socket.create_server(str(stopped.settings["control_socket"]),
                              family=socket.AF_UNIX) as server, \
            subprocess.Popen([aerostat, "doctor", *options, "--config", stopped.config_path],
                             stdout=subprocess.PIPE) as process:
        server.settimeout(60)
        with server.accept()[0] as client:
            client.recv(4096)
            client.sendall(json.dumps({"daemon": {"hold": "none"}, "vms": vms}).encode() + b"\n")
        return process.stdout.read().decode()


def changes_for(aerostat, stopped, *vms):
    return changes(output_for(aerostat, stopped, vms, "--json"))


def vm(key, name, label=None, **facts):
    backend, identity = key.split(":")
    return {"key": key, "backend": backend, "id": identity, "name": name, "label": label or name,
            "floor_bytes": 1 << 30, "ceiling_bytes": 4 << 30,
            "facts": {"cpu_clock_readable": True} | facts}


def test_fixes_for_libvirt(aerostat, stopped):
    stopped.configure(libvirt="test:///default")
    found = changes_for(aerostat, stopped, vm("libvirt:1111", "it's; $(id)"),
                        vm("libvirt:2222", "a\tb", r"a\x09b"), vm("libvirt:3333", "--help"),
                        vm("libvirt:4444", "7"))
    for subject, domain in [("it's; $(id)", "it's; $(id)"), (r"a\x09b", "2222"),
                            ("libvirt:3333", "3333"), ("7", "4444")]:
        command, = found[subject, "no-deflate-on-oom"]
        assert shlex.split(command) == ["virt-xml", "-c", "test:///default", domain, "--edit",
                                        "--memballoon", "autodeflate=on"]


@pytest.mark.skipif(not shutil.which("virt-xml"), reason="needs virt-xml")
def test_virt_xml_takes_every_fix(aerostat, stopped):
    found = changes_for(aerostat, stopped, vm("libvirt:1", "a", system="linux"),
                        vm("libvirt:2", "b", obstacle="hugepages"),
                        vm("libvirt:3", "c", obstacle="locked-memory"))
    xml = ("<domain type='qemu'><name>a</name><os><type>hvm</type></os>"
           "<memoryBacking>\n <hugepages/>\n <locked/>\n</memoryBacking>"
           "<devices><memballoon model='virtio'/></devices></domain>")
    for command in sum(found.values(), []):
        if command.startswith("virt-xml"):
            xml = subprocess.check_output(
                ["virt-xml", "-c", "test:///default", *shlex.split(command)[4:]], input=xml,
                text=True)
    assert 'autodeflate="on"' in xml and 'freePageReporting="on"' in xml
    assert "hugepages" not in xml and "locked" not in xml


def test_many_vms_share_one_finding_with_a_block_of_commands(aerostat, stopped):
    vms = [vm(f"libvirt:{name}", name) | {"reclaim": "trim"} for name in "abc"]
    text = output_for(aerostat, stopped, vms)
    assert "note: a, b, c\n" in text and text.count("It is trimmed") == 1
    assert "".join(f"      virt-xml -c qemu:///system {name} --edit --memballoon autodeflate=on\n"
                   for name in "abc") in text


def test_advice_fits_the_guest(aerostat, stopped):
    silent = {"state": "no-statistics"}
    found = changes_for(
        aerostat, stopped, vm("qmp:/a", "bound", driver="bound") | silent,
        vm("qmp:/b", "no-service", driver="bound", system="windows") | silent,
        vm("qmp:/c", "windows", system="windows"), vm("libvirt:d", "linux", system="linux"),
        vm("libvirt:e", "nova", obstacle="hugepages", openstack=True),
        vm("libvirt:f", "mended") | {"setup": {"awaits_deflate_on_oom": True}})
    assert found["bound", "no-statistics"] == ["blnsvr.exe -i", "reclaim = never"]
    assert found["no-service", "no-statistics"] == ["blnsvr.exe -i"]
    assert [check for subject, check in found if subject == "windows"] == ["windows"]
    assert found["linux", "no-free-page-reporting"][0].endswith("freePageReporting=on")
    assert found["nova", "hugepages"] == found["mended", "no-deflate-on-oom"] == []


def test_fixes_for_proxmox(aerostat, stopped):
    found = changes_for(aerostat, stopped, vm("proxmox:100", "a", obstacle="pvestatd"),
                        vm("proxmox:101", "b", obstacle="fixed-memory"),
                        vm("proxmox:102", "c", cpu_clock_readable=False),
                        vm("proxmox:100", "d", starts_at_minimum=True))
    assert found["a", "pvestatd"] == found["d", "starts-at-minimum"] == [
        "[vm 100]", "floor = 1024M", "qm set 100 --delete balloon,shares"]
    assert found["b", "fixed-memory"] == ["[vm 101]", "floor = 2048M"]
    assert found["c", "no-deflate-on-oom"] == [
        "qm set 102 --args '-global virtio-balloon-device.deflate-on-oom=on'"]
    assert ("c", "no-cpu-clock") in found


def test_a_driver_that_ignores_deflate_on_oom(aerostat, stopped):
    windows = vm("qmp:/a", "a", deflate_on_oom_offered=True)
    found = changes_for(aerostat, stopped, windows | {"reclaim": "pressure", "need_bytes": 1})
    assert found["a", "deflate-on-oom-unused"] == ["reclaim = always"]
