"""/metrics, as Prometheus and its tools see it."""
import json
import re
import socket
import subprocess
from pathlib import Path

import pytest

from programs.daemon_process import Daemon
from programs.fake_qemu import TMPFS_MIB, FakeQemu
from programs.operating import free_address, http_get, prometheus, scrape, series
from programs.waiting import wait_for

MIB = 1 << 20
ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="module")
def host(aerostatd, tmp_path_factory):
    folder = tmp_path_factory.mktemp("metrics")
    with FakeQemu(folder / "a.qmp", name="twin", need_mib=300, cache_mib=500), \
            FakeQemu(folder / "b.qmp", name="twin", need_mib=400), \
            FakeQemu(folder / "c.qmp", name="bare", balloon=False), \
            Daemon(aerostatd, qmp=f"{folder}/*.qmp", metrics_listen=free_address()) as daemon:
        wait_for(lambda: len(series(scrape(daemon), "aerostat_vm_need_bytes")) == 2
                 and daemon.vm("bare"), "every VM")
        yield daemon


def test_promtool_finds_no_fault(host):
    result = subprocess.run(["promtool", "check", "metrics"], input=scrape(host), text=True,
                            capture_output=True)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")


def test_namesakes_stay_apart_and_unknown_figures_are_absent(host):
    text = scrape(host)

    def mib_by_socket(name):
        return {labels["key"][-5:]: value / MIB for labels, value in series(text, name)}

    assert mib_by_socket("aerostat_vm_need_bytes") == {"a.qmp": 300, "b.qmp": 400}
    assert mib_by_socket("aerostat_vm_available_bytes") == {"a.qmp": 1748, "b.qmp": 1648}
    assert mib_by_socket("aerostat_vm_cache_bytes")["a.qmp"] == 500 + TMPFS_MIB
    assert ({"state": "left-alone"}, 1) in series(text, "aerostat_vms")


def test_other_requests(host):
    address = host.settings["metrics_listen"]
    assert http_get(address, "/metrics", "HEAD") == (200, "")
    assert http_get(address, "/")[0] == 404
    assert http_get(address, "/metrics", "POST")[0] == 501


def test_the_docs_and_the_alerts_name_the_real_metrics(host):
    real = set(re.findall(r"^# TYPE (\S+)", scrape(host), re.M))

    def named_in(path):
        return set(re.findall(r"\baerostat_\w+", (ROOT / path).read_text()))

    assert named_in("docs/monitoring.md") == real
    assert named_in("conf/prometheus/alerts.yml") <= real


def test_the_alert_rules():
    subprocess.run(["promtool", "test", "rules", ROOT / "conf/prometheus/alerts.test.yml"],
                   check=True)


def test_answers_in_pieces_outlive_their_readers_and_their_vms(aerostatd, build, tmp_path):
    with subprocess.Popen([build / "tests/programs/guest_swarm", tmp_path, "150", "on"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as swarm, \
            Daemon(aerostatd, qmp=f"{tmp_path}/*.qmp", metrics_listen=free_address()) as daemon:
        assert swarm.stdout.readline() == b"ready\n"
        wait_for(lambda: len(daemon.status()["vms"]) == 150, "every VM")
        names = [f"vm{number}" for number in range(150)]
        assert [vm["name"] for vm in daemon.status()["vms"]] == names
        assert [labels["vm"] for labels, _ in
                series(scrape(daemon), "aerostat_vm_grows_total")] == names

        address, port = daemon.settings["metrics_listen"].split(":")
        for _ in range(5):
            with socket.create_connection((address, int(port))) as impatient:
                impatient.sendall(b"GET /metrics HTTP/1.1\r\n\r\n")
                impatient.recv(1)
        swarm.stdin.close()
        wait_for(lambda: "vm=" not in scrape(daemon) and not daemon.status()["vms"],
                 "no VMs", 30, every_s=0)


def test_prometheus_scrapes_two_daemons(aerostatd, host, tmp_path):
    def scraped():
        try:
            status, body = http_get(web, "/api/v1/query?query=aerostat_vm_need_bytes")
        except ConnectionError:
            return False
        found = json.loads(body)["data"]["result"] if status == 200 else []
        return len(found) == 3 and {(each["metric"]["instance"], each["metric"]["vm"],
                                     float(each["value"][1]) / MIB) for each in found}

    with FakeQemu(tmp_path / "db.qmp", need_mib=700), \
            Daemon(aerostatd, qmp=f"{tmp_path}/*.qmp", metrics_listen=free_address()) as other:
        first, second = (daemon.settings["metrics_listen"] for daemon in (host, other))
        with prometheus(tmp_path, [first, second], [ROOT / "conf/prometheus/alerts.yml"]) as web:
            found = wait_for(scraped, "Prometheus to have three series", 60, 0.2)
    assert found == {(first, "twin", 300), (first, "twin", 400), (second, "db", 700)}
