"""tune_host, on a file that stands in for the kernel's."""
import json
import os

import pytest

from programs.daemon_process import Daemon
from programs.waiting import wait_for

HUGE_PAGES = "sys/kernel/mm/transparent_hugepage"


@pytest.fixture
def setting(tmp_path):
    path = tmp_path / HUGE_PAGES / "khugepaged/max_ptes_none"
    path.parent.mkdir(parents=True)
    path.write_text("511\n")
    return path


@pytest.fixture
def service(aerostatd, setting, tmp_path):
    """Makes a daemon with the unit's environment."""
    environment = {"AEROSTAT_MAX_PTES_NONE": setting, "RUNTIME_DIRECTORY": tmp_path}
    return lambda **options: Daemon(aerostatd, environment=environment, **options)


def test_it_is_set_kept_over_a_crash_and_undone(service, setting):
    with service() as daemon:
        daemon.wait_for_log("max_ptes_none from 511 to 0")
        daemon.kill()
        daemon.start()
        assert setting.read_text() == "0\n"
        assert daemon.stop() == 0 and daemon.give_back() == 0
        assert setting.read_text() == "511\n"
        assert "max_ptes_none back to 511" in daemon.log()


@pytest.mark.parametrize("key, off, on", [("tune_host", "no", "yes"), ("dry_run", "yes", "no")])
def test_it_follows_the_settings(service, setting, key, off, on):
    with service(**{key: off}) as daemon:
        assert setting.read_text() == "511\n"
        daemon.reload(**{key: on})
        wait_for(lambda: setting.read_text() == "0\n", "the change")
        daemon.reload(**{key: off})
        wait_for(lambda: setting.read_text() == "511\n", "the former value")


@pytest.mark.parametrize("before, meanwhile", [("0\n", "0\n"), ("511\n", "64\n")])
def test_the_operators_own_value_stays(service, setting, before, meanwhile):
    setting.write_text(before)
    with service() as daemon:
        setting.write_text(meanwhile)
        assert daemon.stop() == 0 and daemon.give_back() == 0
        assert setting.read_text() == meanwhile


def test_a_change_that_could_not_be_undone_is_not_made(service, setting, tmp_path):
    (tmp_path / "max_ptes_none.saved").mkdir()
    with service() as daemon:
        daemon.wait_for_log("Cannot set khugepaged's max_ptes_none")
        assert setting.read_text() == "511\n"


def test_a_daemon_outside_the_unit_changes_nothing(aerostatd, setting, tmp_path):
    with Daemon(aerostatd, environment={"AEROSTAT_HOST_ROOT": tmp_path,
                                        "RUNTIME_DIRECTORY": tmp_path}) as daemon:
        assert setting.read_text() == "511\n" and "khugepaged" not in daemon.log()


@pytest.mark.parametrize("enabled, value, is_noted", [
    ("[always] madvise never", 511, True), ("always [madvise] never", 511, True),
    ("[always] madvise never", 0, False), ("always madvise [never]", 511, False)])
def test_doctor_notes_a_host_that_refills(aerostatd, setting, tmp_path, enabled, value, is_noted):
    (tmp_path / HUGE_PAGES / "enabled").write_text(enabled)
    setting.write_text(f"{value}\n")
    with Daemon(aerostatd) as daemon:
        result = daemon.cli("doctor", "--json", "--config", daemon.config_path,
                            env=os.environ | {"AEROSTAT_HOST_ROOT": str(tmp_path)})
    checks = [finding["check"] for finding in json.loads(result.stdout)["findings"]]
    assert ("huge-pages-refill" in checks) == is_noted
