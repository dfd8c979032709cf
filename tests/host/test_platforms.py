"""VMs as virt-install and Incus make them, under default settings."""
import re

from guest.inside import UNZEROED_PAGES, Job
from host import lab
from programs.waiting import wait_for

# This host answers so slowly that a trim must leave a burst reserve of several GiB.
HOST_MIB = 9216
FULL_MIB = 7168
COLD_MIB = 6200
READ_MIB = 2100
LEAST_SAVED_MIB = 700
# Nothing here touches the balloon or the memory's backing.
VIRT_INSTALL = (
    "virt-install --print-xml --name {name} --memory {mib} --osinfo debian12 --import"
    " --boot kernel=/srv/vmlinuz,initrd=/srv/initrd,kernel_args='{kernel_options}'"
    " --disk /dev/vdc,serial=data,readonly=on --network none --graphics none"
    " --serial pipe,path=/srv/{name}.console --serial pipe,path=/srv/{name}.shell")


def assert_is_trimmed(host, name, rss_mib):
    before_mib = rss_mib()
    assert before_mib > COLD_MIB
    host.manage()
    wait_for(lambda: rss_mib() < before_mib - LEAST_SAVED_MIB
             and host.vm(name)["size_bytes"] == FULL_MIB << 20,
             "a lower RSS, at full size", 1200, 10)
    print(f"RSS {before_mib} -> {rss_mib()} MiB, at a size of {FULL_MIB}")
    assert host.vm(name)["facts"]["cpu_clock_readable"]
    assert host.run(f"journalctl --quiet VM={name} REASON=trim") and not host.kills()


def test_a_default_virt_install_vm_is_trimmed(start_host, monkeypatch):
    host = start_host(HOST_MIB)
    monkeypatch.setattr(lab, "DOMAIN", host.run(VIRT_INSTALL.format(
        name="g1", mib=FULL_MIB, kernel_options=host.kernel_options()) + " 2> /dev/null", 600))
    guest = host.boot("g1", FULL_MIB)
    assert guest.read_once(READ_MIB).succeeds(900)
    assert guest.allocate(COLD_MIB - READ_MIB, hold_s=0).succeeds(900)
    wait_for(lambda: guest.rss_mib() > COLD_MIB, "the trace to show it all", 60, 1)
    assert_is_trimmed(host, "g1", guest.rss_mib)


def create_under_incus(host, name):
    """Makes the one change that `doctor` asks for."""
    host.run("incus storage create default dir", 900)
    host.run(f"incus create {name} --empty --vm --storage default -c limits.memory={FULL_MIB}MiB"
             f" -c security.secureboot=false && incus start {name}", 900)
    [change] = re.findall("incus config set .*", host.run("aerostat doctor || true"))
    host.run(f"incus stop --force {name} && {change}", 900)


def start_under_incus(host, name):
    """Adds the lab's kernel, disk and ports. The first port is Incus's, so the console is the
    third."""
    guest = host.add_guest(name, FULL_MIB)
    options = guest.kernel_options().replace("ttyS0", "ttyS2") + " " + UNZEROED_PAGES
    raw_qemu = (host.run(f"incus config get {name} raw.qemu")
                + f' -kernel /srv/vmlinuz -initrd /srv/initrd -append "{options}"'
                f" -drive driver=null-co,read-zeroes=on,size={FULL_MIB}M,if=none,id=data"
                " -device virtio-blk-pci,drive=data,serial=data"
                f" -serial pipe:/srv/{name}.shell -serial pipe:/srv/{name}.console")
    host.run(f"incus config set {name} raw.apparmor='/srv/* rw,' raw.qemu='{raw_qemu}'"
             f" && incus start {name}", 900)
    wait_for(guest.boots, f"{name} to boot", lab.BOOT_TIMEOUT_S, 0.5)
    return guest


def test_an_incus_vm_is_found_and_trimmed(start_host):
    host = start_host(HOST_MIB)
    create_under_incus(host, "g2")
    guest = start_under_incus(host, "g2")
    # Its memory has no huge pages, so each page that it touched itself would take a millisecond.
    assert Job(guest, "cache", COLD_MIB).succeeds(1800)
    statm = f"/proc/{host.run('cat /run/incus/g2/qemu.pid')}/statm"
    assert_is_trimmed(host, "g2", lambda: int(host.run(f"cat {statm}").split()[1]) // 256)
    assert host.vm("g2")["backend"] == "incus"
