"""envd's processes: what runs, and who hears of it."""

from __future__ import annotations

import asyncio
import base64
import contextlib
import os
import signal
import termios
import time
from collections import deque
from dataclasses import dataclass

from standin.machine import GoneError, Machine, ready, write_all
from standin.messages import Json

from .connect import RpcError

QUEUED_CHUNKS = 64
CHUNKS = {"stdout": 32768, "stderr": 32768, "pty": 16384}
LONGEST_ARGUMENT = 131071


class Listener:
    """An attached client. While it is behind, the process's output is not read."""

    def __init__(self) -> None:
        self.events: deque[Json] = deque()
        self.filled = asyncio.Event()
        self.room = asyncio.Event()
        self.room.set()
        self.cut = False

    def put(self, event: Json) -> None:
        self.events.append(event)
        self.filled.set()
        if len(self.events) >= QUEUED_CHUNKS:
            self.room.clear()

    async def get(self) -> Json:
        while not self.events and not self.cut:
            self.filled.clear()
            await self.filled.wait()
        if self.cut:
            raise ConnectionAbortedError
        self.room.set()
        return self.events.popleft()


@dataclass
class Command:
    argv: list[str]
    env: dict[str, str]
    cwd: str
    uid: int
    stdin: bool = False
    terminal: tuple[int, int] | None = None  # rows and columns


def end_event(status: int) -> Json:
    if os.WIFSIGNALED(status):
        text = f"signal: {str(signal.strsignal(os.WTERMSIG(status))).lower()}"
        return {"exitCode": -1, "status": text, "error": text}
    code = os.WEXITSTATUS(status)
    text = f"exit status {code}"
    return {"exitCode": code, "exited": True, "status": text, "error": text if code else ""}


class Process:
    def __init__(self, machine: Machine, config: Json, tag: str) -> None:
        self.machine = machine
        self.config = config  # as it was asked for
        self.tag = tag
        self.pid = 0
        self.end: Json | None = None
        self.ended_at = 0.0
        self.discarded = 0  # bytes of output that no client was attached for
        self.listeners: list[Listener] = []
        self._input: int | None = None
        self._outputs: dict[str, int] = {}
        self._writing = asyncio.Lock()
        self._signalled = asyncio.Event()
        self._task: asyncio.Task[None] | None = None

    async def start(self, command: Command, deadline: float | None = None) -> Listener:
        words = [*command.argv, *map("=".join, command.env.items())]
        if any(len(word.encode()) > LONGEST_ARGUMENT for word in words):
            raise RpcError("invalid_argument", "error starting process: argument list too long")
        if any("\0" in word for word in words):
            raise RpcError("invalid_argument", "error starting process: invalid argument")
        stdio = self._open_terminal(command.terminal) if command.terminal else self._open(command)
        try:
            self.pid, self._status = await self.machine.call(
                "spawn", command.argv, command.env, command.cwd, command.uid, fds=stdio
            )
        except BaseException:
            self._close()
            raise
        finally:
            for fd in set(stdio):
                os.close(fd)
        self._task = asyncio.create_task(self._run(deadline))
        self._task.add_done_callback(lambda _: self._close())
        return self.attach()

    def _open(self, command: Command) -> list[int]:
        if command.stdin:
            source, self._input = os.pipe()
            os.set_blocking(self._input, False)
        else:
            source = os.open(os.devnull, os.O_RDONLY)
        self._outputs["stdout"], out = os.pipe()
        self._outputs["stderr"], err = os.pipe()
        return [source, out, err]

    def _open_terminal(self, size: tuple[int, int]) -> list[int]:
        self._outputs["pty"], far_end = os.openpty()
        self._input = os.dup(self._outputs["pty"])
        os.set_blocking(self._input, False)
        self.resize(size)
        return [far_end] * 3

    def _close(self) -> None:
        while self._outputs:
            os.close(self._outputs.popitem()[1])
        if not self._writing.locked():
            self._close_input()

    def _close_input(self) -> None:
        if self._input is not None:
            os.close(self._input)
            self._input = None

    async def _run(self, deadline: float | None) -> None:
        async with asyncio.TaskGroup() as group:
            pumps = [group.create_task(self._pump(*output)) for output in self._outputs.items()]
            helpers = [group.create_task(self._give_up_on(pumps))]
            if deadline is not None:
                helpers.append(group.create_task(self._expire(deadline)))
            await asyncio.wait([*pumps, self._status])
            for task in helpers:
                task.cancel()
        self.end, self.ended_at = end_event(self._status.result()), time.monotonic()
        for listener in self.listeners:
            listener.put({"end": self.end})

    async def _pump(self, name: str, fd: int) -> None:
        with contextlib.suppress(OSError):  # how a terminal ends
            while True:
                await ready(fd)
                if not (data := os.read(fd, 4 * CHUNKS[name])):
                    return
                self.discarded += 0 if self.listeners else len(data)
                for at in range(0, len(data), CHUNKS[name]):
                    event = {"data": {name: base64.b64encode(data[at : at + CHUNKS[name]])}}
                    for listener in self.listeners:
                        listener.put(event)
                for listener in list(self.listeners):
                    await listener.room.wait()

    async def _give_up_on(self, pumps: list[asyncio.Task[None]]) -> None:
        """After a signal, the end no longer waits for the pipes."""
        await self._signalled.wait()
        await asyncio.wait([self._status])
        for pump in pumps:
            pump.cancel()

    async def _expire(self, seconds: float) -> None:
        await asyncio.sleep(seconds)
        with contextlib.suppress(RpcError, GoneError):
            await self.signal(signal.SIGKILL)

    def attach(self) -> Listener:
        listener = Listener()
        listener.put({"start": {"pid": self.pid}})
        if self.end:
            listener.put({"end": self.end})
        self.listeners.append(listener)
        return listener

    def detach(self, listener: Listener) -> None:
        self.listeners.remove(listener)
        listener.room.set()

    def cut_streams(self) -> None:
        for listener in self.listeners:
            listener.cut = True
            listener.filled.set()

    async def abandon(self) -> None:
        """For when the machine stops."""
        self.cut_streams()
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])

    async def signal(self, number: int) -> None:
        self._signalled.set()
        try:
            if self._status.done():
                raise ProcessLookupError
            await self.machine.call("kill", self.pid, int(number))
        except ProcessLookupError:
            raise RpcError("internal", "error sending signal: process already finished") from None

    def resize(self, size: tuple[int, int]) -> None:
        if "pty" not in self._outputs:
            raise RpcError("internal", "tty not assigned to process")
        termios.tcsetwinsize(self._outputs["pty"], size)

    async def write(self, kind: str, data: bytes) -> None:
        async with self._writing:
            try:
                if self._input is None or (kind == "pty") != ("pty" in self._outputs):
                    raise RpcError("internal", f"error writing to {kind}: not enabled or closed")
                await write_all(self._input, data)
            except OSError as problem:
                raise RpcError("internal", f"error writing to {kind}: broken pipe") from problem
            finally:
                if not self._outputs:
                    self._close_input()

    async def close_stdin(self) -> None:
        if "pty" in self._outputs:
            raise RpcError("internal", "cannot close stdin for PTY process: send Ctrl+D instead")
        async with self._writing:
            self._close_input()
