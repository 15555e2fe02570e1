"""`pendingbot run` as a child process."""

import json
import signal
import sys
import tempfile
from pathlib import Path

import urllib3

from tests.rig.child import Child, free_port, wait_for

PENDINGBOT = Path(sys.executable).with_name("pendingbot")


class Bot:
    def __init__(self, folder, config, environment, arguments=()):
        """Starts the bot on a free loopback port. It inherits no variables beyond `environment`."""
        folder = Path(tempfile.mkdtemp(prefix="bot-", dir=folder))
        address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{address}"
        self.events_url = f"{self.url}/slack/events"
        file = folder / "config.yaml"
        file.write_text(json.dumps(config | {"http": config.get("http", {}) | {"listen": address}}))
        self.child = Child([PENDINGBOT, "run", "--config", file, *arguments], folder / "log", environment)

    def get(self, path):
        """The status and the body; (None, "") while nothing listens."""
        try:
            reply = urllib3.request("GET", self.url + path, retries=False, timeout=10)
        except urllib3.exceptions.HTTPError:
            return None, ""
        return reply.status, reply.data.decode()

    def wait_until_ready(self, seconds=60):
        self._wait_for(lambda: self.get("/readyz")[0] == 200, "ready bot", seconds)

    def output(self):
        return self.child.log.read_text(errors="replace")

    def logs(self):
        """The JSON lines so far."""
        whole_lines = self.output().split("\n")[:-1]
        return [json.loads(line) for line in whole_lines if line.startswith("{")]

    def wait_for_log(self, text="", seconds=60, **fields):
        """The first JSON line that holds `text` and has these fields."""

        def wanted(line):
            return text in json.dumps(line, ensure_ascii=False) and fields.items() <= line.items()

        return self._wait_for(lambda: next(filter(wanted, self.logs()), None), f"log of {text!r} {fields}", seconds)

    def terminate(self):
        """SIGTERM; returns the exit code."""
        return self.child.stop(signal.SIGTERM)

    def kill(self):
        return self.child.stop(signal.SIGKILL)

    def _wait_for(self, probe, what, seconds):
        def while_alive():
            code = self.child.exit_code
            found = probe()
            assert found or code is None, f"the bot exited with {code}:\n{self.child.tail()}"
            return found

        return wait_for(while_alive, what, seconds)
