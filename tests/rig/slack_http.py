"""Serves the stand-in's Web API and response URLs over HTTP, and injects faults."""

import contextlib
import json
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from tests.rig.child import free_port
from tests.rig.slack_limits import Rejected

BOT_TOKEN, APP_TOKEN = "xoxb-stand-in", "xapp-stand-in"


@dataclass
class Fault:
    """How the next calls of one method fail."""

    method: str  # a Web API method, or "response_url"
    times: int = 1
    skip: int = 0  # calls to let through first
    status: int | None = None
    retry_after: int = 1  # with status 429
    error: str | None = None  # as Slack's {"ok": false, "error": ...}
    drop: bool = False  # close the connection with no reply
    stored: bool = False  # the call takes effect before it fails
    delay: float = 0
    held_until: threading.Event | None = None  # the call waits for it
    channel: str | None = None  # only calls for this channel


@dataclass
class Call:
    method: str
    arguments: dict
    at: float


class WebApi:
    def __init__(self, workspace, socket_url, faults, calls):
        self.workspace = workspace
        self.socket_url = socket_url
        self.faults = faults
        self.calls = calls
        self.port = free_port()
        self._server = None

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def environment(self):
        return {"SLACK_API_URL": f"{self.url}/api/"}

    @contextlib.contextmanager
    def cut(self):
        """Connections to this address are refused."""
        self.stop()
        try:
            yield
        finally:
            self.start()

    def start(self):
        self._server = _Server(("127.0.0.1", self.port), _Handler)
        self._server.api = self
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def answer(self, path, arguments, token):
        """Handles one request. Returns (status, headers, body), or None to drop the connection."""
        _, area, name = path.split("/", 2)
        method = name if area == "api" else "response_url"
        self.calls.append(Call(method, arguments, time.monotonic()))
        fault = self._next_fault(method, arguments.get("channel"))
        time.sleep(fault.delay)
        if fault.held_until:
            fault.held_until.wait(60)
        fails = fault.drop or fault.status or fault.error
        if fault.stored or not fails:
            reply = self._web_api(name, arguments, token) if area == "api" else self._respond(int(name), arguments)
        if not fails:
            return reply
        if fault.drop:
            return None
        if fault.status == 429:
            return 429, {"Retry-After": str(fault.retry_after)}, {"ok": False, "error": "ratelimited"}
        return fault.status or 200, {}, {"ok": False, "error": fault.error or "internal_error"}

    def _next_fault(self, method, channel):
        with self.workspace.lock:
            due = (f for f in self.faults if f.method == method and f.channel in (None, channel) and f.times > 0)
            fault = next(due, None)
            if fault and not fault.skip:
                fault.times -= 1
                return fault
            if fault:
                fault.skip -= 1
            return Fault(method)

    def _web_api(self, method, arguments, token):
        opening = method == "apps.connections.open"
        try:
            if token != (APP_TOKEN if opening else BOT_TOKEN):
                raise Rejected("not_allowed_token_type" if token in (APP_TOKEN, BOT_TOKEN) else "invalid_auth")
            body = {"ok": True, **({"url": self.socket_url} if opening else self.workspace.call(method, arguments))}
        except Rejected as refusal:
            body = {"ok": False, "error": refusal.error, "response_metadata": {"messages": [str(refusal)]}}
        return 200, {"x-oauth-scopes": ",".join(self.workspace.scopes)}, body

    def _respond(self, index, body):
        try:
            self.workspace.respond(index, body)
        except Rejected as refusal:
            return 404 if refusal.error == "used_url" else 400, {}, {"ok": False, "error": refusal.error}
        return 200, {}, {"ok": True}


class _Server(ThreadingHTTPServer):
    request_queue_size = 128  # a burst of commands is answered all at once


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        url = urlsplit(self.path)
        raw = self.rfile.read(int(self.headers.get("Content-Length") or 0)).decode()
        body = json.loads(raw) if raw and "json" in self.headers.get("Content-Type", "") else dict(parse_qsl(raw))
        arguments = dict(parse_qsl(url.query)) | body
        token = self.headers.get("Authorization", "").removeprefix("Bearer ") or arguments.get("token")
        if reply := self.server.api.answer(url.path, arguments, token):
            status, headers, content = reply
            data = json.dumps(content).encode()
            self.send_response(status)
            for name, value in {"Content-Type": "application/json", "Content-Length": len(data), **headers}.items():
                self.send_header(name, value)
            with contextlib.suppress(ConnectionError):  # a bot that was killed
                self.end_headers()
                self.wfile.write(data)

    do_GET = do_POST

    def log_message(self, *_):
        pass
