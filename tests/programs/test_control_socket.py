"""Who may use the control socket, and what a bad client can do to the daemon: nothing."""
import contextlib
import grp
import json
import os
import resource
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest

from programs.daemon_process import Daemon
from programs.operating import connect, free_address, request, scrape
from programs.waiting import wait_for

NOBODY = 65534
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="acting as another user needs root")


@pytest.fixture
def daemon(aerostatd):
    with Daemon(aerostatd, metrics_listen=free_address()) as running:
        yield running


def descriptors(daemon):
    return [int(name) for name in os.listdir(f"/proc/{daemon.process.pid}/fd")]


def cpu_s(daemon):
    return int(Path(f"/proc/{daemon.process.pid}/schedstat").read_text().split()[0]) / 1e9


def connect_to_metrics(daemon):
    address, port = daemon.settings["metrics_listen"].split(":")
    return socket.create_connection((address, int(port)), timeout=30)


def as_nobody(daemon, *words, group=NOBODY, extra_groups=()):
    daemon.directory.chmod(0o755)
    program = shutil.copy(daemon.program.with_name("aerostat"), daemon.directory)
    return subprocess.run([program, *words, "--socket", daemon.settings["control_socket"]],
                          user=NOBODY, group=group, extra_groups=extra_groups,
                          capture_output=True, text=True, timeout=60)


@needs_root
def test_another_user_gets_nothing(daemon):
    for mode in 0o600, 0o666:  # The credentials decide, even if the file's mode is loosened.
        assert daemon.settings["control_socket"].stat().st_mode & 0o777 == 0o600
        daemon.settings["control_socket"].chmod(mode)
        result = as_nobody(daemon, "status")
        assert (result.returncode, result.stdout) == (1, "")
        assert "permission denied" in result.stderr


@needs_root
def test_the_group_may_read_but_not_change(aerostatd):
    group = grp.getgrnam("users").gr_gid
    with Daemon(aerostatd, control_group="users") as daemon:
        assert as_nobody(daemon, "status", group=group).returncode == 0
        assert as_nobody(daemon, "status", extra_groups=[group]).returncode == 0
        assert "permission denied" in as_nobody(daemon, "status").stderr
        for command in "pause", "resume", "release":
            result = as_nobody(daemon, command, group=group)
            assert result.returncode == 1 and "permission denied" in result.stderr
        assert daemon.status()["daemon"]["hold"] == "none"


def test_bad_requests_are_refused_and_change_nothing(daemon):
    for data, cause in [(b"\n", "bad request"), (b"\xff\x00\n", "bad request"),
                        (b"[" * 10000 + b"\n", "bad request"),
                        (b'{"command": "release", "vn": "web"}\n', "vn"),
                        (b'{"command": "release", "vm": null}\n', "bad request"),
                        (b'{"command": "\\u001b[2J"}\n', r"unknown command: \x1b[2J"),
                        (b" " * 20000, "at most 16384 bytes")]:
        assert cause in request(daemon, data)["error"]
    assert daemon.status()["daemon"]["hold"] == "none"


def test_a_request_may_come_in_pieces_and_end_without_a_newline(daemon):
    with connect(daemon) as client, client.makefile() as reply:
        client.sendall(b'{"command":')
        assert daemon.status()
        client.sendall(b'"names"}')
        client.shutdown(socket.SHUT_WR)
        assert json.load(reply)["vms"] == []


@pytest.mark.parametrize("open_one", [connect, connect_to_metrics])
def test_stuck_clients_block_nothing_and_are_bounded(daemon, open_one):
    before = len(descriptors(daemon))
    with contextlib.ExitStack() as stack:
        stuck = []
        for count in range(100):
            stuck.append(stack.enter_context(open_one(daemon)))
            if count % 10 == 0:  # and lets the daemon empty its short backlog
                assert "aerostat_ticks_total" in scrape(daemon)
        assert daemon.cli("pause").returncode == 0
        assert stuck[0].recv(1) == b""
        wait_for(lambda: len(descriptors(daemon)) <= before + 64, "at most 64 clients")
    wait_for(lambda: len(descriptors(daemon)) <= before, "every client to be closed")


def test_a_trickling_client_runs_out_of_time(daemon):
    def hung_up(client):
        try:
            client.sendall(b" ")
        except OSError:
            return True

    with connect(daemon) as control, connect_to_metrics(daemon) as metrics:
        wait_for(lambda: all([hung_up(control), hung_up(metrics)]), "both to be dropped", 40, 0.2)


def test_running_out_of_descriptors_does_not_spin(daemon):
    pid = daemon.process.pid
    limits = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (3, limits[1]))
    with connect(daemon) as control, connect_to_metrics(daemon) as metrics:
        control.sendall(b'{"command": "status"}\n')
        metrics.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
        before_s = cpu_s(daemon)
        time.sleep(1)
        used_s = cpu_s(daemon) - before_s
        resource.prlimit(pid, resource.RLIMIT_NOFILE, limits)
        assert control.recv(10) == b'{"daemon":'
        assert metrics.recv(12) == b"HTTP/1.0 200"
    assert used_s < 0.1


def test_the_folder_is_made_and_the_socket_removed(aerostatd, tmp_path):
    path = tmp_path / "a/b/control"
    with Daemon(aerostatd, control_socket=path):
        assert path.is_socket()
    assert not path.exists()


def test_a_live_socket_or_a_file_is_not_replaced(aerostatd, daemon, tmp_path):
    precious = tmp_path / "file"
    precious.write_text("keep")
    for path, cause in [(daemon.settings["control_socket"], "already running"),
                        (precious, "not a socket")]:
        second = subprocess.run(
            [aerostatd, "--config", daemon.config_path, f"--set=control_socket={path}",
             f"--set=state_dir={tmp_path}/state"], capture_output=True, text=True, timeout=60)
        assert second.returncode != 0 and cause in second.stderr
    assert precious.read_text() == "keep"
    assert daemon.status()["daemon"]["pid"] == daemon.process.pid
