"""Runs aerostatd for a test, with files of its own and no way to the host's VMs.

    with Daemon(aerostatd, qmp=f"{tmp_path}/*.qmp", warmup="1s") as daemon:
        daemon.wait_for_state("web", "managed")
"""
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from programs.waiting import spawn, wait_for

DAEMON_KEYS = {"qmp", "libvirt", "proxmox", "budget", "host_reserve", "interval", "dry_run",
               "control_socket", "control_group", "state_dir", "metrics_listen", "record_dir",
               "history_limit", "tune_host", "incus"}
SANITIZER_REPORTS = ("Sanitizer", "runtime error:")


def built_daemon():
    """For scripts; tests have the `aerostatd` fixture."""
    default = Path(__file__).resolve().parents[2] / "build/release"
    return Path(os.environ.get("AEROSTAT_BUILD", default)).resolve() / "daemon/aerostatd"


class Daemon:
    """`settings` are [daemon] and [defaults] keys, and `sections` is more text for the file.
    `environment` may name AEROSTAT_ROOT or AEROSTAT_HOST_ROOT. `wrapper` is a command, such as
    prlimit, that runs the daemon in its own process; AEROSTAT_WRAPPER names one for all tests."""

    def __init__(self, program, *, sections="", arguments=(), environment=None, wrapper=(),
                 **settings):
        self.program = Path(program)
        self._directory = tempfile.TemporaryDirectory(prefix="aerostat-")  # short, for sockets
        self.directory = Path(self._directory.name)
        self.config_path = self.directory / "aerostat.conf"
        self.log_path = self.directory / "log"
        self.settings = {"libvirt": "off", "proxmox": "off",
                         "control_socket": self.directory / "control",
                         "state_dir": self.directory / "state"}
        self.sections = sections
        self.configure(**settings)
        self._command = [*wrapper, *os.environ.get("AEROSTAT_WRAPPER", "").split(),
                         self.program, "--config", self.config_path, *arguments]
        inherited = {name: value for name, value in os.environ.items()
                     if name not in ("JOURNAL_STREAM", "NOTIFY_SOCKET", "AEROSTAT_MAX_PTES_NONE")}
        inherited["AEROSTAT_ROOT"] = str(self.directory)  # hides the host's Incus
        self._environment = inherited | {k: str(v) for k, v in (environment or {}).items()}
        self.process = None

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__(*sys.exc_info())
            raise
        return self

    def __exit__(self, error_type, *_):
        """Unless the test ended the daemon, it must still be running, and must stop cleanly."""
        with self._directory:
            try:
                if self.process and not error_type:
                    assert self.stop() == 0, self.log()
            finally:
                self.kill()
            log = self.log()
            if error_type:
                print(f"aerostatd's log:\n{log}", file=sys.stderr)
            assert not any(report in log for report in SANITIZER_REPORTS), log

    def configure(self, sections=None, **settings):
        """Rewrites the file with these changes. A value of None removes its key."""
        self.settings |= settings
        if sections is not None:
            self.sections = sections
        lines = {True: "", False: ""}
        for key, value in self.settings.items():
            if value is not None:
                lines[key in DAEMON_KEYS] += f"{key} = {value}\n"
        self.config_path.write_text(
            f"[daemon]\n{lines[True]}[defaults]\n{lines[False]}{self.sections}\n")

    def _spawn(self, *arguments):
        with open(self.log_path, "ab") as log:
            return spawn([*self._command, *arguments], stdout=log, stderr=log,
                         env=self._environment)

    def start(self):
        """Starts it, or starts it again with the same state, and waits until it answers."""
        self.process = self._spawn()
        wait_for(self._answers, "aerostatd to answer", 60)

    def _answers(self):
        assert self.process.poll() is None, f"aerostatd exited: {self.log()}"
        return self.cli("status", "--json").stdout.startswith("{")

    def reload(self, sections=None, **settings):
        self.configure(sections, **settings)
        self.process.send_signal(signal.SIGHUP)

    def stop(self):
        """Sends SIGTERM, and returns the exit status."""
        self.process.terminate()
        status = self.process.wait(60)
        self.process = None
        return status

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process = None

    def give_back(self, *arguments):
        """Does what the unit does after a crash, and returns the exit status."""
        return self._spawn("--give-back", *arguments).wait(60)

    def stop_for_restart(self):
        """The first half of `systemctl restart`, with the signal that the built unit names."""
        unit = (self.program.parent.parent / "systemd/aerostat.service").read_text()
        named = re.search(r"^RestartKillSignal=(\w+)", unit, re.M)
        self.process.send_signal(getattr(signal, named[1] if named else "SIGTERM"))
        assert self.process.wait(60) == 0 and self.give_back() == 0
        self.process = None

    def restart(self):
        self.stop_for_restart()
        self.start()

    def log(self):
        return self.log_path.read_text(errors="replace") if self.log_path.exists() else ""

    def wait_for_log(self, text, timeout_s=20):
        wait_for(lambda: text in self.log(), f"{text!r} in the log", timeout_s)

    def cli(self, command, *arguments, **options):
        """Runs `aerostat COMMAND` against this daemon."""
        return subprocess.run(
            [self.program.with_name("aerostat"), command,
             "--socket", self.settings["control_socket"], *arguments],
            **{"capture_output": True, "text": True, "timeout": 60, **options})

    def status(self):
        result = self.cli("status", "--json")
        assert result.stdout, result.stderr
        return json.loads(result.stdout)

    def vm(self, name):
        """That VM's part of the status, or an empty dict."""
        return next((vm for vm in self.status()["vms"] if vm["name"] == name), {})

    def wait_for_state(self, name, state, timeout_s=20):
        wait_for(lambda: self.vm(name).get("state") == state, f"{name} to be {state}", timeout_s,
                 every_s=0.2)
