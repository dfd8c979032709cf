"""Page cache that is in use stays; the rest goes."""
import statistics
import time

import pytest

from guest.periodic import SizeLog
from programs.waiting import wait_for

KNEE_MIB = 480
RUN_S = 600
LAST_S = 180


def missed_share(after, before):
    return (after["misses"] - before["misses"]) / (after["reads"] - before["reads"])


@pytest.mark.xdist_group("reader")
def test_size_settles_above_the_knee(lab):
    """It runs the whole ten minutes, so that the probes at the knee are counted."""
    guest = lab.boot("db", 1024, deflate_on_oom=True, disk_mib=700)
    assert guest.read(700, passes=1).succeeds()
    reader = guest.read(330)
    lab.manage(floor="256M")
    for minute in range(1, (RUN_S - LAST_S) // 60 + 1):
        time.sleep(60)
        print(f"minute {minute}: {guest.size_mib():.0f} MiB,",
              f"{reader.report()['misses']:.0f} pages missed")
    before = reader.report()
    with SizeLog(guest, period_s=1) as log:
        time.sleep(LAST_S)

    mean_mib = statistics.mean(log.sizes_mib)
    after = reader.report()
    missed_overall = missed_share(after, {"reads": 0, "misses": 0})
    missed_lately = missed_share(after, before)
    print(f"last {LAST_S} s: mean size {mean_mib:.0f} MiB ({mean_mib / KNEE_MIB:.2f} of the knee), "
          f"{missed_lately:.3%} of reads missed; whole run: {missed_overall:.3%}")
    assert mean_mib <= 1.25 * KNEE_MIB
    assert max(missed_overall, missed_lately) <= 0.01


@pytest.mark.xdist_group("reader")
def test_a_loop_over_files_gets_the_spare_pool(lab):
    """The budget leaves it 480 MiB, and 220 more in the pool. Its files need 560."""
    lab.boot("other", 1500)
    guest = lab.boot("db", 1024, deflate_on_oom=True, disk_mib=400)
    lab.manage(floor="256M", budget="2200M", warmup="2s", sections="[vm other]\nreclaim = never")
    guest.wait_for_size(120, at_most=480)
    reader = guest.read(400, mib_per_s=40)
    wait_for(lambda: reader.report().get("misses"), "its first reads", 60)

    def hits_for_a_minute():
        before = reader.report()
        time.sleep(60)
        return missed_share(reader.report(), before) <= 0.01

    wait_for(lambda: hits_for_a_minute() and hits_for_a_minute(), "its files to stay cached", 420)
    print(f"{guest.size_mib():.0f} MiB, after {reader.report()['misses'] / 256:.0f} MiB of misses")
