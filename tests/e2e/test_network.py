"""`network: {allow: [...]}`. Every server here is the test's own, on loopback."""

import contextlib
import hashlib
import http.server
import json
import socket
import ssl
import threading

import pytest
from certificates import make_certificates
from local_support import python, settings, shell

NO_HOST_PROXY = {
    spelling: None
    for name in ("http_proxy", "https_proxy", "no_proxy")
    for spelling in (name, name.upper())
}
BIG = hashlib.shake_128(b"").digest(5_000_000)

CLIENT = r"""
import hashlib, os, socket
def ask(request):
    peer = socket.create_connection(("127.0.0.1", int(os.environ["HTTP_PROXY"].split(":")[2])))
    peer.sendall(request if isinstance(request, bytes) else request.encode())
    return peer
def rest(peer):
    with peer:
        return peer.makefile("rb").read()
def status(request):
    return rest(ask(request)).split()[1].decode()
"""


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):  # noqa: N802
        self.server.heard.append((self.requestline, self.headers))
        self.reply(BIG if self.path == "/big" else b"hello")

    def do_POST(self):  # noqa: N802
        self.reply(self.rfile.read(int(self.headers["Content-Length"]))[::-1])

    def do_CONNECT(self):  # noqa: N802
        self.do_GET()

    def reply(self, body):
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Server(http.server.ThreadingHTTPServer):
    request_queue_size = 256


@contextlib.contextmanager
def serving(tls=None):
    with Server(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.heard = []
        server.address = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def listed():
    with serving() as server:
        yield server


@pytest.fixture
def other():
    with serving() as server:
        yield server


def run(user, program, *allow, env=None):
    words = "exec", *settings(network={"allow": allow}), "python3", "-"
    return user(*words, stdin=CLIENT + program, env=NO_HOST_PROXY | (env or {}))


def test_an_ordinary_client_reaches_a_listed_server(each_user, listed):
    program = f"import urllib.request as r; print(r.urlopen('http://{listed.address}/a?b').read())"
    allow = {"allow": [listed.address]}
    assert python(each_user, program, env=NO_HOST_PROXY, network=allow) == "b'hello'\n"
    ((line, headers),) = listed.heard
    assert (line, headers["Host"]) == ("GET /a?b HTTP/1.1", listed.address)


def test_commands_are_told_of_the_proxy_and_have_only_loopback(sandloop):
    script = "echo $HTTP_PROXY $http_proxy $HTTPS_PROXY $https_proxy; echo $NO_PROXY $no_proxy;"
    script += "tail -n +3 /proc/net/dev | cut -d: -f1"
    lines = shell(sandloop, script, network={"allow": ["a.test"]}).stdout.splitlines()
    assert lines[0].split() == [lines[0].split()[0]] * 4
    assert lines[1] == "localhost,127.0.0.1,::1 localhost,127.0.0.1,::1"
    assert "eth0" not in "".join(lines[2:])
    assert shell(sandloop, "echo $HTTP_PROXY").stdout == "\n"


def test_big_bodies_cross_a_tunnel_and_a_plain_request_intact(sandloop, listed):
    program = rf"""
big = hashlib.shake_128(b"").digest({len(BIG)})
connect = "CONNECT {listed.address} HTTP/1.1\r\n\r\n"
post = "POST %s/ HTTP/1.1\r\nContent-Length: {len(BIG)}\r\n\r\n"
assert rest(ask(connect + "GET /big HTTP/1.0\r\n\r\n")).endswith(big)
assert rest(ask((connect + post % "").encode() + big)).endswith(big[::-1])
peer = ask((post % "http://{listed.address}").encode() + big)
peer.shutdown(socket.SHUT_WR)
assert rest(peer).endswith(big[::-1])
"""
    assert run(sandloop, program, listed.address).stderr == ""


def test_https_is_checked_end_to_end(sandloop, tmp_path):
    make_certificates(tmp_path)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "server.pem", tmp_path / "server.key")
    with serving(tls) as server:
        program = f"""
import ssl, urllib.request
trust = ssl.create_default_context(cadata={(tmp_path / "ca.pem").read_text()!r})
print(urllib.request.urlopen("https://{server.address}/", context=trust).read())
"""
        assert run(sandloop, program, server.address).stdout == "b'hello'\n"


def test_all_else_is_refused_and_reported(sandloop, listed, other):
    program = rf"""
print(status("CONNECT {other.address} HTTP/1.1\r\n\r\n"),
      status("GET http://{other.address}/ HTTP/1.1\r\nHost: {listed.address}\r\n\r\n"),
      status("GET http://{listed.address}@{other.address}/ HTTP/1.1\r\n\r\n"),
      status("GET / HTTP/1.1\r\nHost: {listed.address}\r\n\r\n"),
      status("CONNECT localhost:{listed.server_port} HTTP/1.1\r\n\r\n"),
      status("POST http://{other.address}/ HTTP/1.1\r\nContent-Length: 3000000\r\n\r\n"
             + "x" * 3000000),
      status("\x1b[2J\r\n\r\n"))
"""
    done = run(sandloop, program, listed.address)
    assert done.stdout.split() == ["403"] * 7
    assert listed.heard == other.heard == []
    assert f"was refused {other.address}: it is not in network.allow" in done.stderr
    assert "\x1b" not in done.stderr


def test_a_host_that_is_tried_again_and_again_does_not_hide_the_next(sandloop, listed, other):
    program = rf"""
for host in 110 * ["{other.address}"] + ["localhost:{other.server_port}"]:
    status("CONNECT %s HTTP/1.1\r\n\r\n" % host)
"""
    assert "was refused localhost:" in run(sandloop, program, listed.address).stderr


def test_a_name_for_loopback_needs_its_address_or_localhost_listed(sandloop, listed):
    name = f"127.1:{listed.server_port}"  # to the list a name, yet no name server is asked
    program = rf'print(status("GET http://{name}/ HTTP/1.1\r\n\r\n"))'
    done = run(sandloop, program, name)
    assert (done.stdout, listed.heard) == ("403\n", [])
    assert "it leads to 127.0.0.1" in done.stderr
    assert run(sandloop, program, name, listed.address).stdout == "200\n"
    assert run(sandloop, program, name, "LocalHost.").stdout == "200\n"


def test_a_server_that_is_down_is_a_bad_gateway(sandloop):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        done = run(sandloop, rf'print(status("CONNECT {address} HTTP/1.1\r\n\r\n"))', address)
    assert done.stdout == "502\n"
    assert f"could not reach {address}" in done.stderr


def test_connections_past_the_limit_wait_and_dropped_ones_free_their_place(sandloop, listed):
    program = rf"""
import struct
get = "GET http://{listed.address}/%s HTTP/1.1\r\n\r\n"
for _ in range(70):
    peer = ask("GET ht")
    peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    peer.close()
unread = ask(get % "big")
peers = [ask(get % "") for _ in range(100)]
print(sum(rest(peer).endswith(b"hello") for peer in peers), len(rest(unread)) > {len(BIG)})
left_open = ask("CONNECT {listed.address} HTTP/1.1\r\n\r\n")
left_open.recv(1)
"""
    assert run(sandloop, program, listed.address).stdout == "100 True\n"


def test_the_hosts_own_proxy_is_used_and_its_password_stays_outside(sandloop, listed, other):
    program = rf"""
assert "secret" not in str(os.environ)
print(status("CONNECT {listed.address} HTTP/1.1\r\n\r\n"),
      status("GET http://{listed.address}/a HTTP/1.1\r\n\r\n"
             "GET http://{other.address}/unchecked HTTP/1.1\r\n\r\n"))
"""
    proxy = f"http://me:secret@{other.address}"
    done = run(sandloop, program, listed.address, env={"HTTPS_PROXY": proxy, "HTTP_PROXY": proxy})
    assert done.stdout == "200 200\n"
    assert [line.split()[1] for line, _ in other.heard] == [
        listed.address,
        f"http://{listed.address}/a",
    ]
    assert {headers["Proxy-Authorization"] for _, headers in other.heard} == {"Basic bWU6c2VjcmV0"}
    assert listed.heard == []


def test_what_is_no_host_is_refused_at_the_start(sandloop):
    done = shell(sandloop, "true", status=125, network={"allow": ["https://a.test/v1"]})
    assert '"https://a.test/v1" is not a host' in done.stderr
    assert (
        "E3004"
        in shell(sandloop, "true", status=125, provider="host", network={"allow": ["a"]}).stderr
    )


@pytest.mark.parametrize("engine", ["docker", "podman"])
def test_a_container_reaches_only_what_is_listed(request, engine, listed, other):
    on = request.getfixturevalue(engine)
    network = "network=" + json.dumps({"allow": [listed.address]})
    script = (
        f"wget -qO- http://{listed.address}/; wget -qO- http://{other.address}/; ls /sys/class/net"
    )
    done = on.shell(script, network, env=NO_HOST_PROXY)
    assert done.stdout.startswith("hello")
    assert "eth0" not in done.stdout
    assert "403" in done.stderr
    assert other.heard == []
    assert "exec: guest" in on.shell("true", network, "exec=engine", status=125).stderr
