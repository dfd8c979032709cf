"""The usual scene of a test: a quick daemon that manages the scripted QEMUs in one folder."""
import contextlib

from programs.daemon_process import Daemon
from programs.fake_qemu import FakeQemu
from programs.waiting import wait_for


def managing(aerostatd, folder, **settings):
    quick = {"qmp": f"{folder}/*.qmp", "warmup": "0s", "interval": "50ms", "floor": "600M",
             "reclaim": "always", "budget": "1T"}
    return Daemon(aerostatd, **quick | settings)


def wait_until_shrunk(vm):
    wait_for(lambda: vm.size_mib() <= 1000, "the guest to be shrunk", 60)


def roomy_host(folder):
    """The daemon's environment for a host with 8 TiB available."""
    return pretend_host(folder, 1 << 23, total_mib=1 << 24)


def pretend_host(folder, available_mib, total_mib=32768):
    """Writes its /proc/meminfo, and returns the daemon's environment. It may be called again."""
    meminfo = folder / "host/proc/meminfo"
    meminfo.parent.mkdir(parents=True, exist_ok=True)
    meminfo.touch()
    with open(meminfo, "r+") as file:  # in place, as the daemon keeps it open
        file.write(f"MemTotal: {total_mib * 1024:12} kB\n"
                   f"MemAvailable: {available_mib * 1024:12} kB\n")
    return {"AEROSTAT_HOST_ROOT": folder / "host"}


def total_mib(vms):
    return sum(vm.size_mib() for vm in vms)


def wait_for_ticks(daemon, count):
    goal = daemon.status()["daemon"]["ticks"] + count
    wait_for(lambda: daemon.status()["daemon"]["ticks"] >= goal, f"{count} ticks", 60, 0.2)


@contextlib.contextmanager
def guests(folder, count, **machine):
    """Named vm0, vm1 and so on."""
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(FakeQemu(folder / f"vm{number}.qmp", **machine))
               for number in range(count)]
