"""Measures the test guest itself, with no daemon: the figures that the simulator models."""
import time

from guest.lab import Lab
from programs.waiting import cpu_s, wait_for

IDLE_S = 10


def resize_mib_per_s(guest, mib):
    distance_mib = abs(guest.size_mib() - mib)
    started = time.monotonic()
    guest.resize(mib)
    wait_for(lambda: guest.size_mib() == mib, f"{mib} MiB", 120, every_s=0.02)
    return distance_mib / (time.monotonic() - started)


def allocation_mib_per_s(guest):
    job = guest.allocate(900, hold_s=0)
    assert job.succeeds()
    return 900 / job.report()["seconds"]


def print_speeds(guest):
    before_s = cpu_s(guest.process)
    time.sleep(IDLE_S)
    print(f"idle QEMU: {(cpu_s(guest.process) - before_s) * 1000 / IDLE_S:.1f} ms of CPU a second")
    print(f"allocation, pages new to the host: {allocation_mib_per_s(guest):.0f} MiB/s")
    print(f"allocation, pages used before: {allocation_mib_per_s(guest):.0f} MiB/s")
    print(f"inflation: {resize_mib_per_s(guest, 400):.0f} MiB/s")
    print(f"deflation: {resize_mib_per_s(guest, guest.max_mib):.0f} MiB/s")


def print_knee(guest):
    assert guest.read(700, passes=1).succeeds()
    assert guest.read(330, passes=3).succeeds()
    for mib in range(520, 400, -20):
        resize_mib_per_s(guest, mib)
        job = guest.read(330, passes=3)
        assert job.succeeds()
        report = job.report()
        print(f"rereading 330 MiB at {mib} MiB: {report['misses'] / report['reads']:.1%} missed, "
              f"{3 * 330 / report['seconds']:.0f} MiB/s")


def main():
    with Lab() as lab:
        guests = [lab.boot(f"guest{mib}", mib, deflate_on_oom=mib != 1536, disk_mib=700)
                  for mib in (1024, 1536, 2048)]
        for guest in guests:
            print(f"idle need of {guest.max_mib} MiB: {guest.need_mib():.0f} MiB")
        print_speeds(guests[1])
        print_knee(guests[0])


if __name__ == "__main__":
    main()
