"""A blocking QMP client, for a test's own view of a guest."""
import json
import socket
import threading

MIB = 1 << 20
BALLOON = "/machine/peripheral/balloon0"


class QmpError(Exception):
    pass


class Qmp:
    def __init__(self, connection, timeout_s=30):
        """Takes over a connected socket."""
        self.events = []  # those that came before the last reply
        self._lock = threading.Lock()
        with connection:
            connection.settimeout(timeout_s)
            self._stream = connection.makefile("rwb")
        self._read()
        self("qmp_capabilities")

    @classmethod
    def connect(cls, path, timeout_s=30):
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(str(path))
            return cls(connection, timeout_s)

    def __call__(self, command, /, **arguments):
        with self._lock:
            request = {"execute": command, "arguments": arguments}
            self._stream.write(json.dumps(request).encode() + b"\n")
            self._stream.flush()
            while "event" in (reply := self._read()):
                self.events.append(reply)
        if "error" in reply:
            raise QmpError(f"{command}: {reply['error']['desc']}")
        return reply["return"]

    def _read(self):
        line = self._stream.readline()
        if not line:
            raise ConnectionResetError("QEMU closed its monitor")
        return json.loads(line)

    def close(self):
        self._stream.close()
