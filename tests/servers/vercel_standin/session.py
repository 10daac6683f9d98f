"""What can be done in a session: commands and files."""

from __future__ import annotations

import asyncio
import base64
import contextlib
import io
import json
import os
import posixpath
import signal
import tarfile
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field

from standin.fleet import Box, Fleet, new_id
from standin.logged import Logged
from standin.machine import PATH, GoneError
from standin.messages import HttpError, Json, Reply, Request, Route, json_reply, text_map, typed

SESSION = "/api/v2/sandboxes/sessions/([^/]+)"
HOME = "/home/ubuntu"
UBUNTU = 1000


def stopped() -> HttpError:
    return HttpError(410, "The sandbox has stopped", code="sandbox_stopped")


@dataclass
class Command:
    process: Logged
    described: Json
    takes_stdin: bool
    written: int = 0

    def json(self) -> Json:
        return {"command": self.described | {"exitCode": self.process.exit_code}}


@dataclass(kw_only=True, eq=False)
class Sandbox(Box):
    """Its id is its name."""

    session: str
    image: str
    timeout_ms: int
    vcpus: int
    deleted: bool = False
    booted: asyncio.Event = field(default_factory=asyncio.Event)
    commands: dict[str, Command] = field(default_factory=dict)

    @property
    def is_left(self) -> bool:
        return self.state == "killed" and not self.deleted

    def _common(self) -> Json:
        status = {"starting": "pending", "running": "running"}.get(self.state, "stopped")
        made = int(self.started_at * 1000)
        size = {"vcpus": self.vcpus, "memory": 2048 * self.vcpus, "timeout": self.timeout_ms}
        return size | {"status": status, "createdAt": made, "updatedAt": made, "region": "iad1"}

    def sandbox(self) -> Json:
        own = {"name": self.id, "currentSessionId": self.session, "image": self.image}
        persistent = self.asked.get("persistent", True)
        return self._common() | own | {"tags": self.metadata, "persistent": persistent}

    def whole(self) -> Json:
        own = {"id": self.session, "cwd": HOME, "requestedAt": int(self.started_at * 1000)}
        return {"sandbox": self.sandbox(), "session": self._common() | own, "routes": []}


def line(record: Json) -> bytes:
    return json.dumps(record).encode() + b"\n"


async def records(command: Command, with_command: bool, with_logs: bool) -> AsyncIterator[bytes]:
    if with_command:
        yield line({"command": command.described | {"exitCode": None}})
    try:
        async for stream, data in command.process.follow():
            if with_logs:  # a character that is split between two pieces is lost
                yield line({"stream": stream, "data": data.decode(errors="replace")})
    except GoneError:
        error = {"code": "sandbox_stream_closed", "message": "The stream has closed"}
        yield line({"stream": "error", "data": error})
    else:
        if with_command:
            yield line(command.json())


def streamed(stream: AsyncIterator[bytes]) -> Reply:
    return Reply(200, headers={"Content-Type": "application/x-ndjson"}, stream=stream)


class Sessions:
    def __init__(self, fleet: Fleet[Sandbox], damage: Callable[[bytes], bytes]) -> None:
        self.fleet = fleet
        self.damage = damage
        self.routes: list[Route] = [
            ("GET", SESSION, self.get),
            ("POST", f"{SESSION}/extend-timeout", self.extend),
            ("POST", f"{SESSION}/cmd", self.run),
            ("GET", f"{SESSION}/cmd", self.commands),
            ("GET", f"{SESSION}/cmd/([^/]+)", self.command),
            ("GET", f"{SESSION}/cmd/([^/]+)/logs", self.logs),
            ("POST", f"{SESSION}/cmd/([^/]+)/kill", self.kill),
            ("POST", f"{SESSION}/cmd/([^/]+)/stdin", self.stdin),
            ("POST", f"{SESSION}/fs/write", self.write),
            ("POST", f"{SESSION}/fs/read", self.read),
            ("POST", f"{SESSION}/fs/mkdir", self.mkdir),
        ]

    def find(self, session: str, running: bool = True) -> Sandbox:
        box = self.fleet.all.get(session)
        if not box or box.deleted:
            raise HttpError(404, "Session not found")
        if running and box.state == "starting":
            raise HttpError(400, "The sandbox is not ready")
        if running and box.state != "running":
            raise stopped()
        return box

    def find_command(self, session: str, name: str) -> Command:
        if not (command := self.find(session).commands.get(name)):
            raise HttpError(404, "Command not found")
        return command

    async def get(self, _: Request, session: str) -> Reply:
        return json_reply(
            200, {"session": self.find(session, False).whole()["session"], "routes": []}
        )

    async def extend(self, request: Request, session: str) -> Reply:
        box, more_ms = self.find(session), typed(request.json(), "duration", 0)
        if more_ms <= 0 or box.timeout_ms + more_ms > self.fleet.settings.max_lifetime * 1000:
            raise HttpError(400, "The duration is not valid, or is more than the plan allows")
        box.timeout_ms += more_ms
        self.fleet.set_lifetime(box, box.end_at - time.time() + more_ms / 1000)
        return json_reply(200, {"session": box.whole()["session"]})

    async def run(self, request: Request, session: str) -> Reply:
        box, body = self.find(session), request.json()
        program, args = typed(body, "command", ""), typed(body, "args", [])
        cwd, is_root = typed(body, "cwd", HOME), typed(body, "sudo", False)
        env = {"PATH": PATH, "HOME": "/root" if is_root else HOME}
        env |= text_map(box.asked, "env") | text_map(body, "env")
        process, name = Logged(box.machine, self.damage), f"cmd_{new_id()}"
        box.processes.append(process)
        await process.start([program, *args], env, cwd, 0 if is_root else UBUNTU)

        described = {"id": name, "name": program, "args": args, "cwd": cwd, "sessionId": session}
        described["startedAt"] = int(time.time() * 1000)
        command = Command(process, described, typed(body, "attachStdin", False))
        box.commands[name] = command
        if not command.takes_stdin:
            with contextlib.suppress(BrokenPipeError):
                await process.write(b"", close=True)
        if timeout_ms := typed(body, "timeout", 0):
            self.fleet.spawn(self._limit(process, timeout_ms / 1000))
        if typed(body, "wait", False):
            return streamed(records(command, True, typed(body, "logs", False)))
        return json_reply(200, command.json())

    async def _limit(self, process: Logged, seconds: float) -> None:
        """Its children are spared."""
        await asyncio.sleep(seconds)
        with contextlib.suppress(GoneError, ProcessLookupError):
            if process.exit_code is None:
                await process.machine.call("kill", process.pid, int(signal.SIGKILL))

    async def commands(self, _: Request, session: str) -> Reply:
        found = [command.json()["command"] for command in self.find(session).commands.values()]
        return json_reply(200, {"commands": found})

    async def command(self, request: Request, session: str, name: str) -> Reply:
        command = self.find_command(session, name)
        if request.query.get("wait") == "true":
            await command.process.wait()
        return json_reply(200, command.json())

    async def logs(self, _: Request, session: str, name: str) -> Reply:
        return streamed(records(self.find_command(session, name), False, True))

    async def kill(self, request: Request, session: str, name: str) -> Reply:
        command = self.find_command(session, name)
        process = command.process
        try:
            await process.machine.call("kill", process.pid, typed(request.json(), "signal", 15))
        except ProcessLookupError:
            raise HttpError(400, "The command has ended") from None
        return json_reply(200, command.json())

    async def stdin(self, request: Request, session: str, name: str) -> Reply:
        command, body = self.find_command(session, name), request.json()
        known = command.written - typed(body, "offset", command.written)
        if known < 0:
            raise HttpError(400, "The offset is past what has been written")
        data = base64.b64decode(typed(body, "data", ""))[known:]
        command.written += len(data)
        try:
            await command.process.write(data, typed(body, "close", False))
        except BrokenPipeError:
            raise HttpError(400, "No stdin is open", code="command_stdin_unavailable") from None
        return json_reply(200, command.json() | {"bytesWritten": command.written})

    async def write(self, request: Request, session: str) -> Reply:
        machine, folder = self.find(session).machine, request.header("x-cwd") or HOME
        if request.header("content-type") != "application/gzip":
            raise HttpError(415, "The body must be a tar in gzip")
        try:
            with tarfile.open(fileobj=io.BytesIO(request.body), mode="r:gz") as archive:
                for entry in archive:
                    if contents := archive.extractfile(entry):
                        path = posixpath.join(folder, entry.name)
                        with open(await machine.call("create", path, UBUNTU), "wb") as file:
                            file.write(contents.read())
                            os.fchmod(file.fileno(), entry.mode)
        except (OSError, tarfile.TarError) as problem:
            raise HttpError(400, f"The files could not be written: {problem}") from problem
        return json_reply(200, {})

    def _path(self, body: Json) -> str:
        return str(posixpath.join(typed(body, "cwd", HOME), typed(body, "path", "")))

    async def read(self, request: Request, session: str) -> Reply:
        machine = self.find(session).machine
        try:
            with open(await machine.call("open_file", self._path(request.json())), "rb") as file:
                return Reply(200, file.read(), {"Content-Type": "application/octet-stream"})
        except FileNotFoundError:
            raise HttpError(404, "File not found") from None

    async def mkdir(self, request: Request, session: str) -> Reply:
        await self.find(session).machine.call("make_folders", self._path(request.json()), UBUNTU)
        return json_reply(200, {})
