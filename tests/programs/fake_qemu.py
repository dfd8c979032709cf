"""A scripted QMP server that behaves like QEMU 7.2 with a Linux or Windows guest.

    with FakeQemu(tmp_path / "web.qmp", name="web", need_mib=300) as vm:
        vm.set(need_mib=900)
        wait_for(lambda: vm.size_mib() > 1000, "growth")

Each is a process, so that it has a pid and a CPU clock of its own, and like a real guest it uses
CPU time when it allocates. `Machine` lists all that can be given, set() and got.
"""
import dataclasses
import json
import os
import signal
import socket
import sys
import threading
import time
from pathlib import Path

from programs.qmp_client import BALLOON, MIB, Qmp
from programs.waiting import spawn

MISSING = 2**64 - 1
KERNEL_MIB = 64
TMPFS_MIB = 1  # in Linux's `disk-caches`, and not reclaimable
WINDOWS_CACHE_MIB = 120  # CacheBytes: in use, unlike the standby cache
PAGE_BYTES = 4096
VIRTIO_MEM = "/machine/peripheral/vmem0"
STEP_S = 0.01
ALLOCATED_MIB_PER_CPU_S = 2048
GREETING = {"QMP": {"version": {"qemu": {"micro": 0, "minor": 2, "major": 7}, "package": ""},
                    "capabilities": ["oob"]}}


def fresh(factory):
    return dataclasses.field(default_factory=factory)


@dataclasses.dataclass
class Machine:
    name: str = None
    max_mib: float = 2048
    balloon: bool = True
    deflate_on_oom: bool = True  # as offered; Windows accepts neither
    free_page_reporting: bool = False
    numa_nodes: int = 0
    status: str = "running"
    migration: str = None  # the status in query-migrate
    dimms_mib: list = fresh(list)  # part of max_mib
    devices: dict = fresh(dict)  # more of them, such as {"gpu": "vfio-pci"}
    polling_interval_s: int = 0
    requested_mib: int = None  # of a virtio-mem device, on top of max_mib; None for no device
    block_mib: int = 2
    start_mib: float = None  # a target from before the test; the balloon is there if `driver` is

    system: str = "linux"  # or "windows", or "freebsd", which sends no statistics
    driver: bool = True
    plugs: bool = True  # it has virtio-mem's driver too
    unmovable_mib: int = 0  # plugged memory that it cannot unplug
    answer_delay_s: float = 0  # between a request for statistics and the guest's answer
    answers: bool = True  # False: statistics and the balloon stop, as after a panic
    need_mib: float = 300
    need_mib_per_s: float = 0  # how fast the guest gets to a new need; 0 is at once
    cache_mib: float = 0
    busy: float = 0  # the share of a core that it uses for nothing
    balloon_mib_per_s: float = 8192
    disk_read_bytes: int = 0
    disk_read_requests: int = 0
    statistics: dict = fresh(dict)  # replace the true ones, such as {"stat-swap-in": 4096}

    clock_offset_s: float = 0  # of the stamps on its statistics
    reply_delay_s: float = 0
    split_replies: bool = False  # a few bytes at a time
    raw_replies: dict = fresh(dict)  # command -> Latin-1 text that is sent instead; "" for none
    refused: list = fresh(list)  # commands that fail

    # What happened.
    targets_mib: list = fresh(list)
    requests_mib: list = fresh(list)
    command_counts: dict = fresh(dict)
    connections: int = 0
    oom_kills: int = 0


class CommandError(Exception):
    def __init__(self, description, kind="GenericError"):
        super().__init__(description)
        self.reply = {"error": {"class": kind, "desc": description}}


def toward(value, goal, step):
    return min(goal, value + step) if goal > value else max(goal, value - step)


def use_cpu(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass


class Server:
    """The process's side. QMP's `query-name` is on_query_name(), and so on."""

    def __init__(self, machine):
        self.machine = machine
        self.changed = threading.Condition()
        self.clients = []  # those that get events
        self.target_mib = machine.start_mib or machine.max_mib
        self.size_mib = self.target_mib if machine.driver else machine.max_mib
        self.actual_mib = self.size_mib  # as the driver last reported it
        self.plugged_mib = machine.plugs and machine.requested_mib or 0
        self.used_mib = self.idle_mib = machine.need_mib
        self.unannounced = False
        self.announced_s = 0
        self.next_poll_s = 0
        self.answer_timer = None
        self.faults = 1000
        self.last_sample = {"stats": dict.fromkeys(self.true_statistics(), MISSING),
                            "last-update": 0}
        self.take_sample()

    def driver_runs(self):
        machine = self.machine
        return machine.balloon and machine.driver and machine.answers and self.running()

    def running(self):
        return self.machine.status == "running"

    def true_statistics(self):
        machine = self.machine
        available = max(0, self.size_mib + self.plugged_mib - self.used_mib)
        cache = min(available, machine.cache_mib)
        total = (machine.max_mib if machine.deflate_on_oom else self.size_mib) - KERNEL_MIB
        total += self.plugged_mib
        sizes = {"total-memory": total, "available-memory": available,
                 "disk-caches": cache + TMPFS_MIB, "free-memory": available - cache,
                 "swap-in": 0, "swap-out": 0}
        if machine.system == "windows":  # Its `cache_mib` is standby cache, which counts as free.
            sizes |= {"total-memory": machine.max_mib, "free-memory": available,
                      "available-memory": available + WINDOWS_CACHE_MIB / 2,
                      "disk-caches": WINDOWS_CACHE_MIB}
        return {**{f"stat-{name}": int(mib * MIB) for name, mib in sizes.items()},
                "stat-minor-faults": self.faults, "stat-major-faults": 0,
                "stat-htlb-pgalloc": 0, "stat-htlb-pgfail": 0}

    def accepts(self, feature):
        return self.machine.system == "linux" and getattr(self.machine, feature)

    def request_sample(self):
        """As in QEMU, one request is out at a time."""
        if not self.machine.answer_delay_s:
            self.take_sample()
        elif not self.answer_timer:
            self.answer_timer = threading.Timer(self.machine.answer_delay_s, self.answer_late)
            self.answer_timer.start()

    def answer_late(self):
        with self.changed:
            self.answer_timer = None
            self.take_sample()

    def take_sample(self):
        if self.driver_runs() and self.machine.system != "freebsd":
            self.last_sample = {"stats": self.true_statistics() | self.machine.statistics,
                                "last-update": int(time.time() + self.machine.clock_offset_s)}
            self.next_poll_s = time.monotonic() + self.machine.polling_interval_s

    def allocate(self, elapsed_s):
        machine = self.machine
        step = machine.need_mib_per_s * elapsed_s or float("inf")
        before, self.used_mib = self.used_mib, toward(self.used_mib, machine.need_mib, step)
        self.faults += int(max(0, self.used_mib - before) * MIB / PAGE_BYTES)
        return abs(self.used_mib - before)

    def move_balloon(self, elapsed_s):
        reachable = max(self.target_mib, min(self.used_mib - self.plugged_mib, self.size_mib))
        self.report_size(toward(self.size_mib, reachable,
                                self.machine.balloon_mib_per_s * elapsed_s))

    def pluggable_mib(self):
        """As near to the requested size as the guest can get."""
        machine = self.machine
        kept = min(machine.unmovable_mib, self.plugged_mib)
        return max(machine.requested_mib or 0, kept) if machine.plugs else 0

    def plug(self, mib):
        if mib != self.plugged_mib:
            self.plugged_mib = mib
            self.on_fake_emit("MEMORY_DEVICE_SIZE_CHANGE", {"id": "vmem0", "size": mib * MIB})

    def report_size(self, size_mib):
        if size_mib != self.size_mib:
            self.size_mib = self.actual_mib = size_mib
            self.unannounced = True

    def run_out_of_memory(self):
        machine = self.machine
        if self.accepts("deflate_on_oom") and self.used_mib <= machine.max_mib:
            self.report_size(self.used_mib)
            self.target_mib = self.used_mib  # Linux stays there until the next command.
        else:
            machine.oom_kills += 1
            self.used_mib = machine.need_mib = min(self.idle_mib, self.size_mib)

    def step(self, elapsed_s):
        """Lets the guest run, and returns the CPU time that this costs it."""
        if not self.running():
            return 0
        moved_mib = self.allocate(elapsed_s)
        if self.driver_runs():
            self.move_balloon(elapsed_s)
            self.plug(self.pluggable_mib())
        if self.used_mib > self.size_mib + self.plugged_mib:
            self.run_out_of_memory()
        if self.unannounced and time.monotonic() >= self.announced_s + 1:
            self.unannounced, self.announced_s = False, time.monotonic()
            self.on_fake_emit("BALLOON_CHANGE", self.on_query_balloon())
        return moved_mib / ALLOCATED_MIB_PER_CPU_S + self.machine.busy * elapsed_s

    def active(self):
        return self.running() and (self.machine.busy or self.unannounced
                                   or self.used_mib != self.machine.need_mib
                                   or self.driver_runs() and self.size_mib != self.target_mib
                                   or self.driver_runs()
                                   and self.plugged_mib != self.pluggable_mib())

    def run_guest(self):
        while True:
            with self.changed:
                self.changed.wait_for(self.active)
                cpu_s = self.step(STEP_S)
            use_cpu(cpu_s)
            time.sleep(max(0, STEP_S - cpu_s))

    def on_qmp_capabilities(self, enable=()):
        return {}

    def on_query_name(self):
        return {} if self.machine.name is None else {"name": self.machine.name}

    def on_query_status(self):
        return {"status": self.machine.status, "singlestep": False, "running": self.running()}

    def on_query_migrate(self):
        return {"status": self.machine.migration} if self.machine.migration else {}

    def on_query_memory_size_summary(self):
        plugged = sum(self.machine.dimms_mib)
        return {"base-memory": int((self.machine.max_mib - plugged) * MIB),
                "plugged-memory": (plugged + self.plugged_mib) * MIB}

    def on_query_memory_devices(self):
        machine = self.machine
        devices = [{"type": "dimm", "data": {"id": f"dimm{slot}", "slot": slot, "size": mib * MIB}}
                   for slot, mib in enumerate(machine.dimms_mib)]
        if machine.requested_mib is not None:
            devices.append({"type": "virtio-mem", "data": {
                "id": "vmem0", "size": self.plugged_mib * MIB,
                "block-size": machine.block_mib * MIB,
                "requested-size": machine.requested_mib * MIB}})
        return devices

    def on_query_memdev(self):
        return [{"id": "pc.ram", "size": self.on_query_memory_size_summary()["base-memory"],
                 "share": False, "prealloc": False}]

    def on_query_blockstats(self):
        return [{"device": "disk0",
                 "stats": {"rd_bytes": self.machine.disk_read_bytes, "wr_bytes": 0,
                           "rd_operations": self.machine.disk_read_requests}}]

    def on_x_query_numa(self):
        return {"human-readable-text": f"{self.machine.numa_nodes} nodes\n"}

    def require_balloon(self):
        if not self.machine.balloon:
            raise CommandError("No balloon device has been activated", "DeviceNotActive")

    def on_query_balloon(self):
        self.require_balloon()
        return {"actual": int(self.actual_mib * MIB) // PAGE_BYTES * PAGE_BYTES}

    def on_balloon(self, value):
        self.require_balloon()
        if not isinstance(value, int) or value <= 0:
            raise CommandError("Parameter 'target' expects a size")
        self.machine.targets_mib.append(value / MIB)
        self.target_mib = min(value / MIB, self.machine.max_mib)
        return {}

    def on_qom_list(self, path):
        balloon = {"balloon0": "virtio-balloon-pci"} if self.machine.balloon else {}
        plug = {} if self.machine.requested_mib is None else {"vmem0": "virtio-mem-pci"}
        children = {"/machine/peripheral": balloon | plug | self.machine.devices,
                    "/machine/peripheral-anon": {},
                    "/objects": {"pc.ram": "memory-backend-ram"}}
        if path not in children:
            raise CommandError(f"Device '{path}' not found", "DeviceNotFound")
        return [{"name": "type", "type": "string"},
                *({"name": name, "type": f"child<{kind}>"}
                  for name, kind in children[path].items())]

    def on_qom_get(self, path, property):
        if path != BALLOON or not self.machine.balloon:
            raise CommandError(f"Device '{path}' not found", "DeviceNotFound")
        if self.machine.polling_interval_s and time.monotonic() >= self.next_poll_s:
            self.request_sample()
        properties = {"guest-stats": self.last_sample,
                      "free-page-reporting": self.machine.free_page_reporting,
                      "guest-stats-polling-interval": self.machine.polling_interval_s,
                      "deflate-on-oom": self.machine.deflate_on_oom}
        if property not in properties:
            raise CommandError(f"Property 'virtio-balloon-pci.{property}' not found")
        return properties[property]

    def request_size(self, size_bytes):
        if size_bytes % (self.machine.block_mib * MIB):
            raise CommandError("'requested-size' has to be multiples of 'block-size'")
        self.machine.requested_mib = size_bytes // MIB
        self.machine.requests_mib.append(size_bytes // MIB)
        return {}

    def on_qom_set(self, path, property, value):
        if (path, property) == (VIRTIO_MEM, "requested-size"):
            return self.request_size(value)
        was_polling = self.on_qom_get(path, property)
        if property != "guest-stats-polling-interval":
            raise CommandError(f"Property 'virtio-balloon-pci.{property}' is not writable")
        self.machine.polling_interval_s = value
        self.next_poll_s = time.monotonic() + value
        if value and not was_polling:
            self.request_sample()
        return {}

    def on_x_query_virtio(self):
        balloon = {"name": "virtio-balloon", "path": f"{BALLOON}/virtio-backend"}
        return [balloon] if self.machine.balloon else []

    def on_x_query_virtio_status(self, path):
        if path not in [device["path"] for device in self.on_x_query_virtio()]:
            raise CommandError(f"Path {path} is not a VirtIODevice")
        optional = {"deflate_on_oom": "VIRTIO_BALLOON_F_DEFLATE_ON_OOM: Deflate balloon on OOM",
                    "free_page_reporting": "VIRTIO_BALLOON_F_REPORTING: Page reporting enabled"}
        basic = ["VIRTIO_BALLOON_F_STATS_VQ: Guest memory stats VQ available"]
        offered = basic + [text for name, text in optional.items() if getattr(self.machine, name)]
        accepted = basic + [text for name, text in optional.items() if self.accepts(name)]
        bound = self.machine.driver
        statuses = ["VIRTIO_CONFIG_S_DRIVER_OK: Driver setup and ready"]
        return {"name": "virtio-balloon", "started": bound,
                "status": {"statuses": statuses if bound else []},
                "host-features": {"dev-features": offered},
                "guest-features": {"dev-features": accepted if bound else []}}

    def on_fake_get(self):
        return dataclasses.asdict(self.machine)

    def on_fake_set(self, **changes):
        driver_loads = changes.get("driver") and not self.machine.driver
        self.machine = dataclasses.replace(self.machine, **changes)
        if driver_loads:
            self.take_sample()

    def on_fake_emit(self, event, data=None, count=1):
        seconds, microseconds = divmod(time.time_ns() // 1000, 1000000)
        message = {"timestamp": {"seconds": seconds, "microseconds": microseconds}, "event": event,
                   **({"data": data} if data else {})}
        for client in self.clients:
            self.send(client, encode(message) * count)

    def on_fake_reset(self):
        """The target, `actual` and the last statistics all survive, as in QEMU."""
        self.machine.driver = False
        self.size_mib = self.machine.max_mib
        self.used_mib = self.machine.need_mib = self.idle_mib
        self.faults = 500
        self.plug(0)
        self.on_fake_emit("RESET", {"guest": True, "reason": "guest-reset"}, count=2)

    def on_fake_add_dimm(self, mib):
        self.machine.dimms_mib.append(mib)
        self.machine.max_mib += mib
        self.target_mib += mib
        self.report_size(self.size_mib + mib)
        self.on_fake_emit("ACPI_DEVICE_OST", {"info": {"slot-type": "DIMM", "status": 0}})

    def on_fake_disconnect(self):
        for client in self.clients:
            client.shutdown(socket.SHUT_RDWR)

    def execute(self, request, refused=()):
        command = request.get("execute", "")
        handler = getattr(self, "on_" + command.replace("-", "_"), None)
        try:
            if not handler:
                raise CommandError(f"The command {command} has not been found", "CommandNotFound")
            if command in refused:
                raise CommandError(f"{command} is refused")
            reply = {"return": handler(**request.get("arguments", {}))}
        except CommandError as error:
            reply = error.reply
        except TypeError as error:
            reply = CommandError(str(error)).reply
        self.changed.notify()
        return encode(reply | ({"id": request["id"]} if "id" in request else {}))

    def send(self, client, data):
        step = 7 if self.machine.split_replies else max(1, len(data))
        try:
            for start in range(0, len(data), step):
                client.sendall(data[start:start + step])
                os.sched_yield()
        except OSError:
            pass  # The reader notices that the client has gone.

    def answer(self, client, request):
        machine = self.machine
        command = request.get("execute")
        machine.command_counts[command] = machine.command_counts.get(command, 0) + 1
        if command in machine.raw_replies:
            self.send(client, machine.raw_replies[command].encode("latin-1"))
        elif client in self.clients:
            self.send(client, self.execute(request, machine.refused))
        elif command == "qmp_capabilities":
            self.send(client, self.execute(request))
            self.clients.append(client)
        else:
            self.send(client, self.execute(request | {"execute": "before negotiation"}))

    def serve_monitor(self, listener):
        """One client at a time: the next may connect, but waits for its greeting."""
        while True:
            with listener.accept()[0] as client:
                with self.changed:
                    self.machine.connections += 1
                    self.send(client, encode(GREETING))
                for request in requests(client):
                    time.sleep(self.machine.reply_delay_s)
                    with self.changed:
                        self.answer(client, request)
                with self.changed:
                    self.clients.clear()

    def serve_test(self, test):
        test.sendall(encode(GREETING))
        for request in requests(test):
            with self.changed:
                test.sendall(self.execute(request))


def encode(message):
    return json.dumps(message).encode() + b"\r\n"


def requests(client):
    """Like QEMU, it needs no newline after a request."""
    pending = ""
    while True:
        try:
            request, end = json.JSONDecoder().raw_decode(pending)
        except ValueError:
            try:
                received = client.recv(65536)
            except ConnectionError:
                return
            if not received:
                return
            pending = (pending + received.decode()).lstrip()
        else:
            pending = pending[end:].lstrip()
            yield request


def main(path, test_descriptor, settings):
    server = Server(Machine(**json.loads(settings)))
    listener = socket.socket(socket.AF_UNIX)
    Path(path).unlink(missing_ok=True)
    listener.bind(path)
    listener.listen(1)
    threading.Thread(target=server.run_guest, daemon=True).start()
    threading.Thread(target=server.serve_monitor, args=[listener], daemon=True).start()
    server.serve_test(socket.socket(fileno=int(test_descriptor)))


class FakeQemu:
    """The test's side. It listens on `qmp_path` from construction until close()."""

    def __init__(self, qmp_path, /, **settings):
        self.qmp_path = Path(qmp_path)
        ours, theirs = socket.socketpair()
        with theirs:
            self.process = spawn(
                [sys.executable, "-m", "programs.fake_qemu", qmp_path, theirs.fileno(),
                 json.dumps(settings)], pass_fds=[theirs.fileno()],
                env=os.environ | {"PYTHONPATH": str(Path(__file__).resolve().parent.parent)})
        self.qmp = Qmp(ours)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()

    def close(self):
        self.process.kill()
        self.process.wait()
        self.qmp.close()
        self.qmp_path.unlink(missing_ok=True)

    def get(self, field):
        return self.qmp("fake-get")[field]

    def set(self, **changes):
        self.qmp("fake-set", **changes)

    def size_mib(self):
        plugged = sum(device["data"]["size"] for device in self.qmp("query-memory-devices")
                      if device["type"] == "virtio-mem")
        return (self.qmp("query-balloon")["actual"] + plugged) / MIB

    def resize(self, mib):
        """As another controller would."""
        self.qmp("balloon", value=int(mib * MIB))

    def emit(self, event, data=None, count=1):
        self.qmp("fake-emit", event=event, data=data, count=count)

    def reset(self):
        """The guest then has no driver until set(driver=True)."""
        self.qmp("fake-reset")

    def add_dimm(self, mib):
        self.qmp("fake-add-dimm", mib=mib)

    def pause(self):
        self.set(status="paused")
        self.emit("STOP")

    def resume(self):
        self.set(status="running")
        self.emit("RESUME")

    def disconnect(self):
        self.qmp("fake-disconnect")

    def freeze(self):
        """Stops the whole process: until thaw(), the test gets no answers either."""
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)


if __name__ == "__main__":
    main(*sys.argv[1:])
