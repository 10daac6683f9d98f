"""Leads from a Unix socket, which is what a FaultProxy stands before, to the API server's TLS."""

from __future__ import annotations

import asyncio
import contextlib
import re
from dataclasses import dataclass

from .control_plane import ControlPlane


@dataclass(eq=False)
class Link:
    near: asyncio.StreamWriter
    far: asyncio.StreamWriter
    request: bytes = b""  # the first line of the latest

    def abort(self) -> None:
        self.near.transport.abort()
        self.far.transport.abort()


class Bridge:
    """The next `stale_watches` ask for a version that is long gone, and get the server's 410."""

    def __init__(self, plane: ControlPlane) -> None:
        self.plane = plane
        self.path = plane.folder / "bridge.sock"
        self.stale_watches = 0
        self._links: set[Link] = set()

    def cut(self, part: str) -> int:
        """Break the connections whose latest request has `part`. Any thread may call it."""
        links = [link for link in list(self._links) if part.encode() in link.request]
        for link in links:
            self._loop.call_soon_threadsafe(link.abort)
        return len(links)

    def _inspect(self, link: Link, data: bytes) -> bytes:
        if line := re.match(rb"[A-Z]+ /\S* HTTP/1.1", data):
            link.request = line[0]
            if self.stale_watches and b"watch=true" in link.request:
                self.stale_watches -= 1
                return re.sub(rb"resourceVersion=\d+", b"resourceVersion=1", data)
        return data

    async def _pump(
        self, link: Link, source: asyncio.StreamReader, sink: asyncio.StreamWriter
    ) -> None:
        with contextlib.suppress(OSError):
            while data := await source.read(1 << 18):
                sink.write(self._inspect(link, data) if sink is link.far else data)
                await sink.drain()
        if sink is link.near:
            sink.close()  # once it has passed on what it holds
        link.far.transport.abort()

    async def _serve(self, requests: asyncio.StreamReader, near: asyncio.StreamWriter) -> None:
        replies, far = await asyncio.open_connection(
            "127.0.0.1", self.plane.port, ssl=self.plane.tls
        )
        self._links.add(link := Link(near, far))
        await asyncio.gather(self._pump(link, requests, far), self._pump(link, replies, near))
        self._links.remove(link)

    async def __aenter__(self) -> Bridge:
        self._loop = asyncio.get_running_loop()
        self._server = await asyncio.start_unix_server(self._serve, self.path, backlog=4096)
        return self

    async def __aexit__(self, *_: object) -> None:
        self._server.close()
        for link in self._links:
            link.abort()
        while self._links:
            await asyncio.sleep(0.01)
