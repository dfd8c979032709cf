"""Shows the daemon sizing one real guest, and trimming another."""
import argparse
import csv
import sys
import time

from guest.lab import Lab
from programs.qmp_client import MIB

GUEST_MIB = 2048
FLOOR_MIB = 600
BARRIER_WIDTH_MIB = 128  # The barrier holds a guest somewhere this close above its floor.
LOAD_MIB = 900
LOAD_MIB_PER_S = 40
SETTINGS = {"floor": f"{FLOOR_MIB}M", "warmup": "3s", "interval": "500ms"}
DEFAULT_VM_MIB = 1536
DISK_MIB = 1200
TRIM_WARMUP = "3s"
TRIM_TIMEOUT_S = 600
SAMPLE_S = 0.5
SAMPLES_A_LINE = 4
BAR_COLUMNS = 48


def bar(need_mib, size_mib):
    need, size, floor = (round(mib / GUEST_MIB * BAR_COLUMNS)
                         for mib in (need_mib, size_mib, FLOOR_MIB))
    cells = list(("#" * min(need, size)).ljust(size, "-").ljust(BAR_COLUMNS))
    cells[floor - 1] = "|"
    return "".join(cells)


class View:
    def __init__(self, guest, daemon):
        self.guest = guest
        self.daemon = daemon
        self.rows = []
        self._started = time.monotonic()
        self._log_lines_shown = 0
        self._need_mib = guest.max_mib - guest.meminfo_mib("MemAvailable")

    def _show_log(self):
        lines = self.daemon.log().split("\n")[:-1]
        for line in lines[self._log_lines_shown:]:
            print(f"      aerostatd: {line}")
        self._log_lines_shown = len(lines)

    def _sample(self):
        if self.daemon.process and (need_bytes := self.daemon.vm("demo").get("need_bytes")):
            self._need_mib = need_bytes / MIB
        self.rows.append({"time": round(time.monotonic() - self._started, 1),
                          "used_mib": round(self._need_mib), "max_mib": GUEST_MIB,
                          "size_mib": round(self.guest.size_mib()), "floor_mib": FLOOR_MIB})

    def _show_sample(self):
        row = self.rows[-1]
        self._show_log()
        print(f"{row['time']:3.0f} s [{bar(row['used_mib'], row['size_mib'])}]"
              f" need {row['used_mib']:4} size {row['size_mib']:4}", flush=True)

    def follow(self, title, done, linger_s=2, timeout_s=150):
        """Shows the guest until done() has held for `linger_s`."""
        print(f"\n{title}")
        started = pending = time.monotonic()
        while True:
            self._sample()
            if len(self.rows) % SAMPLES_A_LINE == 0:
                self._show_sample()
            if not done():
                pending = time.monotonic()
            elif time.monotonic() - pending >= linger_s:
                return
            if not self.guest.unharmed() or time.monotonic() - started > timeout_s:
                sys.exit(f"That did not happen. The guest's console:\n{self.guest.console()}")
            time.sleep(SAMPLE_S)


def run(lab):
    print(f"Booting a Linux guest of {GUEST_MIB} MiB under QEMU.")
    guest = lab.boot("demo", GUEST_MIB, deflate_on_oom=True)
    print("Settings:", ", ".join(f"{key}={value}" for key, value in SETTINGS.items()))
    print("Sizes are MiB.   # needed   - spare   | the floor   blank: handed to the host")
    daemon = lab.manage(**SETTINGS)
    view = View(guest, daemon)

    def at_floor():
        return guest.size_mib() <= FLOOR_MIB + BARRIER_WIDTH_MIB

    view.follow("1. The guest is idle, so it shrinks.", at_floor, linger_s=5)
    job = guest.allocate(LOAD_MIB, LOAD_MIB_PER_S)
    view.follow(f"2. A program takes {LOAD_MIB} MiB at {LOAD_MIB_PER_S} MiB/s, and the guest grows "
                "ahead of it.", lambda: "held_mib" in job.report(), linger_s=4)
    job.stop()
    view.follow("3. The program ends. Need drops sharply; the floor stops the fall.", at_floor,
                linger_s=8)
    daemon.stop()
    view.follow("4. The daemon stops, and gives everything back.",
                lambda: guest.size_mib() == GUEST_MIB)
    print(f"\nSmallest size: {min(row['size_mib'] for row in view.rows)} MiB. "
          f"OOM kills: {guest.oom_kills()}.")
    return view.rows


def show_trim(lab):
    print(f"\n5. A VM as libvirt or Proxmox makes it, without deflate-on-oom, reads {DISK_MIB} MiB "
          "once.")
    guest = lab.boot("default", DEFAULT_VM_MIB, free_page_reporting=True, disk_mib=DISK_MIB)
    guest.read(DISK_MIB, passes=1).succeeds()
    before_mib = guest.rss_mib()
    print(f"It costs the host {before_mib:.0f} MiB (QEMU's RSS), mostly for cache that it will not "
          "read again.")
    print(f"Settings are the defaults, bar a short warm-up of {TRIM_WARMUP}.")
    lab.manage(qmp=guest.qmp_path, warmup=TRIM_WARMUP)
    started = time.monotonic()
    shown = None
    while True:
        rss_mib, size_mib = guest.rss_mib(), guest.size_mib()
        elapsed_s = time.monotonic() - started
        if shown != (shown := (round(rss_mib / 32), round(size_mib / 32), elapsed_s // 15)):
            print(f"{elapsed_s:3.0f} s  size {size_mib:4.0f}  host RSS {rss_mib:4.0f}", flush=True)
        if size_mib == DEFAULT_VM_MIB and rss_mib <= before_mib - DISK_MIB / 2:
            break
        if not guest.unharmed() or elapsed_s > TRIM_TIMEOUT_S:
            sys.exit(f"It was not trimmed. The guest's console:\n{guest.console()}")
        time.sleep(1)
    print(f"\nTrimmed: it has its full {size_mib:.0f} MiB, and costs the host {rss_mib:.0f} MiB.")


def main():
    parser = argparse.ArgumentParser(prog="./run demo", description=__doc__)
    parser.add_argument("--csv", type=argparse.FileType("w"), metavar="FILE",
                        help="save the run; `aerostat replay` can read it")
    options = parser.parse_args()
    with Lab() as lab:
        rows = run(lab)
        show_trim(lab)
    if options.csv:
        with options.csv:
            writer = csv.DictWriter(options.csv, rows[0].keys(), lineterminator="\n")
            writer.writeheader()
            writer.writerows(rows)


if __name__ == "__main__":
    main()
