"""The history's size, the time of `report` and `fits`, and what the daemon costs meanwhile, with
1,000 simulated guests and 90 made-up days. bench_daemon.py describes the guests. It fails if a
figure is over its limit, so run it on an idle machine."""
import json
import resource
import sys
import tempfile
import threading
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from bench.bench_daemon import all_sampled, cpu_s, private_mib, run, swarm, timed  # noqa: E402
from programs.daemon_process import Daemon, built_daemon  # noqa: E402
from programs.history_file import DAY_S, Past, change, write_history  # noqa: E402
from programs.scene import roomy_host  # noqa: E402
from programs.waiting import wait_for  # noqa: E402

COUNT = 1000
DAYS = 90
MEASURE_S = 60  # It holds one write.
NEED = "300 + abs(random() % 200) + 600 * (hour = vm % 24) + (vm % 50 = 0) * (450 - 5 * age)"
QUESTIONS = [("report",), ("report", "--since", "90d"), ("report", "--html", "-"), ("fits", "1M")]
LIMITS = {"report (ms)": 2000, "report --since 90d (ms)": 2000, "report --html - (ms)": 2000,
          "private memory (MiB)": 32, "private memory, most while answering (MiB)": 32,
          "private memory, after answering (MiB)": 32, "history (MiB)": 1024}


def time_questions(daemon):
    readings_mib = []
    done = threading.Event()

    def watch():
        while not done.wait(0.02):
            readings_mib.append(private_mib(daemon.process.pid))

    figures = {}
    for words in QUESTIONS:
        figures |= timed(daemon, " ".join(words), lambda: run(daemon, *words))
    threading.Thread(target=watch, daemon=True).start()  # only now, as it slows the daemon
    for words in QUESTIONS:
        run(daemon, *words)
    done.set()
    return figures | {"private memory, most while answering (MiB)": max(readings_mib),
                      "private memory, after answering (MiB)": private_mib(daemon.process.pid)}


def check_report(daemon):
    """A report of fewer VMs or days would be faster."""
    vms = json.loads(daemon.cli("report", "--json", "--since", "91d").stdout)["vms"]
    assert len(vms) == COUNT
    assert all(vm["covered_s"] >= DAYS * DAY_S and vm["forecast"] for vm in vms)


def measure(path, sockets, guests):
    state = path.parent
    change(path, f"UPDATE vm SET key = 'qmp:{sockets}/' || name || '.qmp'")
    with Daemon(built_daemon(), qmp=f"{sockets}/*.qmp", reclaim="always", floor="256M",
                budget="16T", warmup="1s", state_dir=state,
                environment=roomy_host(state)) as daemon:
        wait_for(lambda: all_sampled(daemon, COUNT), "every guest to be sampled", 60)
        print(file=guests.stdin, flush=True)
        pid = daemon.process.pid
        start_cpu_s = cpu_s(pid)
        time.sleep(MEASURE_S)
        figures = {"share of a core (%)": 100 * (cpu_s(pid) - start_cpu_s) / MEASURE_S,
                   "private memory (MiB)": private_mib(pid), **time_questions(daemon),
                   "history (MiB)": path.stat().st_size / (1 << 20)}
        check_report(daemon)
        return figures


def main():
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with tempfile.TemporaryDirectory() as state:
        # Before the guests start, as they take most of two cores.
        path = write_history(Path(state) / "history.db", [
            Past(f"vm{number}", NEED, saved_mib=700.3) for number in range(COUNT)], DAYS)
        with swarm(COUNT, "on") as (sockets, guests):
            figures = measure(path, sockets, guests)
            guests.stdin.close()
            guests.stdout.read()
    over = {name for name, limit in LIMITS.items() if figures[name] > limit}
    for name, value in figures.items():
        print(f"{name:44}{value:8.1f}" + (f"  FAILED: over {LIMITS[name]}" if name in over else ""))
    return 1 if over else 0


if __name__ == "__main__":
    sys.exit(main())
