#!/usr/bin/env python3
"""A server on Python's own http and ssl modules, as an independent peer for our client.

The path's last part names a method of Handler, and the query holds its arguments. It is also a
proxy, to its own machine alone. As a program it prints its port and serves until stdin ends.
"""

from __future__ import annotations

import argparse
import contextlib
import select
import socket
import socketserver
import ssl
import struct
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from certificates import server_context


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: MockServer

    def log_message(self, *_: object, **__: object) -> None:
        pass

    def dispatch(self) -> None:
        url = urlsplit(self.path)
        name = url.path.rpartition("/")[2]
        self.server.count(name)
        getattr(self, f"serve_{name}")(**dict(parse_qsl(url.query, encoding="latin-1")))

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = dispatch  # noqa: N815

    def pieces(self) -> Iterator[bytes]:
        if self.headers["Transfer-Encoding"] != "chunked":
            yield self.rfile.read(int(self.headers["Content-Length"] or 0))
            return
        while size := int(self.rfile.readline(), 16):
            yield self.rfile.read(size)
            self.rfile.readline()
        self.rfile.readline()

    def answer(self, body: bytes, status: int = 200) -> None:
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def start_chunks(self) -> None:
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()

    def chunk(self, data: bytes) -> None:
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def end(self, how: str) -> None:
        self.close_connection = how != "keep"
        if how == "reset":
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        elif how == "close" and isinstance(self.connection, ssl.SSLSocket):
            self.connection.unwrap()
        elif how == "stall":
            self.rfile.read()
            self.server.count("left")
        elif how == "deaf":
            self.server.stopping.wait()

    def serve_echo(self, status: str = "200") -> None:
        self.answer(b"".join(self.pieces()), int(status))

    def serve_head(self, **_: str) -> None:
        """The request's own head, after its body has been read."""
        list(self.pieces())
        self.answer(f"{self.requestline}\n{self.headers}".encode())

    def serve_count(self, of: str, reach: str = "0") -> None:
        """How often something has happened, once that is at least `reach`."""
        self.answer(b"%d" % self.server.wait_for(of, int(reach)))

    def serve_duplex(self) -> None:
        """Each piece comes back at once."""
        self.start_chunks()
        for piece in self.pieces():
            self.chunk(piece)
        self.chunk(b"")

    def serve_hold(self) -> None:
        """A stream that ends when /release is asked for."""
        self.start_chunks()
        self.chunk(b"open")
        self.server.released.wait()
        self.chunk(b"")

    def serve_release(self) -> None:
        self.server.released.set()
        self.answer(b"")

    def serve_raw(self, send: str = "", then: str = "close", bytewise: str = "") -> None:
        """Just these bytes, with the body unread. Then keep, close, cut, reset, stall or deaf."""
        data = send.encode("latin-1")
        for piece in [data[i : i + 1] for i in range(len(data))] if bytewise else [data]:
            self.wfile.write(piece)
            time.sleep(0.001 if bytewise else 0)
        self.end(then)

    def serve_flood(self) -> None:
        self.wfile.write(b"HTTP/1.1 200 OK\r\n")
        while True:
            self.wfile.write(b"X-More: " + b"x" * 1000 + b"\r\n")

    def serve_attach(self, status: str = "101") -> None:
        """As Docker does: say hello, echo until end-of-file, and say bye."""
        list(self.pieces())
        upgrade = "Connection: Upgrade\r\nUpgrade: tcp\r\n" if status == "101" else ""
        self.wfile.write(f"HTTP/1.1 {status} OK\r\n{upgrade}\r\nhello".encode())
        while data := self.connection.recv(65536):
            self.wfile.write(data)
        self.wfile.write(b"bye")
        self.end("close")

    def do_CONNECT(self) -> None:  # noqa: N802
        self.server.count("CONNECT")
        self.close_connection = True
        if self.headers["Proxy-Authorization"] != self.server.proxy_authorization:
            self.answer(b"", 407)
            return
        try:
            far = socket.create_connection(("127.0.0.1", int(self.path.rpartition(":")[2])))
        except ConnectionRefusedError:
            self.answer(b"", 502)
            return
        with far:
            self.wfile.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
            peers = {far: self.connection, self.connection: far}
            while peers:
                for source in select.select(list(peers), [], [])[0]:
                    if data := source.recv(65536):
                        peers[source].sendall(data)
                    else:
                        peers.pop(source).shutdown(socket.SHUT_WR)


class MockServer(socketserver.ThreadingTCPServer):
    """Listens on a Unix socket's path, or on any port of a loopback address."""

    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, where: Path | str, tls: ssl.SSLContext | None = None) -> None:
        families = {"127.0.0.1": socket.AF_INET, "::1": socket.AF_INET6}
        self.address_family = families.get(str(where), socket.AF_UNIX)
        self.is_tcp = where in families
        self.tls = tls
        self.proxy_authorization: str | None = None
        self.counts: Counter[str] = Counter()
        self.changed = threading.Condition()
        self.released = threading.Event()
        self.stopping = threading.Event()
        super().__init__((where, 0) if self.is_tcp else str(where), Handler)  # type: ignore[arg-type]
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def count(self, name: str) -> None:
        with self.changed:
            self.counts[name] += 1
            self.changed.notify_all()

    def wait_for(self, name: str, reach: int) -> int:
        with self.changed:
            self.changed.wait_for(lambda: self.counts[name] >= reach, timeout=30)
            return self.counts[name]

    def process_request_thread(self, request: object, client_address: object) -> None:
        assert isinstance(request, socket.socket)
        sock = request
        self.count("connections")
        with contextlib.suppress(OSError, ValueError):
            if self.is_tcp:
                sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if self.tls:
                sock = self.tls.wrap_socket(sock, server_side=True)
                self.count("resumed" if sock.session_reused else "handshakes")
                self.count(str(sock.version()))
            Handler(sock, client_address, self)
        sock.close()
        self.count("closed")

    def server_close(self) -> None:
        self.stopping.set()
        self.released.set()
        self.shutdown()
        super().server_close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("where", help="127.0.0.1, ::1 or the path of a socket")
    parser.add_argument("--cert", type=Path, help="NAME.pem, beside NAME.key")
    parser.add_argument("--client-ca", type=Path)
    parser.add_argument("--only-tls12", action="store_true")
    parser.add_argument("--proxy-authorization")
    args = parser.parse_args()

    tls = args.cert and server_context(args.cert, args.cert.with_suffix(".key"), args.client_ca)
    if args.only_tls12:
        tls.maximum_version = ssl.TLSVersion.TLSv1_2
    with MockServer(args.where, tls) as server:
        server.proxy_authorization = args.proxy_authorization
        print(server.server_address[1] if server.is_tcp else 0, flush=True)
        sys.stdin.read()


if __name__ == "__main__":
    main()
