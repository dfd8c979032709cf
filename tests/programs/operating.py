"""What an operator has at hand: a terminal, a scraper and a raw line to the control socket."""
import contextlib
import http.client
import json
import os
import re
import shlex
import socket
import subprocess
import tempfile

from programs.waiting import spawn, wait_for


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


def http_get(address, path, method="GET"):
    """Returns the status and the body."""
    with contextlib.closing(http.client.HTTPConnection(address, timeout=30)) as connection:
        connection.request(method, path)
        response = connection.getresponse()
        return response.status, response.read().decode()


def scrape(daemon):
    status, text = http_get(daemon.settings["metrics_listen"], "/metrics")
    assert status == 200
    return text


def series(text, name):
    """The labels and the value of each series of one metric."""
    return [({key: json.loads(value) for key, value in
              re.findall(r'(\w+)=("(?:[^"\\]|\\.)*")', labels)}, float(number))
            for labels, number in re.findall(rf"^{name}(\{{.*\}})? (\S+)$", text, re.M)]


@contextlib.contextmanager
def prometheus(folder, targets, rule_files=()):
    """Yields the address of a Prometheus that scrapes the targets each second."""
    web = free_address()
    (folder / "prometheus.yml").write_text(json.dumps({
        "rule_files": [str(path) for path in rule_files],
        "scrape_configs": [{"job_name": "aerostat", "scrape_interval": "1s",
                            "static_configs": [{"targets": targets}]}]}))
    server = spawn(["prometheus", f"--web.listen-address={web}", "--log.level=warn",
                    f"--config.file={folder}/prometheus.yml", f"--storage.tsdb.path={folder}/data"])
    try:
        yield web
    finally:
        server.kill()
        server.wait()


def connect(daemon):
    client = socket.socket(socket.AF_UNIX)
    client.connect(str(daemon.settings["control_socket"]))
    client.settimeout(30)
    return client


def request(daemon, data):
    with connect(daemon) as client, client.makefile("rb") as reply:
        client.sendall(data)
        return json.loads(reply.readline())


class Terminal:
    """Runs a command in a tmux server of its own, 80 columns by 24."""

    def __init__(self, *command):
        self._directory = tempfile.TemporaryDirectory(prefix="tmux-")
        line = shlex.join(map(str, command))
        self._tmux("new-session", "-d", "-x80", "-y24", "sh", "-c",
                   f"{line}; echo exit code $?; read line")

    def __enter__(self):
        return self

    def __exit__(self, *error):
        with self._directory:
            self._tmux("kill-server")

    def _tmux(self, *words):
        # pytest's readline may set the last two, which would fix the size for curses.
        environment = {name: value for name, value in os.environ.items()
                       if name not in ("NO_COLOR", "LINES", "COLUMNS")}
        return subprocess.run(
            ["tmux", "-u", "-f/dev/null", "-S", f"{self._directory.name}/socket", *words],
            env=environment | {"LC_ALL": "C.UTF-8"}, check=True, stdout=subprocess.PIPE,
            encoding="utf-8").stdout

    def screen(self, with_colours=False):
        return self._tmux("capture-pane", "-pe" if with_colours else "-p")

    def wait_for(self, text):
        """Returns the screen that shows it."""
        try:
            return wait_for(lambda: text in (screen := self.screen()) and screen, repr(text))
        except TimeoutError as error:
            raise TimeoutError(f"{error} on:\n{self.screen()}") from None

    def press(self, *keys):
        self._tmux("send-keys", *keys)

    def resize(self, columns, rows):
        self._tmux("resize-window", f"-x{columns}", f"-y{rows}")
