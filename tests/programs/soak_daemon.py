"""Runs the daemon while scripted VMs come, go and misbehave. Its memory and its descriptors must
stay flat."""
import argparse
import contextlib
import os
import random
import re
import sys
import time
from pathlib import Path

from programs.daemon_process import Daemon, built_daemon
from programs.fake_qemu import FakeQemu
from programs.waiting import wait_for

VM_COUNT = 12
ROUNDS = 10
PAUSE_S = 0.1
ALLOWED_GROWTH_KIB = 512
HEALTHY = {"driver": True, "answers": True, "raw_replies": {}, "statistics": {},
           "split_replies": False, "reply_delay_s": 0}


class Churn:
    def __init__(self, daemon, seed):
        self.daemon = daemon
        self.random = random.Random(seed)
        self.vms = {}
        self.started = 0

    def add_vm(self):
        self.started += 1
        name = f"vm{self.started}"  # Never the same, so that nothing kept by name can hide.
        self.vms[name] = FakeQemu(self.daemon.directory / f"{name}.qmp", name=name,
                                  deflate_on_oom=self.random.random() < 0.5)

    def close(self):
        while self.vms:
            self.vms.popitem()[1].close()

    def disturb(self):
        name, vm = self.random.choice(list(self.vms.items()))
        self.random.choice([
            lambda: self.vms.pop(name).close(),
            lambda: vm.set(**HEALTHY),
            lambda: vm.set(**HEALTHY, need_mib=self.random.randrange(200, 1500),
                           need_mib_per_s=300),
            lambda: vm.set(answers=False),
            lambda: vm.set(split_replies=True, reply_delay_s=0.2),
            lambda: vm.set(raw_replies={"query-balloon": self.random.choice(["", "}{\r\n"])}),
            lambda: vm.set(statistics={"stat-available-memory": self.random.getrandbits(64)}),
            lambda: vm.emit("RTC_CHANGE", count=100),
            vm.reset, vm.pause, vm.resume, vm.disconnect,
            lambda: self.daemon.cli(self.random.choice(["explain", "pause", "resume"]), name),
            self.daemon.reload,
        ])()

    def run(self, seconds):
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            while len(self.vms) < VM_COUNT:
                self.add_vm()
            self.disturb()
            time.sleep(PAUSE_S)


def footprint_at_rest(daemon):
    """Private memory in KiB, and descriptors."""
    wait_for(lambda: not daemon.status()["vms"], "the VMs to be dropped", 60, every_s=0.25)
    time.sleep(1)  # for it to close that last status connection
    process = Path(f"/proc/{daemon.process.pid}")
    private_kib = int(re.search(r"RssAnon:\s+(\d+)", (process / "status").read_text())[1])
    return private_kib, len(os.listdir(process / "fd"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()

    daemon = Daemon(built_daemon(), warmup="1s", interval="250ms", reclaim="always", budget="16G")
    daemon.configure(qmp=daemon.directory / "*.qmp", record_dir=daemon.directory / "records")
    footprints = []
    print("minutes  VMs so far  private KiB  descriptors")
    with daemon, contextlib.closing(Churn(daemon, options.seed)) as churn:
        for done in range(1, ROUNDS + 1):
            churn.run(options.minutes * 60 / ROUNDS)
            churn.close()
            private_kib, descriptors = footprint_at_rest(daemon)
            footprints.append((private_kib, descriptors))
            print(f"{options.minutes * done / ROUNDS:7.1f}{churn.started:12}{private_kib:13}"
                  f"{descriptors:13}", flush=True)

    # The first rounds fill the allocator's pools.
    (settled_kib, settled_descriptors), (last_kib, last_descriptors) = footprints[2], footprints[-1]
    if last_kib > settled_kib + ALLOWED_GROWTH_KIB or last_descriptors > settled_descriptors:
        sys.exit("The daemon grew.")
    print("Flat.")


if __name__ == "__main__":
    main()
