"""A test names its trial in a mark. The selected tests' trials all run side by side."""
import pytest

from apps.trials import Runner, Trial
from apps.workloads import WORKLOADS
from guest.conftest import lab  # noqa: F401


def pytest_addoption(parser):
    parser.addoption("--qemu", choices=["7.2", "10"], default="7.2")
    parser.addoption("--memory", type=int, help="MiB for the guests that run at once")


def pytest_configure(config):
    config.addinivalue_line("markers", "trials(workload, *variants): gives the test their results")


def pytest_generate_tests(metafunc):
    if mark := metafunc.definition.get_closest_marker("trials"):
        name, *variants = mark.args
        qemu = metafunc.config.getoption("qemu")
        trials = [Trial(WORKLOADS[name], variant, qemu, WORKLOADS[name].run_s)
                  for variant in variants]
        metafunc.parametrize("trial", trials, ids=variants)


@pytest.fixture(scope="session")
def results(request):
    trials = set()
    for test in request.session.items:
        if "result" in test.fixturenames:
            trial = test.callspec.params["trial"]
            trials |= {trial, trial.unmanaged()} if "unmanaged" in test.fixturenames else {trial}
    runner = Runner(reuse=True, memory_mib=request.config.getoption("memory"))
    return runner.run(sorted(trials, key=lambda trial: -trial.workload.resident_mib))


@pytest.fixture
def result(results, trial):
    """No trial may harm its guest or end its load, whatever else the test checks."""
    print()
    result = results[trial]
    assert result.kills == 0 and "status" not in result.report, result.log
    return result


@pytest.fixture
def unmanaged(results, trial):
    return results[trial.unmanaged()]
