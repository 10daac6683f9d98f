"""Listens, keeps the records, and hands each request to the part that answers it."""

from __future__ import annotations

import asyncio
import contextlib
import random
import resource
import socket
import tempfile
import traceback
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from pathlib import Path
from typing import Any, ClassVar, Generic, Self

from background import Background
from certificates import make_certificates, server_context
from fault_proxy import BROKEN
from wire import Channel, Relay, TlsChannel, read_head

from .faults import Fault, Rule
from .fleet import Account, AnyBox, Fleet
from .gateway import Exchange
from .messages import HttpError, Reply, Request

Service = Callable[[Request], Awaitable[Reply]]


class Server(Background, Generic[AnyBox]):
    """Serves on a thread of its own, or with `async with` on the caller's loop.

    `certificate` names one of certificates.py's, from the folder `certificates` if that is given.
    None is plain HTTP. `settings` and `rules` may be changed at any time.
    """

    usual_settings: ClassVar[type[Account]]
    variables: ClassVar[tuple[str, ...]]  # how the names of its clients' variables start
    fleet: Fleet[AnyBox]

    def __init__(
        self,
        settings: Account | None = None,
        *,
        rules: Sequence[Rule] = (),
        seed: int = 0,
        certificate: str | None = "server",
        certificates: Path | None = None,
        port: int = 0,
    ) -> None:
        self.settings = settings or self.usual_settings()
        self.rules = list(rules)
        self.url = ""
        self.environment: dict[str, str] = {}
        self.requests: list[Request] = []
        self.connections = 0
        self.resumed_sessions = 0
        self.bugs: list[str] = []  # the stand-in's own
        self._dice = random.Random(seed)
        self._certificate = certificate
        self._certificates = certificates
        self.port = port
        self._tasks: set[asyncio.Task[Any]] = set()
        self._listeners: list[socket.socket] = []
        self._left: list[AnyBox] | None = None

    def open(self, folder: Path) -> None:
        """Set `fleet`, `url` and `environment`, and listen."""
        raise NotImplementedError

    def render(self, problem: HttpError) -> Reply:
        return problem.reply

    @property
    def sandboxes(self) -> list[AnyBox]:
        """Every one that was ever made, oldest first."""
        return list(self.fleet.all.values())

    def alive(self) -> list[AnyBox]:
        """Those that are starting, running or paused, or were when the stand-in stopped."""
        return [box for box in self.sandboxes if box.alive] if self._left is None else self._left

    def calls(self, method: str, path: str) -> list[Request]:
        """The requests with that method whose path ends in `path`."""
        return [r for r in list(self.requests) if r.method == method and r.path.endswith(path)]

    def spawn(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._forget)
        return task

    def _forget(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (problem := task.exception()):
            self.bugs.append("".join(traceback.format_exception(problem)))

    async def _effect(self, service: Service, request: Request, rule: Rule) -> Reply:
        if request.fault in (Fault.LATE, Fault.DELAY):
            await asyncio.sleep(1 if rule.seconds is None else rule.seconds)
            while rule.until and not rule.until():
                await asyncio.sleep(0.02)
        request.handled = True
        try:
            reply = await service(request)
        except HttpError as problem:
            reply = self.render(problem)
        except Exception:
            self.bugs.append(traceback.format_exc())
            reply = HttpError(500, "the stand-in has a bug").reply
        request.status = reply.status
        return reply

    def _admit(self, request: Request) -> Rule:
        self.requests.append(request)
        for rule in list(self.rules):
            request.fault = rule.draw(request.method, request.target, request.body, self._dice)
            if request.fault:
                return rule
        return Rule(())

    async def _serve(self, client: Channel, number: int, service: Service) -> bool:
        head, body = await read_head(client), bytearray()
        if head.get("expect") == "100-continue":
            await client.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        await Relay(client, None, body, 1 << 40).run(head.framing(0))
        request = Request(head, bytes(body), number)
        del body
        rule = self._admit(request)
        exchange = Exchange(client, request, rule, self._dice, self.render)
        if (reusable := await exchange.refuse()) is not None:
            return reusable
        if request.fault is Fault.LATE:
            (await self._effect(service, request, rule)).close()
            return False
        effect = self.spawn(self._effect(service, request, rule))
        return await exchange.deliver(effect, self.settings.gateway_seconds)

    async def _converse(self, client: Channel, number: int, service: Service) -> None:
        with contextlib.closing(client), contextlib.suppress(*BROKEN):
            if isinstance(client, TlsChannel):
                await client.handshake()
                self.resumed_sessions += client.tls.session_reused
            while await self._serve(client, number, service):
                pass

    def _accept(self, listener: socket.socket, service: Service) -> None:
        with contextlib.suppress(BlockingIOError, ConnectionAbortedError):
            while True:
                sock, _ = listener.accept()
                sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self.connections += 1
                client = TlsChannel(sock, self._tls) if self._tls else Channel(sock)
                task = self.spawn(self._converse(client, self.connections, service))
                task.add_done_callback(lambda _, sock=sock: sock.close())  # type: ignore[misc]

    def listen(self, port: int, service: Service) -> str:
        listener = socket.create_server(("127.0.0.1", port), backlog=4096)
        listener.setblocking(False)
        self._listeners.append(listener)
        asyncio.get_running_loop().add_reader(listener, self._accept, listener, service)
        return f"http{'s' if self._tls else ''}://127.0.0.1:{listener.getsockname()[1]}"

    def _secure(self, folder: Path) -> None:
        self._tls = None
        if not self._certificate:
            return
        if not self._certificates:
            make_certificates(folder)
        pair = (self._certificates or folder) / self._certificate
        self._tls = server_context(pair.with_suffix(".pem"), pair.with_suffix(".key"))
        self.environment["SSL_CERT_FILE"] = str(pair.with_name("ca.pem"))

    async def __aenter__(self) -> Self:
        most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
        self._folder = tempfile.TemporaryDirectory(prefix="standin-")
        folder = Path(self._folder.name)
        self._secure(folder)
        self.open(folder)
        return self

    async def __aexit__(self, *_: object) -> None:
        self._left = self.alive()
        for listener in self._listeners:
            asyncio.get_running_loop().remove_reader(listener)
            listener.close()
        while self._tasks:
            for task in self._tasks:
                task.cancel()
            await asyncio.wait(self._tasks)
        for box in self.sandboxes:
            await self.fleet.kill(box, box.state)
        self._folder.cleanup()
