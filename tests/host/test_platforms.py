"""A VM as virt-install makes it, under default settings."""
from host import lab
from programs.waiting import wait_for

FULL_MIB = 1536
USED_MIB = 1100
# Nothing here touches the balloon or the memory's backing.
VIRT_INSTALL = (
    "virt-install --print-xml --name {name} --memory {mib} --osinfo debian12 --import"
    " --boot kernel=/srv/vmlinuz,initrd=/srv/initrd,kernel_args='{kernel_options}'"
    " --disk /dev/vdc,serial=data,readonly=on --network none --graphics none"
    " --serial pipe,path=/srv/{name}.console --serial pipe,path=/srv/{name}.shell")


def assert_is_trimmed(host, name, rss_mib):
    before_mib = rss_mib()
    assert before_mib > USED_MIB
    host.manage()
    wait_for(lambda: rss_mib() < before_mib - USED_MIB / 2
             and host.vm(name)["size_bytes"] == FULL_MIB << 20,
             "a lower RSS, at full size", 1200, 10)
    print(f"RSS {before_mib} -> {rss_mib()} MiB, at a size of {FULL_MIB}")
    assert host.run(f"journalctl --quiet VM={name} REASON=trim") and not host.kills()


def test_a_default_virt_install_vm_is_trimmed(start_host, monkeypatch):
    host = start_host(4096)
    monkeypatch.setattr(lab, "DOMAIN", host.run(VIRT_INSTALL.format(
        name="g1", mib=FULL_MIB, kernel_options=host.kernel_options()) + " 2> /dev/null", 600))
    guest = host.boot("g1", FULL_MIB)
    assert guest.read_once(USED_MIB).succeeds(900)
    wait_for(lambda: guest.rss_mib() > USED_MIB, "the trace to show the cache", 60, 1)
    assert_is_trimmed(host, "g1", guest.rss_mib)
