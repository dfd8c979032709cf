"""The life of the service, from installation to purge. Each test starts where the last ended."""
import re

from programs.waiting import wait_for
from system.container import GUEST_MIB, ContainedDomain, ContainedGuest

CONFIGURATION = "/etc/aerostat/aerostat.conf"
DROP_IN = f"{CONFIGURATION}.d/test.conf"
SHRUNK_MIB = 800


def configure(system):
    system.path(CONFIGURATION).write_text(f"""
        [daemon]
        qmp = {system.lab.qmp_glob}
        proxmox = on
        interval = 250ms
        metrics_listen = 127.0.0.1:9853
        record_dir = /var/lib/aerostat/record
        control_group = users
        [defaults]
        reclaim = always
        warmup = 2s
    """)


def shrinks(guest):
    guest.wait_for_size(180, at_most=SHRUNK_MIB)


def is_restored(guest):
    guest.wait_for_size(60, at_least=GUEST_MIB)


def wait_for_restart(system, old_pid, timeout_s=60):
    wait_for(lambda: system.unit("MainPID") not in ("0", old_pid)
             and system.unit("SubState") == "running", "a restart", timeout_s, every_s=0.5)


def test_installing_starts_nothing(system):
    system.run("dpkg --install /root/first.deb")
    assert system.unit("UnitFileState") == "disabled"
    assert system.unit("ActiveState") == "inactive"
    system.run("dpkg --install /root/first.deb")
    assert system.unit("ActiveState") == "inactive"


def test_the_unit_is_valid_and_hardened(system):
    assert system.run("systemd-analyze verify --man=no aerostat.service 2>&1") == ""
    print(system.run("systemd-analyze security --threshold=20 aerostat").splitlines()[-1])


def test_it_starts_with_the_shipped_configuration(system):
    system.run("systemctl enable --now aerostat")
    assert system.status()["vms"] == []
    assert system.status()["host"]["available_bytes"] > 0
    process = system.run(f"cat /proc/{system.unit('MainPID')}/status")
    assert re.search(r"CapEff:\s+0+2\n", process) and re.search(r"Seccomp:\s+2\n", process)


def test_it_sizes_another_users_guest(system, guest):
    assert guest.qmp_path.stat().st_uid != 0 and guest.qmp_path.stat().st_mode & 0o077 == 0
    configure(system)
    system.run("systemctl restart aerostat")
    shrinks(guest)
    assert system.vm("web")["rss_bytes"] > 0


def test_the_burst_guard_has_its_clock_and_timer(system, guest):
    assert system.vm("web")["facts"]["cpu_clock_readable"]
    timers = f"cat /proc/{system.unit('MainPID')}/timers"
    qemu_clock = ~system.vm("web")["pid"] << 3 | 2
    wait_for(lambda: f"ClockID: {qemu_clock}" in system.run(timers), "a timer on QEMU's clock")


def test_metrics_recordings_and_the_control_group(system):
    assert '"web"' in system.run("curl --fail --silent http://127.0.0.1:9853/metrics")
    wait_for(lambda: system.run("find /var/lib/aerostat/record -type f"), "a recording", 90, 1)
    as_member = "setpriv --reuid=nobody --regid=users --clear-groups"
    assert "web" in system.run(f"{as_member} aerostat status")
    assert not system.succeeds(f"{as_member} aerostat pause")


def test_journal_fields_and_the_catalog(system):
    def shrinkings():
        return [entry for entry in system.journal("VM=web")
                if int(entry.get("NEW_BYTES", 0)) < int(entry.get("OLD_BYTES", 0))]

    resizes = wait_for(shrinkings, "a resize in the journal", 90, every_s=1)
    assert resizes[0]["REASON"] and int(resizes[0]["NEED_BYTES"]) > 0
    explained = system.run(f"journalctl -x MESSAGE_ID={resizes[0]['MESSAGE_ID']}")
    assert re.search("Subject: .*web", explained)


def test_a_good_reload_applies(system, guest):
    pid = system.unit("MainPID")
    system.path(DROP_IN).write_text("[vm web]\nfloor = 900M\n")
    system.run("systemctl reload aerostat")
    guest.wait_for_size(60, at_least=900)
    assert system.unit("MainPID") == pid


def test_a_bad_reload_fails_and_changes_nothing(system):
    pid = system.unit("MainPID")
    system.path(DROP_IN).write_text("[vm web]\nflor = 600M\n")
    assert not system.succeeds("systemctl reload aerostat")
    assert any("test.conf:2" in entry["MESSAGE"] for entry in system.journal())
    assert system.unit("MainPID") == pid
    assert system.vm("web")["floor_bytes"] == 900 << 20

    system.path(DROP_IN).unlink()
    system.run("systemctl reload aerostat")


def test_a_crash_gives_memory_back_and_restarts(system, guest):
    shrinks(guest)
    # So that the next daemon does not shrink it again at once.
    system.path(DROP_IN).write_text("[defaults]\nwarmup = 1h\n")
    pid = system.unit("MainPID")
    system.run(f"kill -9 {pid}")
    wait_for_restart(system, pid)
    is_restored(guest)
    giver = system.journal("VM=web REASON=release")[-1]["_PID"]
    assert int(pid) < int(giver) < int(system.unit("MainPID"))

    system.path(DROP_IN).unlink()
    system.run("systemctl restart aerostat")


def test_a_crash_with_bad_files_ends_in_failure_and_not_in_a_loop(system, guest):
    shrinks(guest)
    system.path(DROP_IN).write_text("half an edit")
    system.run(f"kill -9 {system.unit('MainPID')}")
    wait_for(lambda: system.unit("ActiveState") == "failed", "the service to give up", 60, 0.5)


def test_that_crash_gave_memory_back_too(guest):
    guest.wait_for_size(10, at_least=GUEST_MIB)


def test_it_starts_once_the_files_are_mended(system):
    system.path(DROP_IN).unlink()
    system.run("systemctl start aerostat")


def test_the_watchdog_replaces_a_frozen_daemon(system):
    pid = system.unit("MainPID")
    system.run(f"kill -STOP {pid}")
    wait_for_restart(system, pid, timeout_s=180)
    assert "Watchdog timeout" in system.run("journalctl -u aerostat")


def test_an_upgrade_restarts_it_and_keeps_the_configuration(system):
    pid = system.unit("MainPID")
    edited = system.path(CONFIGURATION).read_text()
    system.run("dpkg --install /root/second.deb")
    wait_for_restart(system, pid)
    assert system.path(CONFIGURATION).read_text() == edited


def test_libvirt_works_in_the_sandbox(system):
    assert "aerostat.service" in system.run("systemctl show -p Before libvirt-guests")
    with ContainedDomain(system, "domain") as domain:
        shrinks(domain)
        assert system.vm("domain")["backend"] == "libvirt"
        assert system.vm("domain")["facts"]["cpu_clock_readable"]
        system.run("systemctl stop aerostat")
        is_restored(domain)
    system.run("systemctl start aerostat")


def test_proxmox_works_in_the_sandbox(system):
    """Proxmox's file layout around a real QEMU. Its sockets' folder is a link into the lab's."""
    sockets = system.lab.directory / "qemu-server"
    system.run(f"install -d -m 700 -o nobody {sockets} && ln -s {sockets} /run/qemu-server")
    system.path("/etc/pve/qemu-server").mkdir(parents=True)
    system.path("/etc/pve/qemu-server/100.conf").write_text(
        f"name: pve\nmemory: {GUEST_MIB}\nballoon: 600\nshares: 0\n")
    with ContainedGuest(system, "pve", qmp_path=sockets / "100.qmp",
                        extra=["-pidfile", sockets / "100.pid"]) as vm:
        shrinks(vm)
        assert system.vm("pve")["backend"] == "proxmox"
        assert system.vm("pve")["facts"]["cpu_clock_readable"]


def test_a_purge_gives_memory_back_and_leaves_nothing(system, guest):
    shrinks(guest)
    system.run("dpkg --purge aerostat")
    is_restored(guest)
    assert system.unit("ActiveState") == "inactive"
    assert system.run("find /etc /usr /var/lib -name 'aerostat*'") == ""


def test_meson_install_sizes_a_guest(system, guest):
    system.run("cp -a /root/installed/. / && systemctl daemon-reload")
    configure(system)
    system.run("systemctl start aerostat")
    assert "/usr/local/sbin/aerostatd" in system.unit("ExecStart")
    shrinks(guest)
    system.run("systemctl stop aerostat")
    is_restored(guest)
