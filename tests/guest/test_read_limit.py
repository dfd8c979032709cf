"""The limit on a reader's disks, through real hypervisors. The short host is pretended."""
from xml.etree import ElementTree

import pytest

from guest.lab import HASTY
from guest.libvirt_session import LibvirtSession
from programs.scene import pretend_host
from programs.waiting import wait_for

DISK_MIB = 1500
OPERATORS_IOPS = 5000
OPERATORS_BYTES_PER_S = 64 << 20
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

    def set_limit():
        guest.qmp("block_set_io_throttle", device="data", bps_rd=OPERATORS_BYTES_PER_S, bps=0,
                  bps_wr=0, iops=0, iops_rd=0, iops_wr=0)
    return guest, lab.manage, limits, set_limit


def under_libvirt(lab):
    session = LibvirtSession(lab)
    with open(session.home / "disk", "wb") as sparse:
        sparse.truncate(DISK_MIB << 20)
    guest = session.boot("web", 2048, deflate_on_oom=False, disks=DISKS.format(sparse.name))

    def limits():
        assert guest.definition().count("<iotune>") == 1 and not guest.tainted()
        disks = ElementTree.fromstring(session.virsh("dumpxml", "web")).iterfind("devices/disk")
        # A leftover group_name would fail here too, as it would keep the next limit off.
        return [sum(int(each.text) for each in disk.iterfind("iotune/*")) for disk in disks]

    def set_limit():
        session.virsh("blkdeviotune", "web", "vda", f"--read-bytes-sec={OPERATORS_BYTES_PER_S}")
    return guest, session.manage, limits, set_limit


@pytest.mark.parametrize("ending", ["time", "stop", "crash", "operator"])
@pytest.mark.parametrize("hypervisor", [under_qemu, under_libvirt])
def test_reads_are_slowed_and_the_limit_never_stays(lab, hypervisor, ending):
    guest, manage, limits, set_limit = hypervisor(lab)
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
        if ending == "operator":
            set_limit()
        daemon.wait_for_log("web: its disk reads are no longer slowed", 120)
    expected = [OPERATORS_BYTES_PER_S if ending == "operator" else 0, OPERATORS_IOPS]
    wait_for(lambda: limits() == expected, "the operator's limits alone", 30)
