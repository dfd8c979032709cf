"""Writes a made-up history in version 1 of the format, up to the last whole hour."""
import contextlib
import sqlite3
import time
from dataclasses import dataclass
from pathlib import Path

HOUR_S = 3600
DAY_S = 86400

# A period's columns after its key, from its rows of `hours`. A VM is sized at its need + 512.
FIGURES = """count(DISTINCT t) * {seconds}, max(need), sum(need) * {seconds},
    count(DISTINCT t) * {seconds}, 0, max(need), max(need + 200 * vms), max(need + 400 * vms),
    min(need + 512 * vms), max(need + 512 * vms), NULL, sum(saved) * {seconds},
    count(DISTINCT t) * {seconds}, NULL, NULL, NULL, NULL, 0, 0, 0"""


@dataclass
class Past:
    """`need` is SQL for the VM's need in MiB, from its `vm` number, the `hour` of the day, the
    `weekday` (0 is Sunday) and the `age` in days."""
    name: str
    need: str
    configured_mib: int = 4096
    saved_mib: float = 1000
    key: str = ""


def change(path, *statements):
    with contextlib.closing(sqlite3.connect(path)) as db, db:
        for statement in statements:
            db.execute(statement)


def write_history(path, vms, days):
    Path(path).parent.mkdir(exist_ok=True)
    end_s = int(time.time()) // HOUR_S * HOUR_S
    with contextlib.closing(sqlite3.connect(path)) as db, db:
        db.executescript(Path(__file__).with_name("history_v1.sql").read_text())
        db.execute("CREATE TEMP TABLE clock (t, hour, weekday, age)")
        db.executemany("INSERT INTO clock VALUES (?, ?, ?, ?)", (
            (t, t // HOUR_S % 24, (t // DAY_S + 4) % 7, (end_s - t) / DAY_S)
            for t in range(end_s - int(days * DAY_S), end_s, HOUR_S)))
        db.execute("CREATE TEMP TABLE hours (t, vm, need, saved, vms)")
        for number, vm in enumerate(vms, 1):
            db.execute("INSERT INTO vm VALUES (?, ?, ?, ?, ?, ?)", (
                number, vm.key or f"qmp:/{number}", vm.name, vm.configured_mib, vm.configured_mib,
                end_s))
            db.execute(f"INSERT INTO hours SELECT t, vm, round({vm.need}), ?, 1"
                       f" FROM clock, (SELECT ? AS vm)", (vm.saved_mib, number))
        db.execute("INSERT INTO hours SELECT t, 0, sum(need), sum(saved), count(*) FROM hours"
                   " GROUP BY t")
        for span_s, kept_days in (HOUR_S, 35), (DAY_S, 400):
            db.execute(f"INSERT INTO period SELECT {span_s}, t - t % {span_s} AS start, vm,"
                       f" {FIGURES.format(seconds=HOUR_S)} FROM hours"
                       f" WHERE t >= {end_s - kept_days * DAY_S} GROUP BY start, vm")
        db.execute(f"WITH parts (part) AS (VALUES {','.join(f'({i})' for i in range(12))})"
                   f" INSERT INTO period SELECT 300, t + 300 * part AS start, vm,"
                   f" {FIGURES.format(seconds=300)} FROM hours, parts"
                   f" WHERE t >= {end_s - 2 * DAY_S} GROUP BY start, vm")
    return path
