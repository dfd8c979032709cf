"""Runs workloads side by side, each in a guest of its own under a daemon of its own.

An unmanaged guest's daemon makes a dry run, so it never moves the balloon."""
import contextlib
import csv
import hashlib
import json
import os
import re
import shutil
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from apps.debian_guest import IMAGES, LOADS, DebianGuest
from apps.results import Result
from apps.workloads import Workload
from guest.inside import Job
from programs.daemon_process import Daemon, built_daemon
from programs.waiting import wait_for

UNMANAGED, DEFLATE_ON_OOM, PLAIN = VARIANTS = "unmanaged", "deflate-on-oom", "plain"
RUN_S = Workload.run_s
PREPARE_TIMEOUT_S = 900
HOST_SPARE_MIB = 1500
ROOMY_HOST = "MemTotal: 67108864 kB\nMemAvailable: 50331648 kB\n"


@dataclass(frozen=True)
class Trial:
    workload: Workload
    variant: str
    qemu: str = "7.2"
    seconds: int = RUN_S

    def __str__(self):
        return f"{self.workload.name}.{self.variant}.qemu{self.qemu}"

    def unmanaged(self):
        return replace(self, variant=UNMANAGED)

    def inputs(self):
        """A digest of what decides the outcome."""
        files = [IMAGES / "guest/inputs", LOADS, LOADS.with_name("debian_guest.py"), built_daemon()]
        return hashlib.sha256(b"".join([repr(self).encode(), *map(Path.read_bytes, files)])
                              ).hexdigest()


def available_mib():
    return int(re.search(r"MemAvailable: *(\d+)", Path("/proc/meminfo").read_text())[1]) // 1024


class Runner:
    """With `reuse`, a trial whose inputs have not changed since its last run is not run again."""

    def __init__(self, *, folder=IMAGES / "results", reuse=False, memory_mib=None):
        self._folder = folder
        self._reuse = reuse
        self._memory_mib = memory_mib or available_mib() - HOST_SPARE_MIB
        self._taken_mib = 0
        self._memory_freed = threading.Condition()
        self._cores = threading.Semaphore(len(os.sched_getaffinity(0)))
        self._stopping = threading.Event()

    def run(self, trials):
        """Returns each trial's Result."""
        with ThreadPoolExecutor(len(trials)) as threads:
            try:
                return dict(zip(trials, threads.map(self._result, trials)))
            except KeyboardInterrupt:
                self._stopping.set()
                raise

    def _check_stopping(self):
        if self._stopping.is_set():
            raise InterruptedError

    def _result(self, trial):
        folder = self._folder / str(trial)
        stamp, inputs = folder / "inputs", trial.inputs()
        if not (self._reuse and stamp.exists() and stamp.read_text() == inputs):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            with self._memory(trial.workload.resident_mib):
                self._perform(trial, folder)
            stamp.write_text(inputs)
        return Result(trial.workload, folder)

    @contextlib.contextmanager
    def _memory(self, mib):
        with self._memory_freed:
            self._memory_freed.wait_for(
                lambda: self._taken_mib == 0 or self._taken_mib + mib <= self._memory_mib)
            self._taken_mib += mib
        try:
            yield
        finally:
            with self._memory_freed:
                self._taken_mib -= mib
                self._memory_freed.notify_all()

    def _perform(self, trial, folder):
        with contextlib.ExitStack() as stack:
            directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="apps-")))
            guest = DebianGuest(trial.workload, directory, qemu=trial.qemu,
                                deflate_on_oom=trial.variant == DEFLATE_ON_OOM)
            stack.callback(lambda: (folder / "console.log").write_text(guest.console()))
            stack.callback(guest.close)
            # Booting and filling the cache take a whole core; the work itself takes little.
            with self._cores:
                self._check_stopping()
                job = prepare(guest, trial.workload)
            daemon = stack.enter_context(
                Daemon(built_daemon(), qmp=guest.qmp_path, environment=roomy_host(directory),
                       dry_run="yes" if trial.variant == UNMANAGED else None))
            print(f"{time.strftime('%T')} {trial} has started", file=sys.stderr)
            guest.run(f"kill -USR1 {job.report()['pid']:.0f}")
            self._trace(trial, guest, job, daemon, folder)
            summary = {"kills": guest.kills(), "report": job.report(), "status": daemon.status(),
                       "history": json.loads(daemon.cli("report", "--json").stdout or "null")}
            (folder / "summary.json").write_text(json.dumps(summary, indent=2))

    def _trace(self, trial, guest, job, daemon, folder):
        started_s = time.monotonic()
        with open(folder / "trace.csv", "w", buffering=1, newline="") as file:
            trace = csv.writer(file)
            for second in range(trial.seconds + 1):
                time.sleep(max(0, started_s + second - time.monotonic()))
                self._check_stopping()
                row = {"time_s": time.monotonic() - started_s, **guest.observe(),
                       "done": job.report().get("done", 0)}
                if second == 0:
                    trace.writerow(row)
                trace.writerow(round(value, 2) for value in row.values())
                (folder / "aerostatd.log").write_text(daemon.log())


def prepare(guest, workload):
    """Boots the guest, and returns its load, which is ready to start."""
    guest.start()
    wait_for(guest.boots, f"{guest.name} to boot", PREPARE_TIMEOUT_S, 0.5)
    job = Job(guest, workload.name)
    wait_for(lambda: job.report().keys() & {"ready", "status"}, f"{guest.name} to be ready",
             PREPARE_TIMEOUT_S, 0.5)
    assert "ready" in job.report(), guest.console()
    guest.throttle_reads(workload.disk_reads_per_s, workload.disk_mib_per_s)
    return job


def roomy_host(directory):
    """The lab fills the real host. A daemon with this environment sees one with room."""
    (directory / "proc").mkdir()
    (directory / "proc/meminfo").write_text(ROOMY_HOST)
    return {"AEROSTAT_HOST_ROOT": directory}
