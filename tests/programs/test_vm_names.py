"""Whatever a VM is called, its name stays text, and the operator can still name that VM."""
import contextlib
import json
import re
import subprocess
from pathlib import Path

import pytest

from programs.daemon_process import Daemon
from programs.fake_qemu import FakeQemu
from programs.operating import Terminal, free_address, scrape, series
from programs.waiting import wait_for

COMPLETION = Path(__file__).resolve().parents[2] / "conf/completion/aerostat"
LABELS = {
    "a\"b'c\\d %s%n": "a\"b'c\\d %s%n",
    "new\nline": r"new\x0aline",
    "esc\x1b[2J\x9b\u202e": r"esc\x1b[2J\u009b\u202e",
    "../up/$(touch ran)`touch ran`": "../up/$(touch ran)`touch ran`",
    "сервер-数据库": "сервер-数据库",
}
UNSAFE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]|^line", re.M)


@pytest.fixture(scope="module")
def host(aerostatd, tmp_path_factory):
    folder = tmp_path_factory.mktemp("names")
    with contextlib.ExitStack() as stack:
        for number, name in enumerate([*LABELS, "twin", "twin"]):
            stack.enter_context(FakeQemu(folder / f"{number} \x1b.qmp", name=name,
                                         deflate_on_oom=False))
        daemon = stack.enter_context(
            Daemon(aerostatd, qmp=f"{folder}/*.qmp", metrics_listen=free_address()))
        wait_for(lambda: len(daemon.status()["vms"]) == len(LABELS) + 2, "every VM")
        yield daemon


@pytest.fixture
def shell(host, tmp_path):
    """An interactive bash with the completion loaded."""
    (tmp_path / "rc").write_text(f"PS1='ready> '; source '{COMPLETION}'")
    with Terminal("env", "-C", tmp_path, f"PATH={host.program.parent}:/usr/bin:/bin",
                  "HISTFILE=", f"AEROSTAT_SOCKET={host.settings['control_socket']}",
                  "bash", "--rcfile", "rc") as terminal:
        terminal.wait_for("ready>")
        yield terminal
    assert not (tmp_path / "ran").exists()


def assert_text(output, labels=tuple(LABELS.values())):
    assert not UNSAFE.search(output)
    for label in labels:
        assert label in output


def test_in_status_doctor_and_the_log(host):
    assert_text(host.cli("status").stdout)
    assert_text(host.cli("doctor", "--config", host.config_path).stdout)
    assert_text(host.log())


def test_in_json(host):
    output = host.cli("status", "--json").stdout
    assert_text(output, [])
    labels = {vm["name"]: vm["label"] for vm in json.loads(output)["vms"]}
    assert labels == LABELS | {"twin": "twin"}


def test_in_metrics(host):
    text = scrape(host)
    assert_text(text, [])
    subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)
    assert {labels["vm"] for labels, _ in series(text, "aerostat_vm_state")} == \
        {*LABELS.values(), "twin"}


def test_in_top(aerostat, host):
    with Terminal(aerostat, "top", "--config", host.config_path) as terminal:
        screen = terminal.wait_for("q quit")
    assert_text(screen, ["Host", r"new\x0aline", r"esc\x1b[2J", "сервер-数据库"])
    columns = {row.index("2.0G") + 3 * ("数据库" in row)  # Each of those takes two columns.
               for row in screen.splitlines() if row.count("2.0G") > 1}
    assert len(columns) == 1


@pytest.mark.parametrize("name", LABELS)
def test_a_vm_answers_to_its_name_and_its_label(host, name):
    for word in name, LABELS[name]:
        assert_text(host.cli("explain", word, env={"LC_ALL": "C"}).stdout, [LABELS[name]])
    assert_text(host.cli("explain", name + "?").stderr, [LABELS[name]])


def test_namesakes_need_a_key(host):
    refused = host.cli("pause", "twin")
    keys = re.findall(r"qmp:\S+", refused.stderr)
    assert refused.returncode == 1 and len(keys) == 2
    assert host.cli("pause", keys[1]).returncode == 0
    assert [vm["key"] for vm in host.status()["vms"] if vm["hold"] == "paused"] == keys[1:]
    host.cli("resume")


def test_the_doctor_s_commands_can_be_pasted(host, tmp_path):
    for name in LABELS:
        host.cli("pause", name)
    advice = host.cli("doctor", "--config", host.config_path).stdout
    commands = re.findall(r"^ +(aerostat resume .+)$", advice, re.M)
    assert len(commands) == len(LABELS)
    subprocess.run(["sh", "-ec", "\n".join(commands)], cwd=tmp_path, check=True,
                   env={"PATH": f"{host.program.parent}:/usr/bin:/bin",
                        "AEROSTAT_SOCKET": host.settings["control_socket"]})
    assert {vm["hold"] for vm in host.status()["vms"]} == {"none"}
    assert not (tmp_path / "ran").exists()


def test_completion_gives_words_that_work(host, shell):
    key = host.vm("twin")["key"]
    cases = [("a", "a\"b'c\\d %s%n"), ("ne", r"new\x0aline"), ("'a", "a\"b'c\\d %s%n"),
             ("../up/\\$\\(touch\\ ", "../up/$(touch ran)`touch ran`"), ("сер", "сервер-数据库"),
             (key[:-8], "twin")]
    for number, (typed, label) in enumerate(cases):
        shell.press("aerostat expl", "Tab", typed, "Tab", f"| sed -n 1s/^/{number}:/p", "Enter")
        shell.wait_for(f"{number}:{label} has 2.0G")


def test_completion_of_commands_and_options(shell):
    shell.press("aerostat re", "Tab", "Tab")
    assert re.search(r"release +replay +report +resume", shell.wait_for("resume"))
    shell.press("C-u", "aerostat top --i", "Tab")
    shell.wait_for("top --interval")
    shell.press("C-u", "aerostat fit --jsonl --he", "Tab")
    shell.wait_for("--jsonl --help")
