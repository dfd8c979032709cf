"""What the daemon costs, and how fast it answers, with 10 and with 1,000 simulated guests.

The guests are tests/programs/guest_swarm.c, on real QMP sockets. To the daemon, an idle one uses
0.24% of a core, as a real QEMU does, and the busy 9% use half a core each. To fit two cores they
share CPU clocks: four idle guests to one, and all busy ones another, so their samples fall due
together. The 1% whose growth is timed have clocks of their own, and use 2% between bursts.
"""
import contextlib
import math
import os
import pty
import resource
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from programs.daemon_process import Daemon, built_daemon  # noqa: E402
from programs.operating import free_address, scrape, series  # noqa: E402
from programs.waiting import wait_for  # noqa: E402

SETTLE_S = {10: 2, 1000: 15}  # All guests are resized at the start; that is shown apart.
MEASURE_S = {10: 5, 1000: 45}  # Idle guests are sampled once in 15 to 45 s.
REPEATS = 5


@contextlib.contextmanager
def swarm(count, deflate_on_oom):
    program = built_daemon().parent.parent / "tests/programs/guest_swarm"
    with tempfile.TemporaryDirectory(prefix="swarm-") as folder, subprocess.Popen(
            [program, folder, str(count), deflate_on_oom], text=True, stdin=subprocess.PIPE,
            stdout=subprocess.PIPE) as guests:
        assert guests.stdout.readline() == "ready\n"
        try:
            yield folder, guests
        finally:
            guests.stdin.close()
            guests.wait()


def cpu_s(pid):
    """From the process's CPU clock, which also counts threads that have ended."""
    return time.clock_gettime(~pid << 3 | 2)


def private_mib(pid):
    """Clean pages of libraries are left out: they count as private if nobody else maps them."""
    lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith("Anonymous:")) / 1024


def clocks_s(daemon):
    """The wall clock, and the CPU time of the daemon and of the commands that have ended."""
    commands = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.monotonic(), cpu_s(daemon.process.pid) + commands.ru_utime + commands.ru_stime


def timed(daemon, name, action):
    spans_ms = []
    for _ in range(REPEATS):
        starts_s = clocks_s(daemon)
        action()
        spans_ms.append([(end - start) * 1000 for start, end in zip(starts_s, clocks_s(daemon))])
    wall_ms, cpu_ms = map(statistics.median, zip(*spans_ms))
    return {f"{name} (ms)": wall_ms, f"{name} (CPU ms)": cpu_ms}


def command_line(daemon, *words):
    return [daemon.program.with_name("aerostat"), *words, "--socket",
            daemon.settings["control_socket"]]


def run(daemon, *words):
    subprocess.run(command_line(daemon, *words), stdout=subprocess.DEVNULL, check=True)


def first_frame(daemon):
    ours, theirs = pty.openpty()
    with subprocess.Popen(command_line(daemon, "top"), stdin=theirs, stdout=theirs,
                          env=os.environ | {"TERM": "xterm"}):
        os.close(theirs)
        screen = b""
        while b"quit" not in screen:
            screen += os.read(ours, 65536)
        os.write(ours, b"q")
    os.close(ours)


def reload(daemon):
    """The signal is handled no later than the first request, so the second waits for it all."""
    daemon.reload()
    for _ in range(2):
        with socket.socket(socket.AF_UNIX) as client:
            client.connect(str(daemon.settings["control_socket"]))
            client.sendall(b'{"command": "explain", "vm": "vm1"}\n')
            client.recv(65536)


def sample_count(daemon):
    return sum(count for _, count in series(scrape(daemon), "aerostat_vm_samples_total"))


def all_sampled(daemon, count):
    vms = daemon.status()["vms"]
    return len(vms) == count and all(vm["need_bytes"] for vm in vms)


def time_interfaces(daemon):
    return {**timed(daemon, "reload", lambda: reload(daemon)),
            **timed(daemon, "status", lambda: run(daemon, "status")),
            **timed(daemon, "status --json", lambda: run(daemon, "status", "--json")),
            **timed(daemon, "top's first frame", lambda: first_frame(daemon)),
            **timed(daemon, "explain", lambda: run(daemon, "explain", "vm1")),
            **timed(daemon, "scrape", lambda: scrape(daemon))}


def measure(count, deflate_on_oom):
    with swarm(count, deflate_on_oom) as (folder, guests):
        start = time.monotonic()
        with Daemon(built_daemon(), qmp=f"{folder}/*.qmp", reclaim="always", floor="256M",
                    budget="16T", warmup="1s", metrics_listen=free_address()) as daemon:
            wait_for(lambda: all_sampled(daemon, count), "every guest to be sampled", 60)
            figures = {"start-up (ms)": (time.monotonic() - start) * 1000,
                       "start-up (CPU ms)": cpu_s(daemon.process.pid) * 1000}
            time.sleep(SETTLE_S[count])
            settling_ms = cpu_s(daemon.process.pid) * 1000 - figures["start-up (CPU ms)"]
            figures["share while settling (%)"] = settling_ms / 10 / SETTLE_S[count]
            print(file=guests.stdin, flush=True)
            pid, samples = daemon.process.pid, sample_count(daemon)
            start, start_cpu_s = time.monotonic(), cpu_s(pid)
            time.sleep(MEASURE_S[count])
            figures["share of a core (%)"] = \
                100 * (cpu_s(pid) - start_cpu_s) / (time.monotonic() - start)
            figures["samples a second"] = (sample_count(daemon) - samples) / MEASURE_S[count]
            figures["one tick (ms)"] = daemon.status()["daemon"]["tick_duration_s"] * 1000
            figures |= time_interfaces(daemon)
            figures["private memory (MiB)"] = private_mib(pid)
        guests.stdin.close()
        delays_s = sorted(map(float, guests.stdout))
    figures["growths timed"] = len(delays_s)
    figures["sample to growth, p99 (ms)"] = \
        delays_s[math.ceil(len(delays_s) * 0.99) - 1] * 1000 if delays_s else math.nan
    return figures


def main():
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    cases = [(count, deflate_on_oom) for count in MEASURE_S for deflate_on_oom in ("on", "off")]
    columns = [measure(*case) for case in cases]
    print(f"{'simulated guests':28}" + "".join(f"{count:>8}" for count, _ in cases))
    print(f"{'deflate-on-oom':28}" + "".join(f"{mode:>8}" for _, mode in cases))
    for name in columns[0]:
        print(f"{name:28}" + "".join(f"{round(column[name], 2):8.4g}" for column in columns))


if __name__ == "__main__":
    main()
