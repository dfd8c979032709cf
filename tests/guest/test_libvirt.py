"""A real libvirtd."""
import time

import pytest

from guest import checks
from guest.lab import HASTY
from guest.libvirt_session import LibvirtSession


def test_domain_created_after_the_daemon(lab):
    session = LibvirtSession(lab)
    daemon = session.manage(floor="600M")
    deadline = time.monotonic() + 150
    guest = session.boot("web", 2048)
    definition = guest.definition()
    checks.shrinks(guest, 760, within_s=deadline - time.monotonic())
    checks.grows_ahead_of(guest, 1200, mib_per_s=40).stop()

    session.restart_libvirtd()
    checks.shrinks(guest, 1200, within_s=240)
    checks.restored_on_stop(guest, daemon)
    assert guest.definition() == definition
    assert not guest.tainted()


@pytest.mark.quick
def test_domain_is_managed_after_libvirtd_restarts(lab):
    session = LibvirtSession(lab)
    guest = session.boot("web", 1024)
    daemon = session.manage(floor="400M", **HASTY)
    checks.shrinks(guest, 500, within_s=90)
    session.restart_libvirtd()
    daemon.wait_for_state("web", "managed", 60)
    checks.grows_ahead_of(guest, 300, mib_per_s=60)
    assert daemon.stop() == 0
    guest.wait_for_full_size()
