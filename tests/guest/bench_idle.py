"""The CPU time that it costs to manage an idle real guest, beside polling it once a second."""
import argparse
import time

from guest.lab import Lab
from guest.periodic import Periodic
from programs.waiting import cpu_s


def measure(lab, seconds):
    """Prints a table, and returns aerostat's cost as a share of polling's.

    The three guests run side by side, so that other load on the host affects all alike. A cost is
    what a manager adds to an unmanaged guest. The polling client's own time is not counted."""
    alone, polled, managed = lab.boot_all(["alone", "polled", "managed"], 1024, deflate_on_oom=True)
    daemon = lab.manage(qmp=managed.qmp_path, warmup="2s")
    managed.wait_for_size(120, at_most=700)
    managed.wait_until_steady(15, timeout_s=180)

    processes = [alone.process, polled.process, managed.process, daemon.process]
    polled.poll_statistics(1)
    with Periodic(1, polled.statistics):
        before_s = [cpu_s(process) for process in processes]
        time.sleep(seconds)
        alone_ms, polled_ms, managed_ms, daemon_ms = (
            (cpu_s(process) - start_s) * 1000 / seconds
            for process, start_s in zip(processes, before_s))

    print(f"CPU in ms a second, over {seconds} s")
    print(f"{'manager':<14}{'QEMU':>8}{'daemon':>8}{'total':>8}{'added':>8}")
    for name, qemu_ms, own_ms in [("none", alone_ms, 0), ("poll every 1 s", polled_ms, 0),
                                  ("aerostat", managed_ms, daemon_ms)]:
        total_ms = qemu_ms + own_ms
        print(f"{name:<14}{qemu_ms:8.2f}{own_ms:8.2f}{total_ms:8.2f}{total_ms - alone_ms:8.2f}")
    assert polled_ms > alone_ms, "too noisy to measure"
    share = (managed_ms + daemon_ms - alone_ms) / (polled_ms - alone_ms)
    print(f"aerostat adds {share:.2f} of what polling adds")
    return share


def main():
    parser = argparse.ArgumentParser(prog="./run bench-idle", description=__doc__)
    parser.add_argument("--seconds", type=int, default=120, help="how long to measure (120)")
    seconds = parser.parse_args().seconds
    with Lab() as lab:
        measure(lab, seconds)


if __name__ == "__main__":
    main()
