"""The guests that the loads in loads.py run in."""
from dataclasses import dataclass


@dataclass(frozen=True)
class Workload:
    """`resident_mib` is about the most that its QEMU holds. `units_per_s` is the pace of its work,
    or None if it goes as fast as its disk allows. Only reads from that disk are throttled."""
    name: str
    max_mib: int
    resident_mib: int
    unit: str = "step"
    units_per_s: float | None = None
    disk_reads_per_s: int = 200
    disk_mib_per_s: int = 100
    numa_nodes: int = 1
    run_s: int = 780


# The largest come first, so that the smaller ones fill the host's memory around them.
APPLICATIONS = [
    Workload("earlyoom", 6144, 3700, "write", 100),
    Workload("postgres-disk", 2048, 2200, "lookup", disk_reads_per_s=60),
    Workload("postgres-cached", 1536, 1400, "lookup", 200),
    Workload("backup", 1024, 1200, "file", 30),
    Workload("timer", 1536, 1100, "run", 1 / 180),
    Workload("nginx", 1024, 1100, "request", 10),
    Workload("mariadb", 1024, 1000, "row", 50),
    Workload("redis", 1024, 1100, "write", 20),
    Workload("jvm", 1024, 1000, "request", 1),
    Workload("build", 1024, 900, "build", 1 / 300),
]
PROBES = [
    Workload("mixed-day", 4096, 4300, "second", 1, run_s=1620),
    Workload("read-once", 4096, 4300),
    Workload("idle", 2048, 700),
    Workload("numa", 2048, 1300, numa_nodes=2),
    Workload("huge-pages", 2048, 700),
    Workload("per-cpu-lists", 2048, 1000),
]
WORKLOADS = {workload.name: workload for workload in APPLICATIONS + PROBES}
