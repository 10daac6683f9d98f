"""A process whose output is kept, so that any number of readers can have it from the start."""

from __future__ import annotations

import asyncio
import os
from collections.abc import AsyncIterator, Callable

from .machine import GoneError, Machine, ready, write_all


class Logged:
    """It has ended once it has exited and both of its pipes have closed."""

    def __init__(self, machine: Machine, damage: Callable[[bytes], bytes] = bytes) -> None:
        self.machine = machine
        self.damage = damage  # done to each piece of output
        self.pid = 0
        self.log: list[tuple[str, bytes]] = []
        self.exit_code: int | None = None  # 128 + N after a signal
        self.abandoned = False
        self._changed = asyncio.Event()
        self._input: int | None = None
        self._writing = asyncio.Lock()
        self._task: asyncio.Task[None] | None = None

    async def start(self, argv: list[str], env: dict[str, str], cwd: str, uid: int) -> None:
        (source, self._input), (stdout, out), (stderr, err) = os.pipe(), os.pipe(), os.pipe()
        os.set_blocking(self._input, False)

        def close(_: object = None) -> None:
            os.close(stdout)
            os.close(stderr)
            if not self._writing.locked():
                self._close_input()

        try:
            self.pid, status = await self.machine.call(
                "spawn", argv, env, cwd, uid, fds=(source, out, err)
            )
        except BaseException:
            close()
            raise
        finally:
            for fd in (source, out, err):
                os.close(fd)
        self._task = asyncio.create_task(self._run(status, stdout, stderr))
        self._task.add_done_callback(close)

    async def _run(self, status: asyncio.Future[int], stdout: int, stderr: int) -> None:
        async with asyncio.TaskGroup() as group:
            group.create_task(self._pump("stdout", stdout))
            group.create_task(self._pump("stderr", stderr))
        code = os.waitstatus_to_exitcode(await asyncio.shield(status))
        self.exit_code = code if code >= 0 else 128 - code
        self._announce()

    async def _pump(self, name: str, fd: int) -> None:
        while True:
            await ready(fd)
            if not (data := os.read(fd, 65536)):
                return
            self.note(name, self.damage(data))

    def note(self, name: str, data: bytes) -> None:
        self.log.append((name, data))
        self._announce()

    def _announce(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    async def follow(self) -> AsyncIterator[tuple[str, bytes]]:
        """All of the log, until the end. Raises GoneError if the machine stops first."""
        seen = 0
        while seen < len(self.log) or self.exit_code is None:
            if seen < len(self.log):
                seen += 1
                yield self.log[seen - 1]
            elif self.abandoned:
                raise GoneError
            else:
                await self._changed.wait()

    async def wait(self) -> None:
        async for _ in self.follow():
            pass

    def _close_input(self) -> None:
        if self._input is not None:
            os.close(self._input)
            self._input = None

    async def write(self, data: bytes, close: bool = False) -> None:
        """Raises BrokenPipeError if it takes no more."""
        async with self._writing:
            try:
                if self._input is None:
                    raise BrokenPipeError
                await write_all(self._input, data)
            finally:
                if close or (self._task and self._task.done()):
                    self._close_input()

    async def abandon(self) -> None:
        """For when the machine stops."""
        self.abandoned = True
        self._announce()
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])
        self.log = []
