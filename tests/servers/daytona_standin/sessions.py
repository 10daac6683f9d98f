"""The toolbox's routes for commands. None of them gives output exactly as it was written."""

from __future__ import annotations

import asyncio
import base64
import contextlib
import hashlib
import signal
from collections.abc import AsyncIterator

from standin.fleet import Spawn, new_id
from standin.logged import Logged
from standin.machine import PATH, GoneError
from standin.messages import HttpError, Json, Reply, Request, Route, json_reply, text_map, typed

from .files import DAYTONA, HOME
from .sandbox import Command, Sandbox, Session, Settings

SESSION = "/process/session/([^/]+)"
COMMAND = f"{SESSION}/command/([^/]+)"
MARKERS = {"stdout": b"\1\1\1", "stderr": b"\2\2\2"}
LARGEST_MESSAGE = 1024
WEBSOCKET_GUID = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
BINARY, CLOSE = 2, 8

#: One shell seems to run all of a session's commands. After `exit` it records no exit code.
SOURCED = """state=$0 text=$1; set --; [ -e "$state" ] && . "$state"; eval "$text"; code=$?
{ export -p; printf 'cd %q\\n' "$PWD"; } >"$state"; : >"$state.$$"; exit $code"""


async def marked_lines(process: Logged) -> AsyncIterator[list[tuple[str, bytes]]]:
    """A line is held back until it ends. It loses its NULs, and the last gains a newline."""
    partial = dict.fromkeys(MARKERS, b"")
    async for stream, data in process.follow():
        *lines, partial[stream] = (partial[stream] + data.replace(b"\0", b"")).split(b"\n")
        yield [(stream, line + b"\n") for line in lines]
    yield [(stream, rest + b"\n") for stream, rest in partial.items() if rest]


async def whole_log(process: Logged) -> Json:
    lines = [line async for some in marked_lines(process) for line in some]
    texts = {name: b"".join(line for stream, line in lines if stream == name) for name in MARKERS}
    texts["output"] = b"".join(MARKERS[stream] + line for stream, line in lines)
    return {name: text.decode(errors="replace") for name, text in texts.items()}


def frame(opcode: int, data: bytes) -> bytes:
    size = bytes([len(data)]) if len(data) < 126 else b"\x7e" + len(data).to_bytes(2, "big")
    return bytes([0x80 | opcode]) + size + data


FULL_HEADER = frame(BINARY, bytes(LARGEST_MESSAGE))[:-LARGEST_MESSAGE]


async def messages(process: Logged, with_markers: bool) -> AsyncIterator[bytes]:
    with contextlib.suppress(GoneError):
        async for lines in marked_lines(process):
            data = b"".join(MARKERS[stream] * with_markers + line for stream, line in lines)
            whole = len(data) - len(data) % LARGEST_MESSAGE
            full = [data[at : at + LARGEST_MESSAGE] for at in range(0, whole, LARGEST_MESSAGE)]
            yield FULL_HEADER.join([b"", *full]) + frame(BINARY, data[whole:])
        yield frame(CLOSE, (1000).to_bytes(2, "big"))


def describe(box: Sandbox, session: Session, command: Command) -> Json:
    process = command.process
    recorded = (box.machine.root / f"{session.state[1:]}.{process.pid}").exists()
    ending = {"exitCode": process.exit_code} if recorded and process.exit_code is not None else {}
    return {"id": command.id, "command": command.text} | ending


class Sessions:
    def __init__(self, settings: Settings, spawn: Spawn) -> None:
        self.settings = settings
        self.spawn = spawn
        self.routes: list[Route] = [
            ("POST", "/process/execute", self.execute),
            ("POST", "/process/session", self.create),
            ("GET", SESSION, self.get),
            ("DELETE", SESSION, self.delete),
            ("POST", f"{SESSION}/exec", self.run),
            ("GET", COMMAND, self.command),
            ("GET", f"{COMMAND}/logs", self.logs),
            ("POST", f"{COMMAND}/input", self.send_input),
        ]

    async def _start(self, box: Sandbox, process: Logged, words: list[str], body: Json) -> None:
        is_root = self.settings.toolbox_is_root
        env = {"PATH": PATH, "HOME": "/root" if is_root else HOME}
        env |= text_map(box.asked, "env") | text_map(body, "envs")
        box.processes.append(process)
        cwd = typed(body, "cwd", HOME)
        await process.start(["bash", "-c", *words], env, cwd, 0 if is_root else DAYTONA)

    async def execute(self, request: Request, box: Sandbox) -> Reply:
        body, process = request.json(), Logged(box.machine)
        await self._start(
            box, process, ["exec 2>&1 </dev/null\n" + typed(body, "command", "")], body
        )
        try:
            await asyncio.wait_for(process.wait(), typed(body, "timeout", 0) or None)
        except TimeoutError:
            await box.machine.call("kill_tree", process.pid, int(signal.SIGKILL))
            raise HttpError(408, "command execution timeout") from None
        result = b"".join(data for _, data in process.log).decode(errors="replace")
        return json_reply(200, {"exitCode": process.exit_code, "result": result})

    def _session(self, box: Sandbox, name: str) -> Session:
        if name not in box.sessions:
            raise HttpError(404, "session not found")
        return box.sessions[name]

    def _command(self, box: Sandbox, name: str, key: str) -> Command:
        if not (command := self._session(box, name).commands.get(key)):
            raise HttpError(404, "command not found")
        return command

    async def create(self, request: Request, box: Sandbox) -> Reply:
        if (name := typed(request.json(), "sessionId", "")) in box.sessions:
            raise HttpError(409, "session already exists")
        box.sessions[name] = Session(f"/var/tmp/session-{new_id()}")
        return Reply(201)

    async def get(self, _: Request, box: Sandbox, name: str) -> Reply:
        session = self._session(box, name)
        commands = [describe(box, session, command) for command in session.commands.values()]
        return json_reply(200, {"sessionId": name, "commands": commands})

    async def delete(self, _: Request, box: Sandbox, name: str) -> Reply:
        session = self._session(box, name)
        del box.sessions[name]
        for process in (command.process for command in session.commands.values()):
            if process.pid and process.exit_code is None:
                await box.machine.call("kill_tree", process.pid, int(signal.SIGTERM))
            await process.abandon()
        return Reply(204)

    async def _take_turn(self, box: Sandbox, session: Session, command: Command) -> None:
        with contextlib.suppress(GoneError):
            async with session.turn:
                await self._start(box, command.process, [SOURCED, session.state, command.text], {})
                command.started.set()
                await command.process.wait()
        command.started.set()

    async def run(self, request: Request, box: Sandbox, name: str) -> Reply:
        session, body = self._session(box, name), request.json()
        process = Logged(box.machine, lambda data: self.settings.damage(data))
        echoes = not typed(body, "suppressInputEcho", False)
        command = Command(new_id(), typed(body, "command", ""), process, echoes)
        session.commands[command.id] = command
        running = self.spawn(self._take_turn(box, session, command))
        if typed(body, "runAsync", False):
            return json_reply(202, {"cmdId": command.id})
        await running
        result = {"cmdId": command.id, "exitCode": process.exit_code}
        return json_reply(200, result | await whole_log(process))

    async def command(self, _: Request, box: Sandbox, name: str, key: str) -> Reply:
        command = self._command(box, name, key)
        return json_reply(200, describe(box, self._session(box, name), command))

    async def logs(self, request: Request, box: Sandbox, name: str, key: str) -> Reply:
        process = self._command(box, name, key).process
        if (
            request.query.get("follow") != "true"
            or request.header("upgrade").lower() != "websocket"
        ):
            return json_reply(200, await whole_log(process))
        proof = hashlib.sha1((request.header("sec-websocket-key") + WEBSOCKET_GUID).encode())
        headers = {"Upgrade": "websocket", "Connection": "Upgrade"}
        headers["Sec-WebSocket-Accept"] = base64.b64encode(proof.digest()).decode()
        marks = request.header("x-daytona-sdk-version") or request.header("x-daytona-split-output")
        return Reply(101, headers=headers, stream=messages(process, bool(marks)))

    async def send_input(self, request: Request, box: Sandbox, name: str, key: str) -> Reply:
        command = self._command(box, name, key)
        data = typed(request.json(), "data", "").removesuffix("\n").encode() + b"\n"
        await command.started.wait()
        if command.echoes:
            command.process.note("stdout", data)
        try:
            await command.process.write(data)
        except BrokenPipeError:
            raise HttpError(410, "the command has already completed") from None
        return Reply(204)
