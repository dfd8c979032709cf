"""The sample configuration, the manuals, the catalog and the unit agree with the programs."""
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SAMPLE = ROOT / "conf/aerostat.conf"
MANUALS = ROOT / "docs/man"


def output(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def settings_in(aerostatd, path):
    dump = output(aerostatd, "--config", path, "--check")
    return re.findall(r"^(\w+) = (\S+) +# (.*)", dump, re.M)


@pytest.fixture(scope="module")
def defaults(aerostatd):
    return [(key, value) for key, value, _ in settings_in(aerostatd, "/dev/null")]


def test_the_sample_sets_nothing(aerostatd):
    assert {origin for _, _, origin in settings_in(aerostatd, SAMPLE)} == {"default"}


def test_the_sample_shows_each_default_in_its_section(aerostatd, defaults, tmp_path):
    uncommented = tmp_path / "aerostat.conf"
    uncommented.write_text(re.sub(r"^#(?=\w)", "", SAMPLE.read_text(), flags=re.M))
    settings = settings_in(aerostatd, uncommented)
    assert [(key, value) for key, value, _ in settings] == defaults
    assert "default" not in {origin for _, _, origin in settings}


def test_the_manual_has_each_setting_with_its_default_and_choices(aerostatd, defaults):
    manual = (MANUALS / "aerostat.conf.5.scd").read_text()
    entries = re.findall(r"^\*(\w+)\* = (\S+)\n((?:\t.*\n)+)", manual, re.M)
    assert [(key, value) for key, value, _ in entries] == defaults
    for key, _, text in entries:
        refusal = subprocess.run([aerostatd, "--config=/dev/null", "--check", f"--set={key}=?"],
                                 capture_output=True, text=True).stderr
        for choice in re.findall(r"\w+", refusal.partition("expected one of")[2]):
            assert f"*{choice}*" in text


def test_the_manuals_example_loads(aerostatd, tmp_path):
    example = tmp_path / "aerostat.conf"
    example.write_text((MANUALS / "aerostat.conf.5.scd").read_text().split("```")[1])
    assert ("budget", "56G") in [setting[:2] for setting in settings_in(aerostatd, example)]


def long_options(text):
    return set(re.findall(r"--[a-z][a-z-]+", text))


def test_the_daemons_manual_has_its_options(aerostatd):
    options = (MANUALS / "aerostatd.8.scd").read_text().split("\n# OPTIONS")[1].split("\n# ")[0]
    assert long_options(options) == long_options(output(aerostatd, "--help"))


def test_the_commands_manual_has_its_commands_and_options(aerostat):
    manual = (MANUALS / "aerostat.1.scd").read_text()
    helps = output(aerostat, "--help")
    for command in re.findall(r"^  (\w+) ", helps, re.M):
        assert f"*{command}*" in manual
        helps += output(aerostat, command, "--help")
    assert long_options(manual) == long_options(helps)


def test_the_catalog_has_each_message_and_uses_real_fields():
    source = (ROOT / "daemon/service/journal.c").read_text()
    catalog = (ROOT / "systemd/aerostat.catalog").read_text()
    explained = re.findall(r"^-- (\w+)\nSubject: .+\n(?:.+\n)+\n[^-\n]", catalog, re.M)
    assert explained and sorted(explained) == sorted(re.findall(r'"([0-9a-f]{32})"', source))
    assert set(re.findall(r"@(\w+)@", catalog)) <= set(re.findall(r'"([A-Z_]+)[="]', source))


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
def test_the_units_exposure_is_at_most_2(build):
    report = output("systemd-analyze", "security", "--offline=true",
                    build / "systemd/aerostat.service")
    assert float(re.search(r"aerostat.service: (\d+\.\d)", report)[1]) <= 2.0


def test_the_units_start_before_the_guests_and_stop_before_them(build):
    def listed(path, key):
        return set(" ".join(re.findall(rf"^{key}=(.*)", path.read_text(), re.M)).split())

    starters = {"libvirt-guests.service", "pve-guests.service"}
    service = build / "systemd/aerostat.service"
    assert starters <= listed(service, "Before") and not starters & listed(service, "After")
    stopper, = listed(service, "Wants")
    assert starters | {"aerostat.service"} <= listed(ROOT / "systemd" / stopper, "After")


def test_installing_keeps_an_edited_configuration(tmp_path):
    def install():
        output(ROOT / "conf/install-unless-present", SAMPLE, "/etc/aerostat/aerostat.conf",
               env={**os.environ, "DESTDIR": str(tmp_path)})

    installed = tmp_path / "etc/aerostat/aerostat.conf"
    install()
    assert installed.read_text() == SAMPLE.read_text()
    installed.write_text("edited")
    install()
    assert installed.read_text() == "edited"
