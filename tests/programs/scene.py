"""The usual scene of a test: a quick daemon that manages the scripted QEMUs in one folder."""
from programs.daemon_process import Daemon
from programs.waiting import wait_for


def managing(aerostatd, folder, **settings):
    quick = {"qmp": f"{folder}/*.qmp", "warmup": "0s", "interval": "50ms", "floor": "600M",
             "reclaim": "always", "budget": "1T"}
    return Daemon(aerostatd, **quick | settings)


def wait_until_shrunk(vm):
    wait_for(lambda: vm.size_mib() <= 1000, "the guest to be shrunk", 60)


def roomy_host(folder):
    """The daemon's environment for a host with 8 TiB available."""
    (folder / "proc").mkdir()
    (folder / "proc/meminfo").write_text(f"MemTotal: {1 << 34} kB\nMemAvailable: {1 << 33} kB\n")
    return {"AEROSTAT_HOST_ROOT": folder}
