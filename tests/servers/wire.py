"""Byte streams and HTTP/1.1 framing for the fault proxy.

asyncio's own streams cannot half-close TLS, and can lose bytes when a read is cancelled.
"""

from __future__ import annotations

import asyncio
import contextlib
import random
import socket
import ssl
import struct
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal

BLOCK = 65536
JOIN_SECONDS = 0.02

Framing = int | Literal["chunked", "until-eof"]


class Channel:
    """A socket with a buffer each way. One task may read while another writes."""

    def __init__(self, sock: socket.socket) -> None:
        sock.setblocking(False)
        self.sock = sock
        self.input = bytearray()
        self.output = bytearray()
        self.ended = False
        self.splitter: random.Random | None = None
        self.joining = False

    def receive(self, data: bytes) -> None:
        self.input += data
        self.ended = not data

    async def send(self, data: bytes) -> None:
        await asyncio.get_running_loop().sock_sendall(self.sock, data)

    def poll(self) -> bool:
        """Take in what has arrived, without waiting. True if anything had, or the end."""
        try:
            self.receive(self.sock.recv(BLOCK))
        except BlockingIOError:
            return False
        return True

    async def readable(self) -> None:
        loop = asyncio.get_running_loop()
        ready = asyncio.Event()
        loop.add_reader(self.sock, ready.set)
        try:
            await ready.wait()
        finally:
            loop.remove_reader(self.sock)

    async def fill(self) -> None:
        """Wait for more input. Raises EOFError if there will be none."""
        before = len(self.input)
        while len(self.input) == before:
            if self.ended:
                raise EOFError
            await self.readable()
            self.poll()

    def take(self, size: int) -> bytes:
        data = bytes(self.input[:size])
        del self.input[:size]
        return data

    async def flush(self) -> None:
        while self.output:
            size = len(self.output)
            if self.splitter:
                size = self.splitter.choice([1, 1, 2, 5, self.splitter.randint(1, size), size])
            data = bytes(self.output[:size])
            del self.output[:size]
            await self.send(data)
            if self.splitter and self.output:
                await asyncio.sleep(0.001)

    async def write(self, data: bytes) -> None:
        self.output += data
        await self.flush()

    async def write_eof(self) -> None:
        await self.flush()
        self.sock.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        self.sock.close()

    def reset(self) -> None:
        """Close with RST. A Unix socket has none, and just closes."""
        with contextlib.suppress(OSError):
            self.sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.sock.close()


class TlsChannel(Channel):
    """The server's side of TLS, on which close_notify ends one direction only."""

    def __init__(self, sock: socket.socket, context: ssl.SSLContext) -> None:
        super().__init__(sock)
        self.incoming = ssl.MemoryBIO()
        self.outgoing = ssl.MemoryBIO()
        self.tls = context.wrap_bio(self.incoming, self.outgoing, server_side=True)

    async def handshake(self) -> None:
        while True:
            try:
                self.tls.do_handshake()
                break
            except ssl.SSLWantReadError:
                pass
            finally:
                await super().send(self.outgoing.read())
            data = await asyncio.get_running_loop().sock_recv(self.sock, BLOCK)
            if not data:
                raise EOFError
            self.incoming.write(data)
        self.decrypt()

    def decrypt(self) -> None:
        try:
            while data := self.tls.read(BLOCK):
                self.input += data
        except ssl.SSLWantReadError:
            return
        except ssl.SSLZeroReturnError:
            pass
        self.ended = True

    def receive(self, data: bytes) -> None:
        self.incoming.write(data)
        self.decrypt()
        self.ended |= not data

    async def send(self, data: bytes) -> None:
        self.tls.write(data)
        await super().send(self.outgoing.read())

    def close_notify(self) -> bytes:
        with contextlib.suppress(ssl.SSLError):
            self.tls.unwrap()
        return self.outgoing.read()

    async def write_eof(self) -> None:
        await self.flush()
        await super().send(self.close_notify())

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self.sock.send(self.close_notify())
        super().close()


@dataclass
class Head:
    """A start line and its headers."""

    raw: bytes
    words: list[str]
    headers: list[tuple[str, str]]

    def get(self, name: str) -> str:
        return ",".join(value for key, value in self.headers if key.lower() == name).lower()

    def framing(self, otherwise: Framing) -> Framing:
        if "chunked" in self.get("transfer-encoding"):
            return "chunked"
        return int(self.get("content-length")) if self.get("content-length") else otherwise

    def closes(self) -> bool:
        if "HTTP/1.0" in self.words:
            return "keep-alive" not in self.get("connection")
        return "close" in self.get("connection")


async def read_through(source: Channel, mark: bytes, fill: Callable[[], Awaitable[None]]) -> bytes:
    while (at := source.input.find(mark)) < 0:
        if len(source.input) > 16 * BLOCK:
            raise ValueError("a head or a line is too long")
        await fill()
    return source.take(at + len(mark))


async def read_head(source: Channel) -> Head:
    raw = await read_through(source, b"\r\n\r\n", source.fill)
    start, *lines = raw.decode("latin-1").split("\r\n")[:-2]
    words = start.split(" ", 2)
    if len(words) < 2:
        raise ValueError("this is not HTTP")
    fields = (line.partition(":") for line in lines)
    return Head(raw, words, [(key, value.strip()) for key, _, value in fields])


@dataclass
class Relay:
    """Copies a body as it came, chunk sizes and trailers included, as soon as it comes."""

    source: Channel
    sink: Channel | None = None
    payload: bytearray | None = None  # gets the body without its framing, up to `keep` bytes
    keep: int = 1 << 30

    async def fill(self) -> None:
        sink = self.sink
        if sink and sink.joining and len(sink.output) < BLOCK and not self.source.ended:
            await asyncio.sleep(JOIN_SECONDS)
            if self.source.poll():
                return
        if sink:
            await sink.flush()
        await self.source.fill()

    def emit(self, data: bytes) -> bytes:
        if self.sink:
            self.sink.output += data
        return data

    async def line(self) -> bytes:
        return self.emit(await read_through(self.source, b"\r\n", self.fill))

    async def data(self, size: int) -> None:
        while size > 0:
            while not self.source.input:
                await self.fill()
            data = self.emit(self.source.take(size))
            size -= len(data)
            if self.payload is not None:
                self.payload += data[: self.keep - len(self.payload)]

    async def run(self, framing: Framing) -> None:
        if framing == "chunked":
            while size := int((await self.line()).split(b";")[0], 16):
                await self.data(size)
                await self.line()
            while await self.line() != b"\r\n":
                pass
        elif framing == "until-eof":
            with contextlib.suppress(EOFError):
                await self.data(1 << 63)
        else:
            await self.data(framing)
        if self.sink:
            await self.sink.flush()
