"""The fault proxy, between Python's own HTTP client and the mock server."""

import http.client
import json
import socket
import ssl
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import quote

import pytest
from certificates import make_certificates
from fault_proxy import TRANSIENT, Fault, FaultProxy, Reply, Rule, server_context
from mock_server import MockServer

PATIENCE = 30
PAYLOAD = bytes(range(256)) * 1024
SHAPES = [[], [Rule(Fault.SPLIT)], [Rule(Fault.JOIN)]]


@pytest.fixture
def server(tmp_path_factory):
    with MockServer(tmp_path_factory.mktemp("s") / "server") as mock:
        yield mock


def proxy_for(server, *rules, **options):
    return FaultProxy(server.server_address, listen=0, rules=rules, **options)


def connect(url):
    if url.startswith("tcp"):
        return socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2])), PATIENCE)
    sock = socket.socket(socket.AF_UNIX)
    sock.settimeout(PATIENCE)
    sock.connect(url.removeprefix("unix://"))
    return sock


def client_on(sock):
    client = http.client.HTTPConnection("mock")
    client.auto_open = 0
    client.sock = sock
    return closing(client)


def call(url, target="/echo", body=b"hi"):
    with client_on(connect(url)) as client:
        client.request("POST", target, body)
        reply = client.getresponse()
        return reply.status, reply.read(), reply.headers


def read_all(sock):
    return b"".join(iter(lambda: sock.recv(65536), b""))


def read_through(sock, end):
    data = b""
    while not data.endswith(end):
        byte = sock.recv(1)
        assert byte
        data += byte
    return data


@pytest.mark.parametrize("rules", SHAPES)
def test_bodies_and_keep_alive_pass_unchanged(server, rules):
    with proxy_for(server, *rules) as proxy, client_on(connect(proxy.url)) as client:
        for target, body in [("/echo", PAYLOAD), ("/duplex", iter([b"a", b"bc"])), ("/echo", b"")]:
            client.request("POST", target, body)
            assert client.getresponse().read() == (body if target == "/echo" else b"abc")
        client.request("HEAD", "/head")
        assert client.getresponse().read() == b""
    assert server.counts["connections"] == 1
    assert [bytes(r.body) for r in proxy.records] == [PAYLOAD, b"abc", b"", b""]


def test_chunk_framing_and_trailers_are_kept_as_they_came(server):
    reply = "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 Fine\r\ntransfer-encoding: chunked\r\n\r\n"
    reply += "02;x=y\r\nab\r\n0\r\nSum: 1\r\n\r\n"
    with proxy_for(server) as proxy, connect(proxy.url) as sock:
        sock.sendall(f"GET /raw?send={quote(reply)} HTTP/1.1\r\nConnection: close\r\n\r\n".encode())
        assert read_all(sock) == reply.encode()


def test_a_reply_flows_while_the_upload_goes_on(server):
    with proxy_for(server) as proxy, connect(proxy.url) as sock:
        sock.sendall(b"POST /duplex HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n3\r\none\r\n")
        assert read_through(sock, b"one\r\n").startswith(b"HTTP/1.1 200")


@pytest.mark.parametrize("rules", SHAPES)
@pytest.mark.parametrize("status", [101, 200])
def test_a_hijacked_stream_survives_a_half_close(server, tmp_path, rules, status):
    proxy = FaultProxy(server.server_address, listen=tmp_path / "p", rules=rules)
    with proxy, connect(proxy.url) as sock, ThreadPoolExecutor() as pool:
        sock.sendall(b"POST /attach?status=%d HTTP/1.1\r\nUpgrade: tcp\r\n\r\n" % status)
        read_through(sock, b"\r\n\r\nhello")
        output = pool.submit(read_all, sock)
        sock.sendall(PAYLOAD)
        sock.shutdown(socket.SHUT_WR)
        assert output.result() == PAYLOAD + b"bye"
    assert not (tmp_path / "p").exists()


def test_a_disconnect_reaches_the_server(server):
    with proxy_for(server) as proxy:
        with connect(proxy.url) as sock:
            sock.sendall(b"GET /raw?then=stall HTTP/1.1\r\n\r\n")
        assert server.wait_for("left", 1) == 1


@pytest.mark.parametrize(
    ("fault", "error", "arrivals"),
    [
        (Fault.DROP_REPLY, http.client.RemoteDisconnected, 1),
        (Fault.RESET_BEFORE, ConnectionResetError, 0),
        (Fault.RESET_AFTER, ConnectionResetError, 1),
    ],
)
def test_cuts(server, fault, error, arrivals):
    with proxy_for(server, Rule(fault)) as proxy, pytest.raises(error) as caught:
        call(proxy.url)
    assert caught.type is error
    assert server.counts["echo"] == arrivals
    assert [(r.fault, r.forwarded) for r in proxy.records] == [(fault, arrivals == 1)]


@pytest.mark.parametrize(
    ("fault", "status", "arrivals"),
    [
        (Fault.RATE_LIMIT_BEFORE, 429, 0),
        (Fault.RATE_LIMIT_AFTER, 429, 1),
        (Fault.ERROR_BEFORE, 500, 0),
        (Fault.ERROR_AFTER, 500, 1),
        (Fault.REPLACE, 418, 0),
        (Fault.REPLACE_AFTER, 418, 1),
    ],
)
def test_made_up_answers(server, fault, status, arrivals):
    rule = Rule(fault, retry_after="7", reply=Reply(418, b'{"message": "tea"}'))
    with proxy_for(server, rule) as proxy:
        got, body, headers = call(proxy.url)
    assert (got, server.counts["echo"]) == (status, arrivals)
    assert "message" in json.loads(body)
    assert headers["Retry-After"] == ("7" if status == 429 else None)


def test_rewriting_a_chunked_reply(server):
    rule = Rule(Fault.REWRITE, rewrite=lambda r: Reply(201, r.body.upper() + b"!", r.headers))
    with proxy_for(server, rule) as proxy:
        assert call(proxy.url, "/duplex")[:2] == (201, b"HI!")


@pytest.mark.parametrize("fault", [Fault.STALL_REPLY, Fault.STALL_BODY])
def test_stalls(server, fault):
    with proxy_for(server, Rule(fault, times=1), Rule(fault, seconds=0.2)) as proxy:
        with connect(proxy.url) as sock:
            sock.sendall(b"POST /echo HTTP/1.1\r\nContent-Length: 2\r\n\r\nhi")
            assert server.wait_for("echo", 1) == 1
            if fault is Fault.STALL_BODY:
                read_through(sock, b"\r\n\r\n")
            sock.settimeout(0.2)
            with pytest.raises(TimeoutError):
                sock.recv(1)
        start = time.monotonic()
        assert call(proxy.url)[:2] == (200, b"hi")
        assert time.monotonic() - start >= 0.2


@pytest.mark.parametrize("chunked", [False, True])
def test_a_request_lands_after_its_client_was_cut_off(server, chunked):
    with proxy_for(server, Rule(Fault.FORWARD_LATE, seconds=0.2)) as proxy:
        with pytest.raises(ConnectionResetError):
            call(proxy.url, body=iter([b"h", b"i"]) if chunked else b"hi")
        assert server.wait_for("echo", 1) == 1
        assert time.monotonic() - proxy.records[0].time >= 0.2
        assert server.wait_for("closed", 1) == 1
    assert (proxy.records[0].status, proxy.records[0].body) == (200, b"hi")


def test_rules_match_and_count(server):
    rules = [Rule(Fault.RESET_BEFORE, method="GET"), Rule(Fault.ERROR_BEFORE, "POST", "^/e", 1, 2)]
    with proxy_for(server, *rules) as proxy:
        statuses = [call(proxy.url, t)[0] for t in ["/echo", "/head", "/echo", "/echo", "/echo"]]
    assert statuses == [200, 200, 500, 500, 200]


def test_a_seed_repeats_its_faults(server):
    def faults(seed):
        with proxy_for(server, Rule(TRANSIENT, chance=1 / 3), seed=seed) as proxy:
            for _ in range(45):
                with suppress(ConnectionResetError):
                    call(proxy.url)
        return [record.fault for record in proxy.records]

    first = faults(1)
    assert first == faults(1) != faults(2)
    assert 20 <= first.count(None) <= 40


def test_tls_with_client_certificates(server, tmp_path):
    make_certificates(tmp_path)
    tls = server_context(tmp_path / "server.pem", tmp_path / "server.key", tmp_path / "ca.pem")
    context = ssl.create_default_context(cafile=tmp_path / "ca.pem")
    with proxy_for(server, tls=tls) as proxy:
        sock = context.wrap_socket(connect(proxy.url), server_hostname="localhost")
        with sock, pytest.raises(ssl.SSLError, match="CERTIFICATE_REQUIRED"):
            sock.recv(1)
        context.load_cert_chain(tmp_path / "client.pem", tmp_path / "client.key")
        sock = context.wrap_socket(connect(proxy.url), server_hostname="localhost")
        with client_on(sock) as client:
            client.request("POST", "/echo", PAYLOAD)
            assert client.getresponse().read() == PAYLOAD


def test_as_a_program(server, tmp_path):
    program = [sys.executable, Path(__file__).with_name("fault_proxy.py"), "--listen-port", "0"]
    refused = subprocess.run(program, capture_output=True, text=True, check=False)
    assert refused.returncode == 2
    assert "required: --upstream" in refused.stderr

    program += ["--upstream", server.server_address, "--log", tmp_path / "log"]
    program += ["--rule", '{"fault": "replace", "times": 1, "reply": {"status": 404, "body": "x"}}']
    program += ["--rule", '{"fault": ["rewrite"], "rewrite": ["h(.)", "\\\\1\\\\1"]}']
    with subprocess.Popen(program, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().strip()
            assert [call(url)[:2], call(url)[:2]] == [(404, b"x"), (200, b"ii")]
        finally:
            process.terminate()
    assert process.returncode == 0
    rows = [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()]
    assert [(r["fault"], r["status"]) for r in rows] == [("replace", None), ("rewrite", 200)]
