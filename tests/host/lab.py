"""An emulated Debian 13 host, with the package under its systemd and KVM guests under its libvirt.

    with Host(logs, 5120) as host:
        host.manage()
        assert host.boot("g1", 3072).allocate(500).holds()

Its console, journal and memory trace, and each guest's console, are written to `logs`.
"""
import contextlib
import json
import re
import shlex
import shutil
import tarfile
import tempfile
from pathlib import Path

from guest.inside import FULL_SPEED, Guest, Job
from guest.lab import IMAGE
from programs.waiting import spawn, wait_for

BUILD = IMAGE.parent / "host"
BOOT_TIMEOUT_S = 600
GUEST_NAMES = [f"g{number}" for number in range(1, 9)]
KHUGEPAGED = "/sys/kernel/mm/transparent_hugepage/khugepaged"
# `max` can run KVM. The features that are off are slow to emulate.
CPU = "max,erms=off,fsrm=off,la57=off"
# As platforms make them: with free page reporting, by default with no deflate-on-oom, and with no
# HPET. Even unused, one wakes its QEMU 200 times a second, which takes a sixth of this host's CPU.
DOMAIN = """
<domain type='kvm'>
  <name>{guest.name}</name>
  <memory unit='MiB'>{guest.max_mib}</memory>
  <resource><partition>{partition}</partition></resource>
  <os>
    <type arch='x86_64' machine='pc'>hvm</type>
    <kernel>/srv/vmlinuz</kernel>
    <initrd>/srv/initrd</initrd>
    <cmdline>{kernel_options}</cmdline>
  </os>
  <features><acpi/></features>
  <clock offset='utc'><timer name='hpet' present='no'/></clock>
  <on_reboot>destroy</on_reboot>
  <devices>
    <controller type='usb' model='none'/>
    <disk type='block'>
      <driver name='qemu' type='raw' cache='none'/>
      <source dev='/dev/vdc'/><target dev='vda' bus='virtio'/><serial>data</serial><readonly/>
    </disk>
    <serial type='pipe'><source path='/srv/{guest.name}.console'/></serial>
    <serial type='pipe'><source path='/srv/{guest.name}.shell'/></serial>
    <memballoon model='virtio' freePageReporting='on' autodeflate='{autodeflate}'/>
  </devices>
</domain>
"""


def built_package():
    [package] = BUILD.glob("package/aerostat_*.deb")
    return package


class Host(Guest):
    """It has one vCPU: with two, its guests reset and its kernel panics."""

    def __init__(self, logs, max_mib):
        shutil.rmtree(logs, ignore_errors=True)
        logs.mkdir(parents=True)
        super().__init__("host", logs, max_mib)
        self.logs = logs
        self.guests = []

    def __enter__(self):
        with contextlib.ExitStack() as setup:
            scratch = Path(setup.enter_context(tempfile.TemporaryDirectory(prefix="host-")))
            self.shell_path = scratch / "shell"
            self._pack(scratch / "files.tar")
            self._qemu = spawn(self._command(scratch / "files.tar"))
            setup.callback(self._qemu.wait)
            setup.callback(self._qemu.kill)
            wait_for(self.boots, "the host to boot", BOOT_TIMEOUT_S, 0.5)
            self.run("udevadm settle")  # for /dev/kvm and the ports
            self.run("tar -xf /dev/vdb --no-same-owner -C /srv && dpkg -i /srv/aerostat.deb")
            self._stream("journalctl --follow --lines=all -o short-monotonic", "journal")
            self._stream("lab-trace", "trace")
            self._cleanup = setup.pop_all()
        return self

    def __exit__(self, *exception):
        self._cleanup.close()

    @staticmethod
    def _pack(path):
        with tarfile.open(path, "w") as files:
            files.add(built_package(), "aerostat.deb")
            files.add(IMAGE / "vmlinuz", "vmlinuz")
            files.add(IMAGE / "initrd", "initrd")

    def _command(self, files):
        command = [
            BUILD / "qemu10/qemu-system-x86_64", "-accel", "tcg", "-cpu", CPU, "-m", self.max_mib,
            "-nodefaults", "-no-user-config", "-display", "none", "-no-reboot",
            "-kernel", BUILD / "machine/vmlinuz", "-initrd", BUILD / "machine/initrd",
            "-append", "root=/dev/vda rw console=ttyS0 quiet no_timer_check mitigations=off",
            "-serial", f"file:{self.console_path}",
            "-serial", f"unix:{self.shell_path},server=on,wait=off",
            "-drive", f"file={BUILD}/machine/disk,format=raw,if=virtio,snapshot=on",
            "-drive", f"file={files},format=raw,if=virtio,readonly=on",
            "-drive", f"file={BUILD}/data,format=raw,if=virtio,readonly=on",
            "-device", "virtio-serial-pci"]
        for name in ["journal", "trace", *(f"{guest}.console" for guest in GUEST_NAMES)]:
            command += ["-chardev", f"file,id={name},path={self.logs / name}",
                        "-device", f"virtserialport,chardev={name},name={name}"]
        return command

    def _stream(self, command, log_name):
        self.run(f"({command} > /dev/virtio-ports/{log_name} 2>&1 &)")

    def run(self, command, timeout_s=180):
        return super().run(command, timeout_s).strip()

    def virsh(self, arguments):
        """With a terminal it would start a password agent, and take twice as long."""
        return self.run(f"setsid --wait virsh {arguments}")

    def manage(self, configuration=""):
        """Starts the service, with its defaults unless given a drop-in's text."""
        self.write("/etc/aerostat/aerostat.conf.d/test.conf", configuration)
        self.run("systemctl enable --now aerostat")

    def write(self, path, text):
        lines = " ".join(map(shlex.quote, text.splitlines()))
        self.run(f"mkdir -p {Path(path).parent} && printf '%s\\n' {lines} > {path}")

    def add_guest(self, name, max_mib):
        """Makes its serial ports' pipes. `name` is one of GUEST_NAMES."""
        self.guests.append(Domain(self, name, max_mib))
        self.run(f"mkfifo -m 666 /srv/{name}.console.in /srv/{name}.console.out"
                 f" /srv/{name}.shell.in /srv/{name}.shell.out")
        self._stream(f"cat <> /srv/{name}.console.out", f"{name}.console")
        return self.guests[-1]

    def boot(self, name, max_mib, deflate_on_oom=False, partition="/machine"):
        guest = self.add_guest(name, max_mib)
        self.write(f"/srv/{name}.xml", DOMAIN.format(
            guest=guest, partition=partition, kernel_options=guest.kernel_options(),
            autodeflate="on" if deflate_on_oom else "off"))
        self.virsh(f"define /srv/{name}.xml")
        self.virsh(f"start {name}")
        wait_for(lambda: guest.boots() or self.oom_kills(), f"{name} to boot", BOOT_TIMEOUT_S, 0.5)
        return guest

    def vm(self, name):
        """That VM's part of the daemon's status."""
        status = json.loads(self.run("aerostat status --json"))
        return next(vm for vm in status["vms"] if vm["name"] == name)

    def journal(self):
        return (self.logs / "journal").read_text(errors="replace")

    def trace(self):
        """Every five seconds: time_s, and in MiB `available` and each guest's RSS by its name."""
        lines = re.findall(r"^@ (.*)\n", (self.logs / "trace").read_text(errors="replace"), re.M)
        return [{name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", line)}
                for line in lines]

    def kills(self):
        """By the OOM killer of the host or of a guest."""
        return {each.name: each.oom_kills() for each in [self, *self.guests] if not each.unharmed()}


class Domain(Guest):
    """The busybox guest. Its commands give no output, but its jobs report on its console."""

    SIZE_POLL_S = 5  # Each look takes a second of the host's one CPU.

    def __init__(self, host, name, max_mib):
        super().__init__(name, host.logs, max_mib)
        self.host = host

    def run(self, command):
        # Opened for reading too, so that it does not wait for a QEMU that was killed.
        self.host.run(f"echo {shlex.quote(command)} 1<> /srv/{self.name}.shell.in")

    def read_once(self, mib):
        """Reports only its status: a serial port is slow under two levels of QEMU."""
        return Job(self, "read", mib, FULL_SPEED, 1, "> /dev/null")

    def size_mib(self):
        words = self.host.virsh(f"dommemstat {self.name}").split()
        return int(words[words.index("actual") + 1]) / 1024

    def rss_mib(self):
        return self.host.trace()[-1][self.name]
