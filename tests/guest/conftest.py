import pytest

from guest.lab import Lab


def pytest_configure(config):
    config.addinivalue_line("markers", "quick: short enough for ./run test")


def pytest_collection_modifyitems(items):
    """The groups at full load take longest, so they start first."""
    items.sort(key=lambda item: not item.get_closest_marker("xdist_group"))


@pytest.fixture
def lab(request):
    """No test may harm a guest, whatever else it checks.

    Under pytest-xdist, tests run side by side. Those that load a guest fully are in one of two
    groups, each of which runs one test at a time. The other guests give way to them."""
    shared = hasattr(request.config, "workerinput")
    gives_way = shared and not request.node.get_closest_marker("xdist_group")
    with Lab(shared, niceness=5 if gives_way else 0) as lab:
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
