"""Carries one call over a connection, and acts out its fault."""

from __future__ import annotations

import asyncio
import contextlib
import random
from collections.abc import AsyncIterator, Callable
from http import HTTPStatus

from fault_proxy import BROKEN, stop
from wire import Channel, Relay

from .faults import Fault, Rule
from .messages import HttpError, Reply, Request

BYTEWISE_BYTES = 4096
KEPT_BYTES = 1 << 20


def rate_limited(retry_after: str, limit: int = 1) -> HttpError:
    headers = {
        "Retry-After": retry_after,
        "RateLimit-Limit": str(limit),
        "RateLimit-Remaining": "0",
        "RateLimit-Reset": retry_after,
    }
    return HttpError(429, "Rate limit exceeded", headers)


def plain(status: int, text: str) -> Reply:
    return Reply(status, text.encode(), {"Content-Type": "text/plain"})


async def pieces(reply: Reply) -> AsyncIterator[bytes]:
    if reply.stream:
        async for piece in reply.stream:
            yield piece
    else:
        yield reply.body


class Exchange:
    """Each step returns whether the connection can take another call."""

    def __init__(
        self,
        client: Channel,
        request: Request,
        rule: Rule,
        dice: random.Random,
        render: Callable[[HttpError], Reply],
    ) -> None:
        self.render = render
        self.client = client
        self.request = request
        self.fault = request.fault
        self.rule = rule
        self.dice = dice
        self.begun = False
        self.tunnel: Channel | None = None

    async def refuse(self) -> bool | None:
        """Act out a fault that comes before the effect. None if the call is to go on."""
        if self.fault is Fault.RATE_LIMIT:
            return await self.send(self.render(rate_limited(self.rule.retry_after)))
        if self.fault is Fault.ERROR_BEFORE:
            return await self.send(self.error())
        if self.fault in (Fault.RESET_BEFORE, Fault.LATE):
            self.client.reset()
        return False if self.fault is Fault.RESET_BEFORE else None

    async def deliver(self, effect: asyncio.Task[Reply], limit: float | None) -> bool:
        """Send what `effect` gives. It runs to its end even if the client or the gateway quits."""
        sending = asyncio.create_task(self.answer(effect))
        leaving = asyncio.create_task(self.watch_client())
        try:
            done, _ = await asyncio.wait(
                [sending, leaving], timeout=limit, return_when=asyncio.FIRST_COMPLETED
            )
        finally:
            await stop(leaving)
            sending.cancel()
            await asyncio.wait([sending])
            if not self.tunnel:
                effect.add_done_callback(self.finish)
        if self.fault is Fault.RESET_AFTER:
            self.client.reset()
            return False
        if sending in done:
            reusable = sending.result()
            return await self.splice(effect) if self.tunnel else reusable
        if not done and not self.begun:
            return await self.send(plain(504, "upstream request timeout"))
        return False

    def finish(self, effect: asyncio.Task[Reply]) -> None:
        self.request.body = self.request.body[:KEPT_BYTES]
        if not effect.cancelled():
            effect.result().close()

    async def watch_client(self) -> None:
        with contextlib.suppress(*BROKEN):
            while True:
                await self.client.fill()

    async def answer(self, effect: asyncio.Task[Reply]) -> bool:
        reply = await asyncio.shield(effect)
        if self.fault in (Fault.RESET_AFTER, Fault.DROP_REPLY):
            return False
        if self.fault is Fault.ERROR_AFTER:
            return await self.send(self.error())
        if self.fault is Fault.GATEWAY_TIMEOUT:
            await asyncio.sleep(self.rule.seconds or 0)
            return await self.send(plain(504, "upstream request timeout"))
        if self.fault is Fault.STALL_REPLY:
            await self.stall()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(self.rule.seconds if self.fault is Fault.CUT else None):
                return await self.send(reply)
        return False

    def error(self) -> Reply:
        status = self.rule.status or self.dice.choice([500, 502, 503])
        if self.rule.text is not None:
            return Reply(status, self.rule.text.encode(), {"Content-Type": "application/json"})
        if status == 502:
            return plain(502, "Failed to route request")
        return self.render(HttpError(status, "injected failure"))

    async def stall(self) -> None:
        await self.client.flush()
        await asyncio.sleep(float("inf") if self.rule.seconds is None else self.rule.seconds)

    def cut_point(self, reply: Reply) -> int | None:
        if self.fault is not Fault.CUT:
            return None
        if self.rule.after_bytes is not None or self.rule.seconds is not None:
            return self.rule.after_bytes
        return self.dice.randrange(300 if reply.stream else len(reply.body) or 1)

    async def send(self, reply: Reply) -> bool:
        length = reply.length if reply.stream else len(reply.body)
        lines = [f"HTTP/1.1 {reply.status} {HTTPStatus(reply.status).phrase}"]
        lines += [f"{name}: {value}" for name, value in reply.headers.items()]
        if reply.status not in (101, 204):
            lines += [
                "Transfer-Encoding: chunked" if length is None else f"Content-Length: {length}"
            ]
        self.begun = True
        self.tunnel = reply.tunnel
        self.client.output += "\r\n".join([*lines, "", ""]).encode("latin-1")
        if self.fault is Fault.STALL_BODY:
            await self.stall()
        if reply.stream:
            await self.client.flush()
        switches = reply.status == 101
        chunked = length is None and not switches
        whole = self.request.method == "HEAD" or await self.send_body(reply, chunked)
        await self.client.flush()
        return whole and not switches and not self.request.head.closes()

    async def send_body(self, reply: Reply, chunked: bool) -> bool:
        sent, cut = 0, self.cut_point(reply)
        async for piece in pieces(reply):
            data = piece if cut is None else piece[: cut - sent]
            singly = max(BYTEWISE_BYTES - sent, 0) if self.fault is Fault.BYTEWISE else 0
            for part in filter(None, [*(bytes([byte]) for byte in data[:singly]), data[singly:]]):
                await self.client.write(b"%x\r\n%s\r\n" % (len(part), part) if chunked else part)
            sent += len(data)
            if sent == cut:
                return False
            await asyncio.sleep(0)  # a fast stream to a fast reader would never wait otherwise
        self.client.output += b"0\r\n\r\n" if chunked else b""
        return True

    async def splice(self, effect: asyncio.Task[Reply]) -> bool:
        async def copy(source: Channel, sink: Channel) -> None:
            with contextlib.suppress(*BROKEN):
                await Relay(source, sink).run("until-eof")
                await sink.write_eof()

        assert self.tunnel
        try:
            await asyncio.gather(copy(self.client, self.tunnel), copy(self.tunnel, self.client))
        finally:
            self.finish(effect)
        return False
