"""Finds the programs under test. AEROSTAT_BUILD names the build directory."""
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


@pytest.fixture(scope="session")
def build():
    return Path(os.environ.get("AEROSTAT_BUILD", ROOT / "build/release")).resolve()


@pytest.fixture(scope="session")
def aerostat(build):
    return build / "daemon/aerostat"


@pytest.fixture(scope="session")
def aerostatd(build):
    return build / "daemon/aerostatd"
