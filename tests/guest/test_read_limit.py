"""The limit on a reader's disks, through real hypervisors. The short host is pretended."""
import re

import pytest

from guest.lab import HASTY
from guest.libvirt_session import LibvirtSession
from programs.scene import pretend_host
from programs.waiting import wait_for

DISK_MIB = 1500
OPERATORS_IOPS = 5000
DISKS = f"""
<disk type='file'>
  <source file='{{0}}'/><target dev='vda' bus='virtio'/><serial>data</serial><readonly/>
</disk>
<disk type='file'>
  <source file='{{0}}'/><target dev='vdb' bus='virtio'/><serial>other</serial><readonly/>
  <iotune><total_iops_sec>{OPERATORS_IOPS}</total_iops_sec></iotune>
</disk>
"""


def under_qemu(lab):
    guest = lab.boot("web", 2048, disk_mib=DISK_MIB, extra=[
        "-drive", f"driver=null-co,if=none,id=other,throttling.iops-total={OPERATORS_IOPS}",
        "-device", "virtio-blk-pci,drive=other,serial=other"])

    def limits():
        return [max(disk["inserted"]["bps_rd"], disk["inserted"]["iops"])
                for disk in guest.qmp("query-block")]
    return guest, lab.manage, limits


def under_libvirt(lab):
    session = LibvirtSession(lab)
    with open(session.home / "disk", "wb") as sparse:
        sparse.truncate(DISK_MIB << 20)
    guest = session.boot("web", 2048, deflate_on_oom=False, disks=DISKS.format(sparse.name))

    def limits():
        assert "aerostat" not in guest.definition() and not guest.tainted()
        tables = [session.virsh("blkdeviotune", "web", disk) for disk in ("vda", "vdb")]
        return [max(map(int, re.findall(r"_sec *: (\d+)", table))) for table in tables]
    return guest, session.manage, limits


@pytest.mark.parametrize("ending", ["time", "stop", "crash"])
@pytest.mark.parametrize("hypervisor", [under_qemu, under_libvirt])
def test_reads_are_slowed_and_the_limit_never_stays(lab, hypervisor, ending):
    guest, manage, limits = hypervisor(lab)
    host = pretend_host(lab.directory, available_mib=1100, total_mib=8192)
    daemon = manage(environment=host, **HASTY)
    daemon.wait_for_state("web", "managed", 60)
    guest.read(DISK_MIB, mib_per_s=30)
    daemon.wait_for_log("web: its disk reads are slowed", 60)
    ours, operators = limits()
    assert 0 < ours < 30 << 20 and operators == OPERATORS_IOPS

    if ending == "stop":
        assert daemon.stop() == 0
    elif ending == "crash":
        daemon.kill()
        assert limits()[0] > 0
        assert daemon.give_back() == 0
    else:
        daemon.wait_for_log("web: its disk reads are no longer slowed", 120)
    wait_for(lambda: limits() == [0, OPERATORS_IOPS], "the operator's limit alone", 30)
