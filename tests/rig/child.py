"""Child processes that cannot outlive the test run, and waiting for what they do."""

import contextlib
import itertools
import os
import random
import signal
import socket
import subprocess
import time

# A child binds its port seconds after we choose it. To avoid a clash meanwhile, these ports are below the kernel's
# ephemeral range, and each xdist worker has its own.
_OWN_PORTS = range(10_000 + int(os.environ.get("PYTEST_XDIST_WORKER", "gw15")[2:]) % 16, 32_000, 16)
_PORTS = itertools.cycle(random.sample(_OWN_PORTS, len(_OWN_PORTS)))


class Child:
    def __init__(self, command, log, env=None):
        """Starts `command`, with both of its outputs appended to the file `log`."""
        self.log = log
        with log.open("ab") as output:
            self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=env)
        self.pid = self._process.pid
        # The reaper kills the child when its stdin closes, which happens however the test run ends, even by kill -9.
        # It runs in a new session so that Ctrl-C does not reach it.
        self._reaper = subprocess.Popen(
            ["sh", "-c", f"read _; kill -9 {self.pid}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    @property
    def exit_code(self):
        """None while it runs."""
        code = self._process.poll()
        if code is not None:
            self._stop_reaper()
        return code

    def send(self, signum):
        self._process.send_signal(signum)

    def stop(self, signum=signal.SIGKILL, seconds=60):
        """Signals it, waits for it to end, and returns its exit code."""
        self.send(signum)
        self._process.wait(seconds)
        return self.exit_code

    def tail(self):
        return self.log.read_text(errors="replace")[-4000:]

    def _stop_reaper(self):
        self._reaper.kill()
        self._reaper.wait()
        self._reaper.stdin.close()


def free_port():
    for port in itertools.islice(_PORTS, len(_OWN_PORTS)):
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port
    raise OSError("no port is free on loopback")


def wait_for(probe, what, seconds=60, every=0.05):
    """Polls until `probe` returns a true value, and returns it. `what` names it in the TimeoutError."""
    deadline = time.monotonic() + seconds
    while not (found := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"no {what} within {seconds:g} s")
        time.sleep(every)
    return found
