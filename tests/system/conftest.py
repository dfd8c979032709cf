import shutil
import subprocess
from pathlib import Path

import pytest

from guest.lab import Lab
from system.container import ContainedGuest, Container

CHECKOUT = Path(__file__).resolve().parents[2]
FIRST_RELEASE = "00aafd3"
# What libvirt cannot do to its guests from inside a container.
QEMU_CONF = """
security_driver = "none"
namespaces = []
cgroup_controllers = []
remember_owner = 0
dynamic_ownership = 0
"""
# The container shares this machine's kernel. Its /sys is read-only, and the unit is not told of it.
NO_TUNING = "[Service]\nUnsetEnvironment=AEROSTAT_MAX_PTES_NONE\n"


def run(*command):
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def add_packages(folder, scratch):
    """The checkout's package, and the same with a higher version."""
    [package] = CHECKOUT.glob("aerostat_*.deb")
    shutil.copy(package, folder / "first.deb")
    run("dpkg-deb", "--raw-extract", package, scratch)
    run("sed", "-i", "/^Version:/s/$/.1/", scratch / "DEBIAN/control")
    run("dpkg-deb", "--build", scratch, folder / "second.deb")


def add_first_release(folder, scratch):
    """Release 0.1.0, built from the checkout's history and then kept."""
    package = CHECKOUT / "build/system/aerostat_0.1.0.deb"
    if not package.exists():
        run("git", "-c", "safe.directory=*", "clone", "--quiet", CHECKOUT, scratch)
        run("git", "-C", scratch, "checkout", "--quiet", FIRST_RELEASE)
        run(scratch / "debian/build-package")
        shutil.copy(*scratch.glob("aerostat_0.1.0_*.deb"), package)
    shutil.copy(package, folder / "0.1.0.deb")


def add_meson_install(folder, scratch):
    """What `meson install` makes of a clone, to be copied over the container's root."""
    run("git", "-c", "safe.directory=*", "clone", "--quiet", CHECKOUT, scratch)
    run("meson", "setup", "-Dtests=disabled", scratch / "build", scratch)
    run("meson", "install", "-C", scratch / "build", "--destdir", folder / "installed")


@pytest.fixture(scope="session")
def system(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("system")
    root = scratch / "root"
    root.mkdir()
    run("tar", "--extract", "--file", CHECKOUT / "build/system/root.tar", "--directory", root)
    (root / "etc/libvirt/qemu.conf").write_text(QEMU_CONF)
    (root / "etc/systemd/system/aerostat.service.d").mkdir()
    (root / "etc/systemd/system/aerostat.service.d/no-tuning.conf").write_text(NO_TUNING)
    add_packages(root / "root", scratch / "package")
    add_first_release(root / "root", scratch / "release")
    add_meson_install(root / "root", scratch / "clone")
    with Lab() as lab:
        yield Container(lab, root)
    shutil.rmtree(scratch)


@pytest.fixture(scope="session")
def guest(system):
    with ContainedGuest(system, "web") as guest:
        yield guest


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    """Shows the service's journal beside a failure."""
    report = (yield).get_result()
    system = getattr(item, "funcargs", {}).get("system")
    if report.when == "call" and report.failed and system:
        report.sections.append(("journal", system.run("journalctl -u aerostat -n 60")))
