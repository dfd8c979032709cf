"""Page cache that is in use stays; the rest goes."""
import statistics
import time

import pytest

from guest.periodic import SizeLog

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
