"""What a trial left in its folder, and the figures that follow from it."""
import csv
import json
import math
import statistics

from programs.qmp_client import MIB


def to_mib(size_bytes):
    return math.nan if size_bytes is None else size_bytes / MIB


class Result:
    def __init__(self, workload, folder):
        self.workload = workload
        summary = json.loads((folder / "summary.json").read_text())
        self.kills = summary["kills"]
        self.report = summary["report"]
        self._history = (summary["history"] or {}).get("host", {})
        self.log = (folder / "aerostatd.log").read_text()
        with open(folder / "trace.csv", newline="") as trace:
            self.rows = [{name: float(value) for name, value in row.items()}
                         for row in csv.DictReader(trace)]

    def series(self, column, from_s=0, to_s=float("inf")):
        return [row[column] for row in self.rows if from_s <= row["time_s"] <= to_s]

    def rise(self, column, from_s=0, to_s=float("inf")):
        values = self.series(column, from_s, to_s)
        return values[-1] - values[0]

    def first_time_s(self, condition):
        """When condition(row) first held, or infinity."""
        return next((row["time_s"] for row in self.rows if condition(row)), float("inf"))

    def work(self):
        return self.rows[-1]["done"]

    def mean_rss_mib(self):
        return statistics.mean(self.series("rss_mib"))

    def reported_saving_mib(self):
        """The mean saving in `aerostat report`, or NaN."""
        return to_mib(self._history.get("mean_saved_bytes"))

    def imagined_range_mib(self):
        """The ends of a dry run's range in `aerostat report`, or NaN."""
        saving = self._history.get("imagined_saving") or {}
        return to_mib(saving.get("low_bytes")), to_mib(saving.get("high_bytes"))

    def was_resized(self):
        return set(self.series("size_mib")) != {self.workload.max_mib}

    def reads_per_unit(self):
        return self.rise("reads") / max(self.work(), 1)

    def paced_speed(self):
        """The units a second that a paced load would do if it could not catch up after waiting
        for its throttled disk. Unlike a stopwatch, this is the same on a busy host."""
        disk_s = max(self.rise("reads") / self.workload.disk_reads_per_s,
                     self.rise("read_mib") / self.workload.disk_mib_per_s)
        return 1 / (1 / self.workload.units_per_s + disk_s / max(self.work(), 1))

    def reads_for(self, work):
        """The disk reads that the first `work` units took. Each guest is asked for the same."""
        return self.rise("reads", to_s=self.first_time_s(lambda row: row["done"] >= work))

    def share_of(self, unmanaged):
        """This guest's work as a share of the unmanaged one's."""
        if self.workload.units_per_s:
            return min(self.work() / unmanaged.work(), self.paced_speed() / unmanaged.paced_speed())
        # Where the disk is the bottleneck, time is disk reads.
        work = min(self.work(), unmanaged.work())
        return unmanaged.reads_for(work) / self.reads_for(work) if work else 0
