"""A shrunk guest under a real libvirtd is saved, restored and rebooted."""
import os

from guest import checks
from guest.lab import HASTY
from guest.libvirt_session import LibvirtSession, kill_and_close
from programs.waiting import wait_for


def test_shrunk_domain_is_saved_restored_and_rebooted(lab):
    session = LibvirtSession(lab)
    guest = session.boot("web", 768)
    daemon = session.manage(floor="450M", **HASTY)
    checks.shrinks(guest, 560, within_s=60)
    assert daemon.vm("web")["facts"]["deflate_on_oom"]

    session.virsh("managedsave", "web")
    session.virsh("start", "web")
    pid = int((session.home / "libvirt/qemu/run/web.pid").read_text())
    lab.callback(kill_and_close, os.pidfd_open(pid))
    wait_for(lambda: daemon.vm("web").get("pid") == pid, "its new QEMU")
    daemon.wait_for_state("web", "managed")
    assert daemon.vm("web")["ceiling_bytes"] == 768 << 20
    checks.restored_on_stop(guest, daemon)

    daemon.start()
    checks.shrinks(guest, 560, within_s=60)
    daemon.reload(warmup="600s")
    guest.reboot()
    guest.wait_for_full_size()
    checks.left_alone(guest, seconds=2)
