"""Just enough of HTTP/1.1 and HTTP/2 over TLS for e2b_simulator.py, cheap for 10,000 clients."""

import asyncio
import contextlib
import json
import ssl
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

import h2.config
import h2.connection
import h2.events
import h2.exceptions
import h2.settings

ROOMY = 2**30  # as a window, or a number of streams


@dataclass
class Request:
    method: str
    path: str
    headers: dict[str, str]
    body: bytes = b""


class Reply(ABC):
    def __init__(self, server: "Server", number: int = 0) -> None:
        self.server = server
        self.number = number
        self.ended = False

    def is_open(self) -> bool:
        return not self.ended and not self.server.transport.is_closing()

    @abstractmethod
    def begin(self, status: int, kind: str) -> None: ...

    @abstractmethod
    def write(self, data: bytes) -> None: ...

    @abstractmethod
    def end(self, data: bytes) -> None: ...

    def json(self, status: int, value: object) -> None:
        self.begin(status, "application/json")
        self.end(b"" if value is None else json.dumps(value).encode())


class Reply1(Reply):
    def begin(self, status: int, kind: str) -> None:
        self.ended = status == 204
        headers = "" if self.ended else f"Content-Type: {kind}\r\nTransfer-Encoding: chunked\r\n"
        self.server.send(f"HTTP/1.1 {status} OK\r\n{headers}\r\n".encode())

    def write(self, data: bytes) -> None:
        if self.is_open():
            self.server.send(b"%x\r\n%s\r\n" % (len(data), data))

    def end(self, data: bytes) -> None:
        self.write(data)
        self.write(b"")
        self.ended = True


class Reply2(Reply):
    def begin(self, status: int, kind: str) -> None:
        self.server.h2.send_headers(self.number, [(":status", str(status)), ("content-type", kind)])

    def write(self, data: bytes, last: bool = False) -> None:
        if self.is_open():
            self.server.backlog.append((self.number, data, last))
            self.server.send_frames()

    def end(self, data: bytes) -> None:
        self.write(data, last=True)
        self.ended = True


class Connection2(h2.connection.H2Connection):
    @property
    def open_inbound_streams(self) -> int:
        return 0  # h2 would walk over every stream for each new one


class Server(asyncio.Protocol):
    """One connection. It does its own TLS, since asyncio's takes 256 KiB for each."""

    def __init__(
        self, handle: Callable[[Request, Reply], None], tls: ssl.SSLContext, protocol: str
    ) -> None:
        self.handle = handle
        self.incoming, self.outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self.tls = tls.wrap_bio(self.incoming, self.outgoing, server_side=True)
        self.parse = self.parse_2 if protocol == "h2" else self.parse_1
        self.unread = bytearray()
        self.unsent = bytearray()
        self.requests: dict[int, Request] = {}
        self.backlog: deque[tuple[int, bytes, bool]] = deque()
        if protocol == "h2":
            self.h2 = Connection2(h2.config.H2Configuration(False, header_encoding="utf-8"))
            streams = {h2.settings.SettingCodes.MAX_CONCURRENT_STREAMS: ROOMY}
            self.h2.local_settings = h2.settings.Settings(False, streams)
            self.h2.initiate_connection()
            self.h2.increment_flow_control_window(ROOMY)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self.incoming.write(data)
        with contextlib.suppress(ssl.SSLWantReadError, ssl.SSLZeroReturnError):
            while piece := self.tls.read(65536):
                self.parse(piece)
        self.flush()

    def send(self, data: bytes) -> None:
        if not self.unsent:
            asyncio.get_running_loop().call_soon(self.flush)
        self.unsent += data

    def flush(self) -> None:
        if self.transport.is_closing():
            return
        if self.unsent:
            self.tls.write(self.unsent)
            self.unsent.clear()
        self.transport.write(self.outgoing.read())

    def parse_1(self, piece: bytes) -> None:
        self.unread += piece
        while (end := self.unread.find(b"\r\n\r\n")) >= 0:
            first, *lines = self.unread[:end].decode().split("\r\n")
            headers = {k.lower(): v for k, _, v in (line.partition(": ") for line in lines)}
            if not (found := self.find_body(end + 4, headers)):
                return
            del self.unread[: found[1]]
            method, target, _ = first.split()
            self.handle(Request(method, target.partition("?")[0], headers, found[0]), Reply1(self))

    def find_body(self, at: int, headers: dict[str, str]) -> tuple[bytes, int] | None:
        """The body that starts there and where it ends, once it has all come."""
        if "transfer-encoding" not in headers:
            end = at + int(headers.get("content-length", 0))
            return (bytes(self.unread[at:end]), end) if end <= len(self.unread) else None
        body = b""
        while (line_end := self.unread.find(b"\r\n", at)) >= 0:
            size = int(self.unread[at:line_end], 16)
            at = line_end + size + 4
            body += self.unread[line_end + 2 : at - 2]
            if size == 0 and at <= len(self.unread):
                return body, at
        return None

    def parse_2(self, piece: bytes) -> None:
        events: list[Any] = self.h2.receive_data(piece)
        for event in events:
            if isinstance(event, h2.events.RequestReceived):
                headers = cast(dict[str, str], dict(event.headers))
                path = headers[":path"].partition("?")[0]
                self.requests[event.stream_id] = Request(headers[":method"], path, headers)
            elif isinstance(event, h2.events.DataReceived):
                self.requests[event.stream_id].body += event.data
            elif isinstance(event, h2.events.StreamEnded):
                self.handle(self.requests.pop(event.stream_id), Reply2(self, event.stream_id))
        self.send_frames()

    def send_frames(self) -> None:
        while self.backlog and len(self.backlog[0][1]) <= self.h2.outbound_flow_control_window:
            with contextlib.suppress(h2.exceptions.StreamClosedError):
                self.h2.send_data(*self.backlog.popleft())
        self.send(self.h2.data_to_send())
