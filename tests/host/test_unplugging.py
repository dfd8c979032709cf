"""A KVM guest with 512 MiB of RAM, and 2560 more through virtio-mem."""
from guest import virtio_mem
from host import lab
from programs.waiting import wait_for

RAM_MIB = 512
FULL_MIB = 3072
SHRUNK_MIB = 1500
# This host can take seconds to answer, so at the default rate the burst reserve would be the whole
# guest. Its guests allocate far more slowly than even this.
SETTINGS = "[defaults]\nreclaim = always\nburst_rate = 200M/s"


def with_virtio_mem(domain):
    parts = virtio_mem.domain_parts(FULL_MIB, FULL_MIB - RAM_MIB)
    return (domain.replace("<memory unit='MiB'>{guest.max_mib}</memory>", parts["memory"])
            .replace("</devices>", parts["memory_device"] + "</devices>")
            .replace("{kernel_options}", "{kernel_options} " + virtio_mem.MOVABLE))


def test_it_is_shrunk_follows_a_load_and_is_restored(start_host, monkeypatch):
    monkeypatch.setattr(lab, "DOMAIN", with_virtio_mem(lab.DOMAIN))
    host = start_host(5120)
    guest = host.boot("g1", FULL_MIB)

    def size_mib():
        return guest.size_mib() + virtio_mem.plugged_mib(host.virsh("dumpxml g1"))

    wait_for(lambda: size_mib() == FULL_MIB, "the guest to plug its memory", 600, 5)
    host.manage(SETTINGS)
    wait_for(lambda: size_mib() <= SHRUNK_MIB, "the guest to shrink", 900, 10)
    print(f"Shrunk to {size_mib():.0f} MiB")
    job = guest.allocate(SHRUNK_MIB, mib_per_s=20)
    assert job.holds(900) and not host.kills()
    print(f"{size_mib():.0f} MiB under a load of {SHRUNK_MIB}")
    assert guest.size_mib() == RAM_MIB

    loaded_mib = size_mib()
    job.stop()
    wait_for(lambda: size_mib() <= loaded_mib - 400, "the guest to shrink again", 900, 10)
    host.run("systemctl stop aerostat")
    wait_for(lambda: size_mib() == FULL_MIB, "all its memory", 300, 5)
    assert not host.kills()
