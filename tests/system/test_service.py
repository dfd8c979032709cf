"""The life of the service, from installation to purge. Each test starts where the last ended."""
import re

from programs.waiting import holds_for, wait_for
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


def test_the_burst_guard_follows_the_guests_clock(system, guest):
    assert system.vm("web")["facts"]["cpu_clock_readable"]
    wait_for(lambda: system.vm("web")["sample_age_s"] > 3, "a rest between samples", 120)
    job = guest.spin()
    wait_for(lambda: holds_for(lambda: system.vm("web")["sample_age_s"] < 2, 5),
             "one sample after another", 60)
    job.stop()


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
    system.path(DROP_IN).write_text("[defaults]\nreclaim = pressure\n")
    pid = system.unit("MainPID")
    system.run(f"kill -9 {pid}")
    wait_for_restart(system, pid)
    is_restored(guest)
    giver = system.journal("VM=web REASON=release")[-1]["_PID"]
    assert int(pid) < int(giver) < int(system.unit("MainPID"))

    system.path(DROP_IN).unlink()
    system.run("systemctl stop aerostat && systemctl start aerostat")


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


def releases(system):
    return len(system.journal("REASON=release"))


def test_a_restart_keeps_sizes_and_savings(system, guest):
    shrinks(guest)
    before, saved_bytes = releases(system), system.vm("web")["saved_bytes"]
    system.run("systemctl restart aerostat")
    wait_for(lambda: (vm := system.vm("web")) and vm["state"] == "managed", "management")
    assert releases(system) == before and system.vm("web")["size_bytes"] <= SHRUNK_MIB << 20
    assert system.vm("web")["saved_bytes"] >= saved_bytes - (16 << 20)


def test_a_restart_whose_start_fails_gives_memory_back(system, guest):
    system.path(DROP_IN).write_text("half an edit")
    assert not system.succeeds("systemctl restart aerostat")
    is_restored(guest)
    system.path(DROP_IN).unlink()
    system.run("systemctl start aerostat")


def test_it_runs_before_the_guests_start_and_gives_back_before_they_stop(system, guest):
    """Each target queues its jobs as one transaction, as a boot and a shutdown do."""
    system.path("/etc/systemd/system/pve-guests.service").write_text("""
        [Service]
        Type=oneshot
        RemainAfterExit=yes
        ExecStart=/usr/bin/aerostat status
        ExecStop=/bin/sh -c 'journalctl --sync; journalctl -t aerostatd -o cat > /root/at-stop'
    """)
    system.run("systemctl stop aerostat")
    system.path("/etc/systemd/system/up.target").write_text(
        "[Unit]\nRequires=aerostat.service pve-guests.service\n")
    system.run("systemctl daemon-reload && systemctl start up.target")
    shrinks(guest)
    system.path("/etc/systemd/system/down.target").write_text(
        "[Unit]\nConflicts=aerostat.service pve-guests.service\n"
        "After=aerostat.service pve-guests.service\n")
    system.run("systemctl daemon-reload && systemctl start down.target")
    this_run = system.path("/root/at-stop").read_text().rpartition(" started.")[2]
    assert "giving its memory back" in this_run and "aerostatd stopped." in this_run
    system.run("systemctl start aerostat")


def test_an_upgrade_restarts_it_and_keeps_sizes_and_the_configuration(system, guest):
    shrinks(guest)
    before = releases(system)
    pid = system.unit("MainPID")
    edited = system.path(CONFIGURATION).read_text()
    system.run("dpkg --install /root/second.deb")
    wait_for_restart(system, pid)
    assert system.path(CONFIGURATION).read_text() == edited
    assert releases(system) == before


def test_libvirt_works_in_the_sandbox(system):
    assert "aerostat.service" in system.run("systemctl show -p After libvirt-guests")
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


def leftovers(system):
    """The unit's drop-in folder is the test's own."""
    return system.run("find /etc /usr /var/lib -name 'aerostat*' ! -name aerostat.service.d")


def test_a_removal_gives_back_what_a_dead_daemon_still_owes(system, guest):
    shrinks(guest)
    system.run("systemctl stop aerostat")
    is_restored(guest)
    system.run("aerostatd > /dev/null 2>&1 & echo $! > /root/pid")
    shrinks(guest)
    system.run("kill -9 $(cat /root/pid) && dpkg --remove aerostat")
    is_restored(guest)
    system.run("dpkg --install /root/second.deb && systemctl start aerostat")


def test_a_purge_gives_memory_back_whatever_the_budget_and_leaves_nothing(system, guest):
    system.path(DROP_IN).write_text("[daemon]\nbudget = 800M\n")
    system.run("systemctl reload aerostat")
    system.path(DROP_IN).unlink()
    shrinks(guest)
    system.run("dpkg --purge aerostat")
    is_restored(guest)
    assert system.unit("ActiveState") == "inactive"
    assert leftovers(system) == ""


def test_an_upgrade_from_0_1_0_keeps_the_guest_its_pause_and_the_configuration(system, guest):
    system.run("dpkg --install /root/0.1.0.deb")
    configure(system)
    system.run("systemctl enable --now aerostat")
    shrinks(guest)
    system.run("aerostat pause web")
    pid = system.unit("MainPID")
    system.run("dpkg --force-confold --install /root/first.deb")
    wait_for_restart(system, pid)
    assert "0.2.0" in system.run(f"/proc/{system.unit('MainPID')}/exe --version")
    wait_for(lambda: (system.vm("web") or {}).get("state") == "paused", "the pause", 60)
    assert system.unit("UnitFileState") == "enabled"
    system.run("aerostat resume web")
    shrinks(guest)
    system.run("dpkg --purge aerostat")
    is_restored(guest)
    assert leftovers(system) == ""


def test_meson_install_sizes_a_guest(system, guest):
    system.run("cp -a /root/installed/. / && systemctl daemon-reload")
    configure(system)
    system.run("systemctl start aerostat")
    assert "/usr/local/sbin/aerostatd" in system.unit("ExecStart")
    shrinks(guest)
    system.run("systemctl stop aerostat")
    is_restored(guest)
