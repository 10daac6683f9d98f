"""envd's process.Process service."""

from __future__ import annotations

import asyncio
import base64
import signal
import time
from collections.abc import AsyncIterator

from standin.messages import Json, Reply, Request, text_map, typed

from .connect import LAST, STREAM_TYPE, RpcError, envelope, frame, without_zeros
from .files import resolve
from .processes import Listener, Process
from .sandboxes import Sandbox
from .settings import Settings

SIGNALS = {"SIGNAL_SIGKILL": signal.SIGKILL, "SIGNAL_SIGTERM": signal.SIGTERM}


def terminal_size(message: Json) -> tuple[int, int]:
    size = typed(typed(message, "pty", {}), "size", {})
    return typed(size, "rows", 0), typed(size, "cols", 0)


def time_limits(request: Request) -> tuple[float | None, int]:
    """The call's deadline, and the silence before a keepalive, in seconds."""
    deadline = request.header("connect-timeout-ms")
    silence = request.header("keepalive-ping-interval") or "90"
    if deadline and (not deadline.isdigit() or len(deadline) > 10):
        raise RpcError("invalid_argument", "protocol error: parse timeout")
    if not silence.isdigit() or int(silence) == 0:
        raise RpcError("internal", "panic: non-positive interval for NewTicker")
    return int(deadline) / 1000 if deadline else None, int(silence)


def event_frame(event: Json) -> bytes:
    if "data" not in event:
        return frame({"event": without_zeros(event)})
    ((name, text),) = event["data"].items()  # base64 needs no escapes, and json is slow to see so
    return envelope(b'{"event":{"data":{"%s":"%s"}}}' % (name.encode(), text))


async def events(listener: Listener, seconds: float | None, silence: int) -> AsyncIterator[bytes]:
    deadline = time.monotonic() + (float("inf") if seconds is None else seconds)
    event: Json = {}
    while "end" not in event:
        try:
            async with asyncio.timeout(min(silence, deadline - time.monotonic())):
                event = await listener.get()
        except TimeoutError:
            event = {"keepalive": {}}
        if time.monotonic() >= deadline:
            late = RpcError("deadline_exceeded", "context deadline exceeded")
            yield frame({"error": late.body}, LAST)
            return
        batch = [event]
        while listener.events and not listener.cut:
            batch.append(event := await listener.get())
        yield b"".join(map(event_frame, batch))
    yield frame({}, LAST)


def stream_of(process: Process, listener: Listener, limits: tuple[float | None, int]) -> Reply:
    return Reply(
        headers={"Content-Type": STREAM_TYPE},
        stream=events(listener, *limits),
        close=lambda: process.detach(listener),
    )


class ProcessService:
    def __init__(self, box: Sandbox, user: str, settings: Settings) -> None:
        self.box = box
        self.user = user
        self.settings = settings
        self.calls = {
            "/process.Process/List": self.list_all,
            "/process.Process/SendInput": self.send_input,
            "/process.Process/CloseStdin": self.close_stdin,
            "/process.Process/SendSignal": self.send_signal,
            "/process.Process/Update": self.update,
        }

    def select(self, message: Json, retention: float = 0) -> Process:
        selector, since = typed(message, "process", {}), time.monotonic() - retention
        known = [each for each in self.box.processes if not each.end or each.ended_at > since]
        if "tag" in selector:  # envd's search stops at the first process that has any tag
            first = [each for each in known if each.tag][:1]
            found = [each for each in first if each.tag == selector["tag"]]
        elif "pid" in selector:
            found = [each for each in known if str(each.pid) == str(selector["pid"])]
        else:
            raise RpcError("unimplemented", "invalid input type")
        if not found:
            raise RpcError("not_found", f"process with {selector} not found")
        return found[-1]

    async def start(self, request: Request) -> Reply:
        message, limits, box = request.json(), time_limits(request), self.box
        config = typed(message, "process", {})
        argv = [typed(config, "cmd", ""), *typed(config, "args", [])]
        cwd = resolve(typed(config, "cwd", "") or box.image.workdir, self.user)
        if not await box.machine.call("isdir", cwd):
            raise RpcError("invalid_argument", f"cwd '{cwd}' does not exist")
        command = box.command(argv, self.user, text_map(config, "envs"), cwd)
        command.stdin = typed(message, "stdin", True)
        command.terminal = terminal_size(message) if "pty" in message else None
        process = Process(box.machine, config, typed(message, "tag", ""))
        listener = await process.start(command, limits[0])
        box.processes.append(process)
        if not box.alive:
            await process.abandon()
        elif box.state != "running":
            process.cut_streams()
        return stream_of(process, listener, limits)

    async def connect(self, request: Request) -> Reply:
        limits = time_limits(request)
        process = self.select(request.json(), self.settings.exit_retention)
        return stream_of(process, process.attach(), limits)

    async def list_all(self, _: Json) -> Json:
        running = (each for each in self.box.processes if not each.end)
        return {"processes": [{"pid": p.pid, "tag": p.tag, "config": p.config} for p in running]}

    async def send_input(self, message: Json) -> Json:
        process, given = self.select(message), typed(message, "input", {})
        kind = "pty" if "pty" in given else "stdin"
        try:
            data = base64.b64decode(given[kind], validate=True)
        except (KeyError, ValueError) as problem:
            raise RpcError("invalid_argument", "invalid input") from problem
        await process.write(kind, data)
        return {}

    async def close_stdin(self, message: Json) -> Json:
        await self.select(message).close_stdin()
        return {}

    async def send_signal(self, message: Json) -> Json:
        process, name = self.select(message), typed(message, "signal", "")
        if name not in SIGNALS:
            raise RpcError("unimplemented", f"invalid signal: {name}")
        await process.signal(SIGNALS[name])
        return {}

    async def update(self, message: Json) -> Json:
        self.select(message).resize(terminal_size(message))
        return {}
