import pytest

from guest.lab import Lab


def pytest_configure(config):
    config.addinivalue_line("markers", "quick: short enough for ./run test")


@pytest.fixture
def lab():
    """No test may harm a guest, whatever else it checks."""
    with Lab() as lab:
        print()
        yield lab
        for guest in lab.guests:
            assert guest.unharmed(), guest.console()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    """Shows the daemons' logs beside a failure."""
    report = (yield).get_result()
    lab = getattr(item, "funcargs", {}).get("lab")
    if report.when == "call" and report.failed and lab:
        report.sections += [("aerostatd", daemon.log()) for daemon in lab.daemons]
