"""A minimal Debian, booted by its own systemd, with no network, and lab guests inside it."""
import json
import os
import subprocess
from pathlib import Path

from guest.inside import Guest
from guest.libvirt_session import domain_xml
from guest.qemu import QemuGuest
from programs.waiting import spawn, wait_for

GUEST_MIB = 1024


class Container:
    """The lab's directory and guest image have the same paths inside it as outside."""

    def __init__(self, lab, root):
        self.lab = lab
        self.root = root
        self.image = lab.directory / "image"
        self.image.mkdir()
        lab.directory.chmod(0o777)
        log = lab.enter_context(open(lab.directory / "container.log", "wb"))
        without_systemd = [] if os.path.isdir("/run/systemd/system") else ["--keep-unit"]
        self._nspawn = spawn(
            ["systemd-nspawn", "--boot", "--directory", root, "--private-network", "--register=no",
             "--link-journal=no", "--bind", lab.directory, f"--bind-ro={lab.image}:{self.image}",
             *without_systemd], stdout=log, stderr=log)
        lab.callback(self._shut_down)
        init = wait_for(self._find_init, "the container's systemd", 60)
        self.enter = ["nsenter", "--all", "--target", init,
                      "env", "-i", "PATH=/usr/local/bin:/usr/sbin:/usr/bin", "LANG=C.UTF-8"]
        wait_for(lambda: self.succeeds("systemctl is-active multi-user.target"), "the boot", 180, 1)

    def _find_init(self):
        assert self._nspawn.poll() is None, (self.lab.directory / "container.log").read_text()
        return subprocess.run(["pgrep", "--parent", str(self._nspawn.pid), "--exact", "systemd"],
                              capture_output=True, text=True).stdout.strip()

    def _shut_down(self):
        self._nspawn.terminate()
        self._nspawn.wait(180)

    def _shell(self, command):
        return subprocess.run([*self.enter, "sh", "-c", command], stdin=subprocess.DEVNULL,
                              capture_output=True, text=True, timeout=300)

    def succeeds(self, command):
        return self._shell(command).returncode == 0

    def run(self, command):
        result = self._shell(command)
        assert result.returncode == 0, f"{command}: {result.stdout}{result.stderr}"
        return result.stdout.strip()

    def path(self, inside):
        return self.root / Path(inside).relative_to("/")

    def unit(self, name):
        """A property of aerostat.service."""
        return self.run(f"systemctl show --value --property={name} aerostat")

    def journal(self, match=""):
        lines = self.run(f"journalctl --sync; journalctl -o json -t aerostatd {match}")
        return [json.loads(line) for line in lines.splitlines()]

    def status(self):
        return json.loads(self.run("aerostat status --json"))

    def vm(self, name):
        return next((vm for vm in self.status()["vms"] if vm["name"] == name), None)


class ContainedGuest(QemuGuest):
    """A service of the container, as a user who is not root and whose sockets are private."""

    def __init__(self, container, name, **options):
        super().__init__(name, container.lab.directory, container.image, GUEST_MIB,
                         deflate_on_oom=True, **options)
        self.container = container
        self._command = [*container.enter, "systemd-run", "--wait", "--uid=nobody",
                         "--property=UMask=0077", f"--unit={name}", *self._command]

    def __enter__(self):
        self.start()
        self.wait_for_boot()
        return self

    def __exit__(self, *exception):
        self.container.run(f"systemctl stop {self.name}")
        self.close()
        assert self.unharmed(), self.console()


class ContainedDomain(Guest):
    """A domain of the container's qemu:///system."""

    def __init__(self, container, name):
        super().__init__(name, container.lab.directory, GUEST_MIB)
        self.container = container

    def __enter__(self):
        self.container.path("/root/domain.xml").write_text(domain_xml(self, self.container.image))
        self.container.run(f"virsh define /root/domain.xml && virsh start {self.name}")
        self.wait_for_boot()
        return self

    def __exit__(self, *exception):
        self.container.run(f"virsh destroy {self.name}")
        assert self.unharmed(), self.console()

    def size_mib(self):
        words = self.container.run(f"virsh dommemstat {self.name}").split()
        return int(words[words.index("actual") + 1]) / 1024
