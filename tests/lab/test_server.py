import http.client
import socket
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest

HANDSHAKE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "A" * 22 + "==",
}


def status(url, path, **headers):
    connection = http.client.HTTPConnection(urlsplit(url).netloc)
    connection.request("GET", path, headers=headers)
    return connection.getresponse().status


def test_it_listens_on_loopback_only(url):
    sockets = [s for child in psutil.Process().children() for s in child.net_connections()]
    listening = {s.laddr for s in sockets if s.status == "LISTEN"}
    assert ("127.0.0.1", urlsplit(url).port) in listening
    assert {address.ip for address in listening} == {"127.0.0.1"}


@pytest.mark.parametrize("path", ["/", "/maps", "/maps/ws", "/static/js/bokeh.min.js"])
@pytest.mark.parametrize("host", ["example.test", "localhost.example.test", "127.0.0.1.test:80"])
def test_other_host_names_are_refused(url, path, host):
    assert status(url, path, Host=host) == 403


@pytest.mark.parametrize("origin", ["http://example.test", "http://127.0.0.1:1", "null"])
def test_other_origins_are_refused(url, origin):
    assert status(url, "/maps/ws", Origin=origin, **HANDSHAKE) == 403
    assert status(url, "/maps", Host=f"localhost:{urlsplit(url).port}") == 200


def test_a_bad_start_gets_a_message(hebbkit):
    assert "nothing.csv does not exist" in hebbkit("lab nothing.csv", 1)
    Path("notes.json").write_text("{}")
    assert "not an exercise" in hebbkit("lab notes.json", 1)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "is in use" in hebbkit(f"lab --port {taken.getsockname()[1]}", 1)
