#!/usr/bin/env python3
"""An HTTP proxy that misbehaves on purpose, in front of a server on a Unix socket.

As a module, on a thread of its own (or with `async with`, on the caller's loop):

    rules = [
        Rule(Fault.DROP_REPLY, method="POST", path="/containers/create", times=2),
        Rule(TRANSIENT, chance=1 / 3),
    ]
    with FaultProxy(upstream, listen=tmp_path / "proxy.sock", rules=rules, seed=1) as proxy:
        ...  # proxy.url is "unix:///...", or "tcp://127.0.0.1:PORT" if `listen` is a port
    creates = [r for r in proxy.records if r.forwarded and "/create" in r.target]

As a program, it prints its URL and serves until SIGTERM or SIGINT:

    fault_proxy.py --upstream engine.sock --listen-port 0 --log requests.jsonl \\
        --rule '{"fault": ["reset-after", "429-before"], "method": "POST", "chance": 0.3}'
"""

from __future__ import annotations

import argparse
import asyncio
import contextlib
import enum
import json
import random
import re
import signal
import socket
import ssl
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from background import Background
from certificates import server_context
from wire import Channel, Framing, Head, Relay, TlsChannel, read_head

BROKEN = (OSError, EOFError, ValueError)
DRAIN_SECONDS = 60.0


class Fault(enum.Enum):
    """With "before" the server never sees the request. With "after" it has begun its reply."""

    DROP_REPLY = "drop-reply"  # close cleanly, after
    RESET_BEFORE = "reset-before"
    RESET_AFTER = "reset-after"
    STALL_REPLY = "stall-reply"  # hold back the whole reply
    STALL_BODY = "stall-body"  # send the reply's headers, and hold back the rest
    RATE_LIMIT_BEFORE = "429-before"
    RATE_LIMIT_AFTER = "429-after"
    ERROR_BEFORE = "500-before"
    ERROR_AFTER = "500-after"
    REPLACE = "replace"  # answer with the rule's `reply`, before
    REPLACE_AFTER = "replace-after"
    REWRITE = "rewrite"  # pass the whole reply through the rule's `rewrite`
    FORWARD_LATE = "forward-late"  # reset the client, wait, and only then forward
    DELAY = "delay"  # forward once the rule's `until` holds
    SPLIT = "split"  # cut the bytes of both directions at random
    JOIN = "join"  # send what comes close together in one write


BEFORE = (Fault.RESET_BEFORE, Fault.RATE_LIMIT_BEFORE, Fault.ERROR_BEFORE, Fault.REPLACE)
AFTER = (
    Fault.DROP_REPLY,
    Fault.RESET_AFTER,
    Fault.RATE_LIMIT_AFTER,
    Fault.ERROR_AFTER,
    Fault.REPLACE_AFTER,
)
#: What a client that retries and reconciles should survive without waiting for a deadline.
TRANSIENT = (
    Fault.DROP_REPLY,
    Fault.RESET_BEFORE,
    Fault.RESET_AFTER,
    Fault.RATE_LIMIT_BEFORE,
    Fault.ERROR_BEFORE,
    Fault.ERROR_AFTER,
    Fault.SPLIT,
    Fault.JOIN,
)


@dataclass
class Reply:
    status: int = 200
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=lambda: {"Content-Type": "application/json"})

    def encode(self, method: str, closing: bool) -> bytes:
        ours = ("content-length", "transfer-encoding", "connection")
        lines = [f"HTTP/1.1 {self.status} Injected", f"Content-Length: {len(self.body)}"]
        lines += [f"{k}: {v}" for k, v in self.headers.items() if k.lower() not in ours]
        lines += ["Connection: close"] if closing else []
        head = "\r\n".join([*lines, "", ""]).encode("latin-1")
        return head if method == "HEAD" else head + self.body


@dataclass
class Rule:
    """The first rule that fires on a request decides its fault."""

    fault: Fault | Sequence[Fault]  # of several, one is drawn each time
    method: str = ".*"  # a regular expression for all of it
    path: str = ""  # a regular expression to find in the path and query
    skip: int = 0  # let this many matches pass first
    times: int | None = None  # fire at most this often
    chance: float = 1.0
    seconds: float | None = None  # a stall (until the client leaves) or a late forward (1 s)
    until: Callable[[], bool] = lambda: True
    retry_after: str = "1"
    reply: Reply = field(default_factory=Reply)
    rewrite: Callable[[Reply], Reply] = lambda reply: reply
    matched: int = field(default=0, init=False)
    fired: int = field(default=0, init=False)

    def draw(self, method: str, target: str, dice: random.Random) -> Fault | None:
        if not re.fullmatch(self.method, method) or not re.search(self.path, target):
            return None
        self.matched += 1
        if self.matched <= self.skip or self.fired == self.times or dice.random() >= self.chance:
            return None
        self.fired += 1
        return self.fault if isinstance(self.fault, Fault) else dice.choice(self.fault)

    def answer(self, fault: Fault) -> Reply:
        if fault in (Fault.RATE_LIMIT_BEFORE, Fault.RATE_LIMIT_AFTER):
            reply = Reply(429, b'{"message":"injected rate limit"}')
            reply.headers["Retry-After"] = self.retry_after
            return reply
        if fault in (Fault.ERROR_BEFORE, Fault.ERROR_AFTER):
            return Reply(500, b'{"message":"injected failure"}')
        return self.reply


@dataclass
class Record:
    """A request. It is listed as soon as its head has come, and filled in as it goes."""

    time: float  # time.monotonic()
    connection: int
    method: str
    target: str
    headers: list[tuple[str, str]]
    fault: Fault | None
    body: bytearray = field(default_factory=bytearray)  # its first MiB
    forwarded: bool = False
    status: int | None = None  # the server's own


class Session:
    """A client's connection, with one of its own to the server."""

    def __init__(self, proxy: FaultProxy, number: int, client: Channel) -> None:
        self.proxy = proxy
        self.number = number
        self.client = client
        self.server: Channel | None = None

    async def run(self) -> None:
        try:
            if isinstance(self.client, TlsChannel):
                await self.client.handshake()
            while await self.serve(await read_head(self.client)):
                pass
        except BROKEN:
            pass
        finally:
            self.client.close()
            if self.server:
                self.server.close()

    async def serve(self, request: Head) -> bool:
        rule, record = self.proxy.admit(self.number, request)
        try:
            return await Exchange(self, request, rule, record).run()
        finally:
            self.proxy.on_record(record)

    async def connect(self) -> Channel:
        if self.server and self.server.poll():  # it closed while idle
            self.server.close()
            self.server = None
        if not self.server:
            self.server = Channel(socket.socket(socket.AF_UNIX))
            while True:
                try:
                    self.server.sock.connect(str(self.proxy.upstream))
                    break
                except BlockingIOError:  # its backlog is full
                    await asyncio.sleep(0.01)
        return self.server


class Exchange:
    """A request and its reply. Each step returns whether the connection can take another."""

    def __init__(self, session: Session, request: Head, rule: Rule, record: Record) -> None:
        self.session = session
        self.client = session.client
        self.request = request
        self.rule = rule
        self.record = record
        self.fault = record.fault
        self.uploaded = False
        self.client_left = asyncio.Event()

    async def run(self) -> bool:
        self.shape(self.client)
        if self.fault in BEFORE:
            await self.relay_request(None)
            return await self.misbehave(self.request.closes())
        if self.fault is Fault.FORWARD_LATE:
            return await self.forward_late()
        while self.fault is Fault.DELAY and not self.rule.until():
            await asyncio.sleep(0.02)

        server = await self.session.connect()
        self.shape(server)
        self.record.forwarded = True
        server.output += self.request.raw
        upload = asyncio.create_task(self.upload(server))
        try:
            reply, framing = await self.read_reply(server, self.client)
            if self.fault not in AFTER:
                return await self.pass_reply(server, reply, framing, upload)
            # A server may begin a good reply before it has all of the request.
            while int(reply.words[1]) < 300 and not self.uploaded and not upload.done():
                await asyncio.wait([upload], timeout=0.01)
        finally:
            await stop(upload)
        await self.misbehave(closing=True)
        await drain(server, framing)
        return False

    def shape(self, channel: Channel) -> None:
        dice = random.Random(f"{self.session.proxy.seed} {self.record.target}")
        channel.splitter = dice if self.fault is Fault.SPLIT else None
        channel.joining = self.fault is Fault.JOIN

    async def relay_request(self, sink: Channel | None) -> None:
        await Relay(self.client, sink, self.record.body, 1 << 20).run(self.request.framing(0))
        self.uploaded = True

    async def misbehave(self, closing: bool) -> bool:
        assert self.fault
        if self.fault in (Fault.RESET_BEFORE, Fault.RESET_AFTER):
            self.client.reset()
            return False
        if self.fault is not Fault.DROP_REPLY:
            await self.client.write(
                self.rule.answer(self.fault).encode(self.record.method, closing)
            )
        if closing:
            self.client.close()
        return not closing

    async def forward_late(self) -> bool:
        await Relay(self.client, None, body := bytearray()).run(framing := self.request.framing(0))
        self.record.body = body[: 1 << 20]
        self.client.reset()
        await asyncio.sleep(1 if self.rule.seconds is None else self.rule.seconds)
        if framing == "chunked":
            body[:] = (b"%x\r\n%s\r\n" % (len(body), body) if body else b"") + b"0\r\n\r\n"
        server = await self.session.connect()
        self.record.forwarded = True
        await server.write(self.request.raw + body)
        _, framing = await self.read_reply(server, None)
        await drain(server, framing)
        return False

    async def upload(self, server: Channel) -> None:
        """Send the body, then pass on a disconnect, which servers take as cancellation."""
        with contextlib.suppress(*BROKEN):
            await self.relay_request(server)
            while len(self.client.input) < 1 << 20:
                await self.client.fill()
            return
        self.client_left.set()
        with contextlib.suppress(OSError):
            await server.write_eof()

    async def read_reply(self, server: Channel, interim: Channel | None) -> tuple[Head, Framing]:
        reply = await read_head(server)
        while (status := int(reply.words[1])) < 200 and status != 101:
            if interim:
                await interim.write(reply.raw)
            reply = await read_head(server)
        self.record.status = status
        if status == 101:
            return reply, "until-eof"
        if status in (204, 304) or self.record.method == "HEAD":
            return reply, 0
        return reply, reply.framing("until-eof")

    async def stall(self) -> None:
        await self.client.flush()
        with contextlib.suppress(asyncio.TimeoutError):
            await asyncio.wait_for(self.client_left.wait(), self.rule.seconds)

    async def pass_reply(
        self, server: Channel, reply: Head, framing: Framing, upload: asyncio.Task[None]
    ) -> bool:
        closing = framing == "until-eof" or reply.closes() or self.request.closes()
        if self.fault is Fault.REWRITE and self.record.status != 101:
            await Relay(server, None, body := bytearray()).run(framing)
            changed = self.rule.rewrite(
                Reply(int(reply.words[1]), bytes(body), dict(reply.headers))
            )
            await self.client.write(changed.encode(self.record.method, closing))
            return self.uploaded and not closing

        if self.fault is Fault.STALL_REPLY:
            await self.stall()
        self.client.output += reply.raw
        if self.fault is Fault.STALL_BODY:
            await self.stall()
        if framing == "until-eof" and self.uploaded:
            await stop(upload)
            await self.splice(server)
        else:
            await Relay(server, self.client).run(framing)
        return self.uploaded and not closing

    async def splice(self, server: Channel) -> None:
        """A hijacked stream: each direction runs until its own end."""

        async def pump_input() -> None:
            with contextlib.suppress(OSError):
                await Relay(self.client, server).run("until-eof")
            with contextlib.suppress(OSError):
                await server.write_eof()

        pumping = asyncio.create_task(pump_input())
        try:
            await Relay(server, self.client).run("until-eof")
            await self.client.write_eof()
            await pumping
        except OSError:
            await stop(pumping)
            self.client.reset()
        finally:
            await stop(pumping)


async def stop(task: asyncio.Task[None]) -> None:
    task.cancel()
    await asyncio.wait([task])


async def drain(server: Channel, framing: Framing) -> None:
    """Hear the server out, since hanging up would cancel what it is doing."""
    if framing != "until-eof":
        with contextlib.suppress(asyncio.TimeoutError):
            await asyncio.wait_for(Relay(server).run(framing), DRAIN_SECONDS)


class FaultProxy(Background):
    """`listen` is a socket's path, or a port on 127.0.0.1 (0 for any). `rules` may be changed."""

    def __init__(
        self,
        upstream: Path | str,
        *,
        listen: Path | str | int,
        rules: Sequence[Rule] = (),
        seed: int = 0,
        tls: ssl.SSLContext | None = None,
        on_record: Callable[[Record], None] = lambda record: None,
    ) -> None:
        self.upstream = upstream
        self.listen = listen
        self.rules = list(rules)
        self.seed = seed
        self.tls = tls
        self.on_record = on_record  # called as each exchange ends
        self.records: list[Record] = []
        self.url = ""
        self._dice = random.Random(seed)
        self._tasks: set[asyncio.Task[None]] = set()
        self._accepted = 0

    def admit(self, connection: int, request: Head) -> tuple[Rule, Record]:
        method, target = request.words[:2]
        record = Record(time.monotonic(), connection, method, target, request.headers, None)
        chosen = Rule(())
        for rule in list(self.rules):
            if fault := rule.draw(method, target, self._dice):
                chosen, record.fault = rule, fault
                break
        self.records.append(record)
        return chosen, record

    def _accept(self) -> None:
        try:
            sock, _ = self._listener.accept()
        except (BlockingIOError, ConnectionAbortedError):
            return
        if sock.family != socket.AF_UNIX:
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._accepted += 1
        client = TlsChannel(sock, self.tls) if self.tls else Channel(sock)
        task = asyncio.create_task(Session(self, self._accepted, client).run())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def __aenter__(self) -> FaultProxy:
        if isinstance(self.listen, int):
            self._listener = socket.create_server(("127.0.0.1", self.listen), backlog=4096)
            self.url = f"tcp://127.0.0.1:{self._listener.getsockname()[1]}"
        else:
            path = str(self.listen)
            self._listener = socket.create_server(path, family=socket.AF_UNIX, backlog=4096)
            self.url = f"unix://{path}"
        self._listener.setblocking(False)
        asyncio.get_running_loop().add_reader(self._listener, self._accept)
        return self

    async def __aexit__(self, *_: object) -> None:
        asyncio.get_running_loop().remove_reader(self._listener)
        self._listener.close()
        if not isinstance(self.listen, int):
            Path(self.listen).unlink(missing_ok=True)
        await asyncio.gather(*map(stop, self._tasks))


def parse_rule(text: str) -> Rule:
    """Rule's fields as JSON. `reply` has a text body, and `rewrite` is [pattern, replacement]."""
    try:
        fields = json.loads(text)
        names = fields.pop("fault")
        faults = [Fault(name) for name in ([names] if isinstance(names, str) else names)]
        if "reply" in fields:
            body = fields["reply"].pop("body", "").encode()
            fields["reply"] = Reply(body=body, **fields["reply"])
        if "rewrite" in fields:
            old, new = (part.encode() for part in fields["rewrite"])
            fields["rewrite"] = lambda r: Reply(r.status, re.sub(old, new, r.body), r.headers)
        return Rule(faults, **fields)
    except (AttributeError, KeyError, TypeError, ValueError) as problem:
        raise argparse.ArgumentTypeError(f"bad rule: {problem}") from problem


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="faults: " + " ".join(fault.value for fault in Fault),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--upstream", required=True, help="the server's Unix socket")
    where = parser.add_mutually_exclusive_group(required=True)
    where.add_argument("--listen-unix", dest="listen", metavar="PATH")
    where.add_argument("--listen-port", dest="listen", metavar="PORT", type=int)
    parser.add_argument("--rule", action="append", type=parse_rule, help=parse_rule.__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--log", type=argparse.FileType("a"), help="a JSON line for each request")
    for name in ("--cert", "--key", "--client-ca"):
        parser.add_argument(name, type=Path)
    args = parser.parse_args()
    if bool(args.cert) != bool(args.key) or (args.client_ca and not args.cert):
        parser.error("TLS needs both --cert and --key")
    return args


async def main(args: argparse.Namespace) -> None:
    def log(record: Record) -> None:
        # Headers and bodies are left out, as they may hold secrets.
        row = {k: v for k, v in vars(record).items() if k not in ("headers", "body")}
        if args.log:
            print(json.dumps(row, default=lambda fault: fault.value), file=args.log, flush=True)

    stopped = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopped.set)
    async with FaultProxy(
        args.upstream,
        listen=args.listen,
        rules=args.rule or (),
        seed=args.seed,
        tls=server_context(args.cert, args.key, args.client_ca) if args.cert else None,
        on_record=log,
    ) as proxy:
        print(proxy.url, flush=True)
        await stopped.wait()


if __name__ == "__main__":
    asyncio.run(main(parse_arguments()))
