"""A real QEMU in Incus's file layout, with its kind of memory: one NUMA node on a shared memfd."""
from guest import checks
from guest.lab import HASTY
from programs.waiting import wait_for

MEMORY = ["-object", "memory-backend-memfd,id=mem0,size=1024M,share=on",
          "-numa", "node,nodeid=0,memdev=mem0"]


def instance_folder(lab, name):
    folder = lab.directory / "run/incus" / name
    folder.mkdir(parents=True)
    (folder / "qemu.monitor").touch()
    return folder


def test_a_vm_is_found_and_trimmed(lab):
    guest = lab.boot("web", 1024, qmp_path=instance_folder(lab, "web") / "aerostat.qmp",
                     extra=MEMORY)
    assert guest.allocate(600, mib_per_s=100, hold_s=0).succeeds()
    before_mib = guest.rss_mib()
    daemon = lab.manage(qmp=None, floor="300M", **HASTY,
                        environment={"AEROSTAT_ROOT": lab.directory})
    wait_for(lambda: guest.rss_mib() <= before_mib - 200, "a trim", 180, every_s=0.5)
    guest.wait_for_full_size(90)
    checks.left_alone(guest, seconds=2)
    print(f"RSS {before_mib:.0f} -> {guest.rss_mib():.0f} MiB")
    assert daemon.vm("web")["backend"] == "incus"
