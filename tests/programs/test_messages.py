"""What the log, the status and the metrics say agrees with their figures."""
import re

from programs.fake_qemu import FakeQemu
from programs.operating import free_address, scrape, series
from programs.scene import guests, managing, pretend_host, wait_for_ticks
from programs.waiting import wait_for

SIZE = r"([\d.]+[MG])"


def mib(text):
    return float(text[:-1]) * (1024 if text[-1] == "G" else 1)


def metric(daemon, name):
    return sum(value for _, value in series(scrape(daemon), f"aerostat_{name}"))


def test_a_shortage_names_its_figures_and_whom_it_slowed(aerostatd, tmp_path):
    with FakeQemu(tmp_path / "web.qmp", max_mib=8192, need_mib=2000, start_mib=2400) as vm, \
            managing(aerostatd, tmp_path, budget="2300M", metrics_listen=free_address()) as daemon:
        daemon.wait_for_log("web: held below its wish", 60)
        daemon.wait_for_log("web: the shortage has taken its margin", 60)
        wanted, room = re.search(rf"want {SIZE}, and there is {SIZE}", daemon.log()).groups()
        assert mib(wanted) > mib(room)
        wait_for(lambda: daemon.vm("web")["squeezed_s"] >= 1, "a second of harm")
        assert re.search(r"^web .* squeezed\n.*below its wish.*\n +harm so far: \d+s below",
                         daemon.cli("status").stdout, re.M)
        assert re.search(r"squeezed +[1-9]\d*s", daemon.cli("explain", "web").stdout)

        harm_s = metric(daemon, "vm_squeezed_seconds_total")
        daemon.restart()
        wait_for(lambda: daemon.vm("web"), "the VM")
        assert metric(daemon, "vm_squeezed_seconds_total") >= harm_s >= 1
        wait_for(lambda: daemon.vm("web")["squeezed"], "the shortage to be seen again")
        daemon.reload(budget="1T")
        daemon.wait_for_log("web: no longer held below its wish; so far: ", 60)
        assert vm.get("oom_kills") == 0


def test_the_remedy_is_the_one_that_applies(aerostatd, tmp_path):
    with FakeQemu(tmp_path / "web.qmp", need_mib=1500), \
            managing(aerostatd, tmp_path, budget="auto", host_reserve="2G",
                     environment=pretend_host(tmp_path, 100)) as daemon:
        daemon.wait_for_log("Move or stop a VM")
        assert "The host is short of memory" in daemon.log() and "`budget`" not in daemon.log()
        daemon.reload(budget="1G")
        daemon.restart()
        daemon.wait_for_log("raise `budget`")


def test_a_small_resize_shows_two_different_sizes(aerostatd, tmp_path):
    with FakeQemu(tmp_path / "web.qmp", start_mib=1200), \
            managing(aerostatd, tmp_path, floor="1240M", ceiling="1241M") as daemon:
        daemon.wait_for_log(" -> ", 60)
        assert re.search("web: 1200M -> 124[01]M", daemon.log())


def test_cache_that_is_taken_is_said_to_be_taken_and_its_rereads_are_counted(aerostatd, tmp_path):
    with FakeQemu(tmp_path / "web.qmp", cache_mib=1700, start_mib=1400) as vm, \
            managing(aerostatd, tmp_path, budget="1G", metrics_listen=free_address()) as daemon:
        wait_for(lambda: vm.size_mib() <= 1024, "its cache to be taken", 60)
        daemon.wait_for_log(" -> ", 60)
        assert not re.search("(sized|room) for its page cache", daemon.log())
        # Cache counts as taken only if a sample with disk counters sees it go before any read.
        vm.set(busy=0.2)
        wait_for_ticks(daemon, 20)
        samples = metric(daemon, "vm_samples_total")
        wait_for(lambda: metric(daemon, "vm_samples_total") >= samples + 3, "more samples")
        vm.set(disk_read_bytes=200 << 20, disk_read_requests=50000)
        daemon.wait_for_log("at most 200M read again from disk")
        assert metric(daemon, "vm_reread_bytes_total") == daemon.vm("web")["reread_bytes"]


def test_a_guest_that_is_booting_is_not_said_to_lack_a_driver(aerostatd, tmp_path):
    with FakeQemu(tmp_path / "web.qmp", driver=False) as vm, \
            managing(aerostatd, tmp_path) as daemon:
        daemon.wait_for_state("web", "no-driver")
        vm.set(driver=True, busy=0.2)
        daemon.wait_for_log("web: managed")
        assert "no balloon driver" not in daemon.log()


def test_a_dry_run_is_calm_and_shows_real_sizes(aerostatd, tmp_path):
    """Cache is kept, or on a slow machine one guest's probe would free memory for the other."""
    with guests(tmp_path, 2, cache_mib=1500, busy=0.05) as vms, \
            managing(aerostatd, tmp_path, dry_run="yes", budget="2G", cache="keep",
                     metrics_listen=free_address()) as daemon:
        wait_for(lambda: daemon.status()["host"]["committed_bytes"] in range(1, (2 << 30) + 1),
                 "the imagined sizes to fit", 60)
        vms[0].set(statistics={"stat-swap-in": 1 << 30, "stat-swap-out": 1 << 30})
        wait_for_ticks(daemon, 100)
        for vm in daemon.status()["vms"]:
            assert (vm["size_bytes"], vm["saved_bytes"], vm["state"]) == (2 << 30, 0, "managed")
            assert vm["target_bytes"] < 1500 << 20
        assert metric(daemon, "vm_grows_total") == 0, daemon.log()
        assert "imagined" in daemon.cli("status").stdout

        daemon.reload(budget="1G")
        daemon.wait_for_log("raise `budget`. [dry run]")
        assert metric(daemon, "needs_exceed_capacity") == 0
        assert not any(vm.get("targets_mib") for vm in vms)
