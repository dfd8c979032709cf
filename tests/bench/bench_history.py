"""The history's size, the time of `report` and `fits`, and what the daemon costs meanwhile, with
1,000 simulated guests and 90 made-up days. bench_daemon.py describes the guests."""
import resource
import sys
import tempfile
import threading
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from bench.bench_daemon import all_sampled, cpu_s, private_mib, run, swarm, timed  # noqa: E402
from programs.daemon_process import Daemon, built_daemon  # noqa: E402
from programs.history_file import Past, write_history  # noqa: E402
from programs.scene import roomy_host  # noqa: E402
from programs.waiting import wait_for  # noqa: E402

COUNT = 1000
DAYS = 90
MEASURE_S = 60  # It holds one write.
NEED = "300 + abs(random() % 200) + 600 * (hour = vm % 24) + (vm % 50 = 0) * (450 - 5 * age)"
QUESTIONS = [("report",), ("report", "--since", "90d"), ("report", "--html", "-"), ("fits", "1M")]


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
    return figures | {"private memory, most while answering (MiB)": max(readings_mib)}


def measure(state, sockets, guests):
    sockets_found = sorted(Path(sockets).glob("*.qmp"))
    path = write_history(state / "history.db", [
        Past(each.stem, NEED, saved_mib=700.3, key=f"qmp:{each}") for each in sockets_found], DAYS)
    with Daemon(built_daemon(), qmp=f"{sockets}/*.qmp", reclaim="always", floor="256M",
                budget="16T", warmup="1s", state_dir=state,
                environment=roomy_host(state)) as daemon:
        wait_for(lambda: all_sampled(daemon, COUNT), "every guest to be sampled", 60)
        print(file=guests.stdin, flush=True)
        pid = daemon.process.pid
        start_cpu_s = cpu_s(pid)
        time.sleep(MEASURE_S)
        return {"share of a core (%)": 100 * (cpu_s(pid) - start_cpu_s) / MEASURE_S,
                "private memory (MiB)": private_mib(pid), **time_questions(daemon),
                "history (MiB)": path.stat().st_size / (1 << 20)}


def main():
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with tempfile.TemporaryDirectory() as state, swarm(COUNT, "on") as (sockets, guests):
        figures = measure(Path(state), sockets, guests)
        guests.stdin.close()
        guests.stdout.read()
    for name, value in figures.items():
        print(f"{name:44}{value:8.1f}")


if __name__ == "__main__":
    main()
