#!/usr/bin/python3
"""Times `aerostat replay` for each format and option, and `aerostat fit` on a table."""
import os
import random
import re
import subprocess
import tempfile
import time
from pathlib import Path

AEROSTAT = Path(os.environ.get("AEROSTAT_BUILD", "build/release")).resolve() / "daemon/aerostat"
SIZES = (1000, 300_000)
START_S = 1_800_000_000


def rows(count):
    """A simulated VM of 8 GiB whose use jumps between noisy levels."""
    generator = random.Random(1)
    level = 1500
    for second in range(START_S, START_S + count):
        if generator.random() < 0.005:
            level = generator.randint(400, 6000)
        yield second, level + generator.randint(0, 60)


def date(second):
    return time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(second))


def native(count):
    yield "time,used_mib,max_mib\n"
    yield from (f"{second},{used},8192\n" for second, used in rows(count))


def newest_first(count):
    yield "time,used_mib,max_mib\n"
    yield from (f"{2 * START_S - second},{used},8192\n" for second, used in rows(count))


def grafana(count):
    yield '"Time","Used","Total"\n'
    yield from (f"{date(second)},{used / 1024:.2f} GiB,8 GiB\n" for second, used in rows(count))


def prometheus(count):
    yield '{"status":"success","data":{"resultType":"matrix","result":[{"metric":{},"values":['
    for second, used in rows(count):
        yield f'{"," if second > START_S else ""}[{second},"{used << 20}"]'
    yield "]}]}}"


def sadf(count):
    yield "# hostname;interval;timestamp;kbmemfree;kbavail;kbmemused;%memused;kbbuffers;kbcached\n"
    for second, used in rows(count):
        free = (8192 - used) << 10
        yield f"vm;1;{date(second)} UTC;{free};{free};{used << 10};{used / 81.92:.2f};0;0\n"


CASES = [
    ("replay, native CSV", native, ["replay"]),
    ("replay, newest first", newest_first, ["replay"]),
    ("replay, Grafana CSV", grafana, ["replay"]),
    ("replay, Prometheus", prometheus, ["replay", "--max=8G"]),
    ("replay, sadf", sadf, ["replay"]),
    ("replay --series --plot", native, ["replay", "--series=out.csv", "--plot=out.svg"]),
    ("replay --compare", native, ["replay", "--compare"]),
    ("fit --plot", native, ["fit", "--plot=out.svg"]),
]


def measure(arguments, directory):
    """CPU seconds and peak MiB. The peak is polled, as rusage's includes this script's own."""
    process = subprocess.Popen([AEROSTAT, *arguments], cwd=directory, stdout=subprocess.DEVNULL)
    peak_kib = 0
    while found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
        peak_kib = int(found[1])
        time.sleep(0.002)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"aerostat {' '.join(arguments)} failed")
    return usage.ru_utime + usage.ru_stime, peak_kib / 1024


def main():
    print(f"{'':24}{'rows':>8}{'CPU ms':>9}{'rows/s':>10}{'peak MiB':>10}")
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        for title, lines, arguments in CASES:
            for count in SIZES:
                path = directory / f"{lines.__name__}-{count}"
                if not path.exists():
                    path.write_text("".join(lines(count)))
                cpu_s, mib = measure([*arguments, path.name], directory)
                print(f"{title:24}{count:8}{cpu_s * 1000:9.1f}{count / cpu_s:10.0f}{mib:10.1f}")


if __name__ == "__main__":
    main()
