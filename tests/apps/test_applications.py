"""With default settings and room on the host, cold memory goes and applications do not suffer."""
import itertools

import pytest

from apps.loads import SETTLED_S
from apps.trials import DEFLATE_ON_OOM, PLAIN

trials = pytest.mark.trials
TEN_MINUTES_S = 600


@trials("postgres-disk", DEFLATE_ON_OOM, PLAIN)
def test_disk_bound_database_keeps_its_cache(result, unmanaged):
    print(f"{result.work():.0f} lookups, against {unmanaged.work():.0f} unmanaged; "
          f"by disk reads, {result.share_of(unmanaged):.1%} of its speed")
    assert result.share_of(unmanaged) >= 0.97


@trials("earlyoom", DEFLATE_ON_OOM, PLAIN)
def test_earlyoom_sees_enough_available(result):
    least = min(row["available_mib"] / row["total_mib"] for row in result.rows
                if row["total_mib"] > 0)
    print(f"at least {least:.1%} of the guest's total was available")
    assert least > 0.10


@trials("timer", DEFLATE_ON_OOM, PLAIN)
def test_timed_job_teaches_one_lesson_at_most(result):
    read_mib = [result.rise("read_mib", start_s - 2, start_s + 170)
                for start_s in range(0, 721, 180)]
    print("each run of 600 MiB read from disk:", *(f"{mib:.0f}" for mib in read_mib))
    assert result.work() == len(read_mib)
    assert max(read_mib[2:]) <= 60


@trials("postgres-cached", DEFLATE_ON_OOM, PLAIN)
def test_random_reads_stay_cached(result):
    missed = result.rise("reads", TEN_MINUTES_S) / result.rise("done", TEN_MINUTES_S)
    print(f"lookups missed: {missed:.2%} after ten minutes, in all {result.reads_per_unit():.2%}")
    assert max(missed, result.reads_per_unit()) <= 0.02


@trials("backup", DEFLATE_ON_OOM, PLAIN)
def test_backups_cache_is_returned(result):
    """Of 1024 MiB, the system and the 200 MiB that are in use take about 400."""
    ended_s = result.first_time_s(lambda row: row["done"] > 128 * 30)
    cache_mib = result.series("cache_mib", ended_s, ended_s + TEN_MINUTES_S)
    rss_mib = result.series("rss_mib", ended_s, ended_s + TEN_MINUTES_S)
    print(f"in the ten minutes after the backup, cache went from {cache_mib[0]:.0f} to "
          f"{cache_mib[-1]:.0f} MiB, and RSS from {rss_mib[0]:.0f} to {rss_mib[-1]:.0f}")
    assert rss_mib[0] - rss_mib[-1] >= 300


@trials("read-once", PLAIN)
def test_guest_that_read_its_disk_once_is_trimmed(result):
    before, after = result.rows[0], result.rows[TEN_MINUTES_S]
    print(f"RSS went from {before['rss_mib']:.0f} to {after['rss_mib']:.0f} MiB in ten minutes")
    assert before["rss_mib"] >= 3900
    assert after["rss_mib"] <= 1400
    assert after["size_mib"] == 4096


@trials("mixed-day", PLAIN)
def test_mixed_day_takes_half_the_memory_of_reporting_alone(result, unmanaged):
    print(f"mean RSS {result.mean_rss_mib():.0f} MiB, against {unmanaged.mean_rss_mib():.0f} "
          f"unmanaged; {result.share_of(unmanaged):.1%} of its work")
    assert result.share_of(unmanaged) >= 0.97
    assert result.mean_rss_mib() <= unmanaged.mean_rss_mib() / 2


@trials("numa", DEFLATE_ON_OOM, PLAIN)
def test_guest_with_two_numa_nodes_is_left_alone(result):
    assert min(result.series("size_mib")) == 2048
    assert result.work() == 2


@trials("huge-pages", DEFLATE_ON_OOM)
def test_failed_huge_pages_bring_memory_back(result):
    print(f"got {result.report['first']:.0f}, then {result.report['second']:.0f} of 600")
    assert min(result.series("size_mib")) < 1200
    assert result.report["first"] == 600 or "could not allocate huge pages" in result.log
    assert result.report["second"] == 600


def growths(sizes_mib):
    return sum(after > before for before, after in itertools.pairwise(sizes_mib))


@trials("idle", DEFLATE_ON_OOM)
def test_swings_around_a_shrink_cause_no_growth(result):
    sizes_mib = result.series("size_mib")
    print(f"shrunk to {sizes_mib[-1]:.0f} MiB, and grown {growths(sizes_mib)} times")
    assert sizes_mib[-1] < 1024
    assert growths(sizes_mib) == 0


@trials("per-cpu-lists", DEFLATE_ON_OOM)
def test_pages_on_per_cpu_lists_cause_no_growth(result):
    sizes_mib = result.series("size_mib", SETTLED_S - 1)
    print(f"grown {growths(sizes_mib)} times after a process freed its memory")
    assert "freed" in result.report and sizes_mib[0] < 1536
    assert growths(sizes_mib) == 0
