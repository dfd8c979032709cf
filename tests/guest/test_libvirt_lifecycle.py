"""A shrunk guest under a real libvirtd is saved, restored and rebooted."""
from guest import checks
from guest.lab import HASTY
from guest.libvirt_session import LibvirtSession
from programs.waiting import wait_for


def test_shrunk_domain_is_saved_restored_and_rebooted(lab):
    session = LibvirtSession(lab)
    guest = session.boot("web", 768)
    daemon = session.manage(floor="450M", **HASTY)
    checks.shrinks(guest, 560, within_s=60)
    assert daemon.vm("web")["facts"]["deflate_on_oom"]

    logged = len(daemon.log())
    session.virsh("managedsave", "web")
    session.virsh("start", "web")
    session.adopt("web")
    wait_for(lambda: daemon.vm("web").get("pid") == session.pid("web"), "its new QEMU")
    daemon.wait_for_state("web", "managed")
    assert daemon.vm("web")["ceiling_bytes"] == 768 << 20
    since_saved = daemon.log()[logged:]
    assert "burst" not in since_saved and "migrating" not in since_saved
    checks.restored_on_stop(guest, daemon)

    daemon.start()
    checks.shrinks(guest, 560, within_s=60)
    daemon.reload(warmup="600s")
    guest.reboot()
    guest.wait_for_full_size()
    checks.left_alone(guest, seconds=2)


def test_virsh_shutdown_makes_a_guest_stopping(lab):
    """The test guest ignores its power button, as one that is slow to stop would seem to."""
    session = LibvirtSession(lab)
    guest = session.boot("web", 512)
    daemon = session.manage(floor="400M", **HASTY)
    daemon.wait_for_state("web", "managed", 60)
    session.virsh("shutdown", "web")
    daemon.wait_for_state("web", "stopping")
    assert not guest.tainted()
