"""A libvirtd of the test's own on qemu:///session, and a test guest under it."""
import contextlib
import os
import pwd
import shutil
import signal
import subprocess

from guest import virtio_mem
from guest.inside import Guest
from guest.qemu import MonitoredGuest, on_off
from programs.daemon_process import Daemon, built_daemon
from programs.qmp_client import Qmp
from programs.waiting import spawn, wait_for

URI = "qemu:///session"
DOMAIN = """
<domain type='qemu' xmlns:qemu='http://libvirt.org/schemas/domain/qemu/1.0'>
  <name>{guest.name}</name>
  {memory}
  <os>
    <type arch='x86_64' machine='pc'>hvm</type>
    <kernel>{home}/vmlinuz</kernel>
    <initrd>{home}/initrd</initrd>
    <cmdline>{kernel_options}</cmdline>
  </os>
  <features><acpi/>{features}</features>
  <devices>
    <controller type='usb' model='none'/>
    <serial type='file'><source path='{guest.console_path}'/></serial>
    <serial type='unix'><source mode='bind' path='{guest.shell_path}'/></serial>
    <memballoon model='virtio' autodeflate='{autodeflate}'/>
    {memory_device}
    {disks}
  </devices>
  {more}
</domain>
"""
MONITOR = ("<qemu:commandline><qemu:arg value='-qmp'/>"
           "<qemu:arg value='unix:{},server=on,wait=off'/></qemu:commandline>")


def domain_xml(guest, home, deflate_on_oom=True, more_kernel_options="", features="", more="",
               virtio_mem_mib=0, disks=""):
    """`home` holds the guest's kernel and initrd."""
    return DOMAIN.format(
        guest=guest, home=home, autodeflate=on_off(deflate_on_oom), features=features,
        kernel_options=f"{guest.kernel_options()} {more_kernel_options}", more=more, disks=disks,
        **virtio_mem.domain_parts(guest.max_mib, virtio_mem_mib))


class LibvirtSession:
    """Everything in it runs as an unprivileged user: nobody, if the test runs as root."""

    def __init__(self, lab, name="home"):
        self.lab = lab
        self.home = lab.directory / name
        self.user = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
        self._as_user = ["env", f"HOME={self.home}", "LIBVIRT_AUTOSTART=0",
                         *(f"XDG_{kind}={self.home}" for kind in
                           ("RUNTIME_DIR", "CONFIG_HOME", "CACHE_HOME", "DATA_HOME"))]
        if os.geteuid() == 0:
            self._as_user += ["setpriv", f"--reuid={self.user.pw_uid}", "--clear-groups",
                              f"--regid={self.user.pw_gid}", "--pdeathsig=keep"]
        self._furnish_home()
        self._start_libvirtd()
        lab.callback(self._stop_libvirtd)

    def _furnish_home(self):
        """Copies in what the user may not be able to read in the checkout."""
        self.lab.directory.chmod(0o711)
        (self.home / "libvirt").mkdir(parents=True)
        # Otherwise libvirtd starts a virtlogd, which outlives it.
        (self.home / "libvirt/qemu.conf").write_text('stdio_handler = "file"\n')
        for path in (self.lab.image / "vmlinuz", self.lab.image / "initrd", built_daemon(),
                     built_daemon().with_name("aerostat")):
            shutil.copy(path, self.home)
        self._hand_over(self.home)

    def _hand_over(self, directory):
        for path in (directory, *directory.rglob("*")):
            os.chown(path, self.user.pw_uid, -1)

    def _start_libvirtd(self):
        with open(self.lab.directory / "libvirtd.log", "ab") as log:
            self._libvirtd = spawn([*self._as_user, "/usr/sbin/libvirtd"], stdout=log, stderr=log,
                                   cwd=self.home)
        wait_for(lambda: self.virsh("version", check=False), "libvirtd", 120, every_s=0.25)

    def _stop_libvirtd(self):
        self._libvirtd.terminate()
        self._libvirtd.wait(60)

    def restart_libvirtd(self):
        self._stop_libvirtd()
        self._start_libvirtd()

    def virsh(self, *arguments, check=True):
        return self.run_command("virsh", "--quiet", "--connect", URI, *arguments, check=check)

    def run_command(self, *words, check=True):
        result = subprocess.run([*self._as_user, *words], capture_output=True, text=True,
                                timeout=120, cwd=self.home)
        assert result.returncode == 0 or not check, result.stderr
        return result.stdout if result.returncode == 0 else None

    def new_daemon(self, **settings):
        daemon = Daemon(self.home / "aerostatd", wrapper=self._as_user, libvirt=URI, **settings)
        self._hand_over(daemon.directory)
        return daemon

    def manage(self, **settings):
        return self.lab.run_daemon(self.new_daemon(**settings))

    def pid(self, name):
        return int((self.home / f"libvirt/qemu/run/{name}.pid").read_text())

    def adopt(self, name):
        """QEMU outlives libvirtd, so it is killed at the end. Returns its pidfd."""
        qemu = os.pidfd_open(self.pid(name))
        self.lab.callback(kill_and_close, qemu)
        return qemu

    def boot(self, name, max_mib, **options):
        return self._boot(LibvirtGuest(self, name, max_mib), **options)

    def boot_monitored(self, name, max_mib, **options):
        """The test gets a monitor of its own, which taints the domain."""
        guest = MonitoredGuest(name, self.home, max_mib)
        path = self.home / f"{name}.view"
        self._boot(guest, more=MONITOR.format(path), **options)
        guest.qmp = self.lab.enter_context(contextlib.closing(Qmp.connect(path)))
        return guest

    def _boot(self, guest, **options):
        self.lab.guests.append(guest)
        definition = self.home / f"{guest.name}.xml"
        definition.write_text(domain_xml(guest, self.home, **options))
        definition.chmod(0o644)
        self.virsh("define", definition)
        self.virsh("start", guest.name)
        self.adopt(guest.name)
        guest.wait_for_boot()
        return guest


def kill_and_close(pidfd):
    with contextlib.suppress(ProcessLookupError):
        signal.pidfd_send_signal(pidfd, signal.SIGKILL)
    os.close(pidfd)


class LibvirtGuest(Guest):
    def __init__(self, session, name, max_mib):
        super().__init__(name, session.home, max_mib)
        self.session = session

    def size_mib(self):
        words = self.session.virsh("dommemstat", self.name).split()
        plugged_mib = virtio_mem.plugged_mib(self.session.virsh("dumpxml", self.name))
        return int(words[words.index("actual") + 1]) / 1024 + plugged_mib

    def rss_mib(self):
        words = self.session.virsh("dommemstat", self.name).split()
        return int(words[words.index("rss") + 1]) / 1024

    def definition(self):
        return self.session.virsh("dumpxml", "--inactive", self.name)

    def tainted(self):
        return "tainted" in self.session.virsh("dominfo", self.name)
