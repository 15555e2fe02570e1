import socket
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from http import HTTPStatus

import pytest
import urllib3

from bot.config import HttpConfig
from bot.model.errors import Refusal
from handlers.http import server
from handlers.http.server import MAX_BODY, listening, plain_text
from tests.rig.child import free_port


def body_length(environ, start_response):
    return plain_text(start_response, HTTPStatus.OK, str(len(environ["wsgi.input"].read())))


ROUTES = {("POST", "/length"): body_length}


@pytest.fixture
def address():
    return HttpConfig(f"127.0.0.1:{free_port()}")


def request(address, method, path, **options):
    with urllib3.PoolManager(retries=False, timeout=10) as pool:
        return pool.request(method, f"http://{address.listen}{path}", **options)


def test_a_route_is_a_method_and_a_path(address):
    with listening(address, ROUTES):
        assert request(address, "POST", "/length?query=ignored").status == 200
        assert request(address, "GET", "/length").status == 404
        assert request(address, "POST", "/other").status == 404


def test_the_largest_body_needs_no_temporary_file_and_a_larger_one_gets_413(address, monkeypatch):
    monkeypatch.delattr(tempfile, "TemporaryFile")
    with listening(address, ROUTES):
        assert request(address, "POST", "/length", body=b"x" * MAX_BODY).data == b"%d\n" % MAX_BODY
        assert request(address, "POST", "/length", headers={"Content-Length": str(MAX_BODY + 1)}).status == 413


def test_stalled_clients_block_no_request_and_are_disconnected(address, monkeypatch):
    monkeypatch.setattr(server, "IDLE_SECONDS", 1)
    with listening(address, ROUTES), ExitStack() as clients:
        for _ in range(server.THREADS + 1):
            stalled = clients.enter_context(socket.create_connection((address.host, address.port), timeout=10))
            stalled.sendall(b"POST /length HTTP/1.1\r\nContent-Length: 5\r\n\r\n")

        assert request(address, "POST", "/length").status == 200
        assert stalled.recv(1) == b""


def test_a_stop_finishes_a_running_request_and_frees_the_port(address):
    running = threading.Event()

    def slow(environ, start_response):
        running.set()
        time.sleep(0.3)
        return plain_text(start_response, HTTPStatus.OK, "done")

    with ThreadPoolExecutor() as client:
        with listening(address, {("GET", "/slow"): slow}):
            response = client.submit(request, address, "GET", "/slow")
            assert running.wait(10)
        assert response.result().data == b"done\n"
    socket.create_server((address.host, address.port)).close()


def test_a_port_in_use_is_refused(address):
    in_use = pytest.raises(Refusal, match=r"already in use; change http\.listen")
    with listening(address, ROUTES), in_use, listening(address, ROUTES):
        pass
