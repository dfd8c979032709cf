"""Each query of the Grafana dashboard, against a real Prometheus that scrapes the daemon."""
import json
import re
from pathlib import Path
from urllib.parse import urlencode

from programs.fake_qemu import FakeQemu
from programs.operating import free_address, http_get, prometheus
from programs.scene import managing
from programs.waiting import wait_for

DASHBOARD = json.loads(
    (Path(__file__).resolve().parents[2] / "conf/grafana/aerostat.json").read_text())


def ask(web, query, vm=".*"):
    """The series, with the variables filled in as Grafana does."""
    query = query.replace("$host", ".*").replace("$vm", vm).replace("$__range", "300s")
    try:
        status, body = http_get(web, "/api/v1/query?" + urlencode({"query": query}))
    except ConnectionError:
        return []
    assert status in (200, 503), (query, body)
    return json.loads(body)["data"]["result"] if status == 200 else []


def test_every_query_finds_series_with_the_labels_that_it_shows(aerostatd, tmp_path):
    with FakeQemu(tmp_path / "a.qmp", name="twin", need_mib=300), \
            FakeQemu(tmp_path / "b.qmp", name="twin", need_mib=400), \
            FakeQemu(tmp_path / "c.qmp", name="db", need_mib=500), \
            managing(aerostatd, tmp_path, metrics_listen=free_address()) as daemon, \
            prometheus(tmp_path, [daemon.settings["metrics_listen"]]) as web:
        targets = [target for panel in DASHBOARD["panels"] for target in panel["targets"]]
        for target in targets:
            found = wait_for(lambda: ask(web, target["expr"]), target["expr"], 60, 0.2)
            assert set(re.findall(r"{{(\w+)}}", target["legendFormat"])) <= set(found[0]["metric"])

        for variable in DASHBOARD["templating"]["list"][1:]:
            query, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
            assert label in ask(web, query)[0]["metric"]

        need = next(target["expr"] for target in targets if target["legendFormat"] == "need")
        wait_for(lambda: float(ask(web, need, "twin")[0]["value"][1]) == 700 << 20, "both twins")
