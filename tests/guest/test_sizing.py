"""The main job: a guest's size follows its need."""
import pytest

from guest import checks
from guest.lab import HASTY
from guest.periodic import SizeLog


@pytest.mark.quick
def test_guest_is_shrunk_grown_and_given_back(lab):
    guest = lab.boot("web", 1024, deflate_on_oom=True)
    with SizeLog(guest) as log:
        daemon = lab.manage(floor="400M", **HASTY)
        checks.shrinks(guest, 500, within_s=90)
        checks.grows_ahead_of(guest, 400, mib_per_s=60)
        assert daemon.stop() == 0
        guest.wait_for_full_size()
    assert min(log.sizes_mib) >= 400


def test_default_settings_follow_a_load(lab):
    guest = lab.boot("web", 2048, deflate_on_oom=True)
    with SizeLog(guest) as log:
        daemon = lab.manage(floor="600M")
        checks.shrinks(guest, 760, within_s=150)
        checks.grows_ahead_of(guest, 1200, mib_per_s=40).stop()
        checks.shrinks(guest, 1200, within_s=240)
        checks.restored_on_stop(guest, daemon)
    print(f"smallest size: {min(log.sizes_mib):.0f} MiB (floor 600)")
    assert min(log.sizes_mib) >= 600
