"""A guest's size returns as soon as a shortage ends. This uses the busybox guest."""
import time

from apps.trials import roomy_host
from guest.lab import HASTY

BURSTS = 20
PROCESSES = 32
BURST_MIB = 900
# One decision at the default interval, and one deflation.
GRACE_S = 2


def test_many_processes_allocate_just_after_a_shortage(lab):
    """Deflation is slow while 32 processes compete with the balloon's driver for the CPU."""
    guest = lab.boot("worker", 1536)
    host = roomy_host(lab.directory)
    for _ in range(BURSTS):
        daemon = lab.manage(budget="700M", warmup=HASTY["warmup"], environment=host)
        guest.wait_for_size(120, at_most=700)
        daemon.reload(budget=None)
        time.sleep(GRACE_S)
        size_mib = guest.size_mib()
        # Each holds its share until all have theirs, or have been killed.
        guest.run(f"for i in $(seq {PROCESSES}); do"
                  f" (load $i allocate {-(-BURST_MIB // PROCESSES)} 0 -1 || echo) & done"
                  f" | (head -n {PROCESSES}; killall load) > /dev/null 2>&1", timeout_s=180)
        print(f"burst at {size_mib:.0f} MiB: {guest.oom_kills()} kills so far")
        assert guest.unharmed(), daemon.log()
        assert daemon.stop() == 0
