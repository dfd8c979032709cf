import contextlib

import pytest

from host.lab import BUILD, Host


def pytest_addoption(parser):
    parser.addoption("--guests", type=int, default=3, help="how many guests share the 5G host")
    parser.addoption("--real-time", action="store_true", help="leave khugepaged at its own pace")


@pytest.fixture
def start_host(request):
    """Takes the host's size in MiB. The daemon must not crash, whatever else a test checks."""
    logs = BUILD / "logs" / request.node.name
    print(f"\nLogs: {logs}")
    with contextlib.ExitStack() as stack:
        yield lambda max_mib: stack.enter_context(Host(logs, max_mib))
    assert "aerostat.service: Main process exited" not in (logs / "journal").read_text()
