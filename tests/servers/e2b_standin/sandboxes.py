"""The life of each sandbox, and the account's quota."""

from __future__ import annotations

import asyncio
import secrets
import signal
import string
import time
from collections import Counter
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from .machine import HOMES, PATH, USERS, GoneError, Machine, copy_root
from .messages import HttpError, Json
from .processes import Command, Process
from .settings import Settings

State = Literal["starting", "running", "changing", "paused", "killed", "expired"]
Spawn = Callable[[Coroutine[Any, Any, Any]], asyncio.Task[Any]]


def new_id() -> str:
    return "".join(secrets.choice(string.ascii_lowercase + string.digits) for _ in range(20))


@dataclass
class Image:
    """What a sandbox starts from: a finished build, or a snapshot."""

    root: Path
    user: str = "user"
    workdir: str = ""
    cpu_count: int = 2
    memory_mb: int = 512


@dataclass
class Sandbox:
    """Also the record of one, which is kept after its end."""

    id: str
    template_id: str
    image: Image
    machine: Machine
    asked: Json  # the create's body
    token: str | None = None
    traffic_token: str | None = None
    state: State = "starting"
    started_at: float = field(default_factory=time.time)
    end_at: float = 0
    processes: list[Process] = field(default_factory=list)
    timer: asyncio.TimerHandle | None = None

    @property
    def metadata(self) -> dict[str, str]:
        return self.asked.get("metadata") or {}

    @property
    def alive(self) -> bool:
        return self.state not in ("killed", "expired")

    def command(self, argv: list[str], user: str, env: dict[str, str], cwd: str) -> Command:
        usual = {"PATH": PATH, "HOME": HOMES[user], "USER": user, "LOGNAME": user}
        return Command(argv, usual | (self.asked.get("envVars") or {}) | env, cwd, USERS[user])


class Fleet:
    def __init__(self, settings: Settings, folder: Path, spawn: Spawn) -> None:
        self.settings = settings
        self.folder = folder
        self.spawn = spawn
        self.all: dict[str, Sandbox] = {}
        self.states: Counter[State] = Counter()
        self.most_live = 0

    @property
    def live(self) -> int:
        return self.states["starting"] + self.states["running"] + self.states["changing"]

    def _enter(self, box: Sandbox, state: State) -> None:
        self.states[box.state] -= 1
        self.states[state] += 1
        box.state = state
        self.most_live = max(self.most_live, self.live)

    def _check_quota(self) -> None:
        if (most := self.settings.max_sandboxes) is not None and self.live >= most:
            raise HttpError(
                429,
                f"you have reached the maximum number of concurrent E2B sandboxes ({most}). "
                "If you need more, please visit the billing page",
            )

    def blank(self, template_id: str, image: Image, asked: Json) -> Sandbox:
        name = "i" + new_id()
        return Sandbox(name, template_id, image, Machine(self.folder / name), asked)

    async def start(self, box: Sandbox, lifetime: int) -> None:
        self._check_quota()
        self.all[box.id] = box
        self.states["starting"] += 1
        self.most_live = max(self.most_live, self.live)
        try:
            await asyncio.sleep(self.settings.start_seconds)
            await box.machine.start(box.image.root)
        except (GoneError, OSError) as problem:
            await self.kill(box)
            message = f"Failed to create sandbox: {problem!r}"
            raise HttpError(500, message, error_code="sandbox_create_failed") from problem
        self._run(box, lifetime)

    def _run(self, box: Sandbox, lifetime: int) -> None:
        self._enter(box, "running")
        box.started_at = time.time()
        self.set_lifetime(box, lifetime)

    def set_lifetime(self, box: Sandbox, seconds: float) -> None:
        box.end_at = min(time.time() + seconds, box.started_at + self.settings.max_lifetime)
        if box.timer:
            box.timer.cancel()
        box.timer = asyncio.get_running_loop().call_later(
            box.end_at - time.time(), lambda: self.spawn(self._expire(box))
        )

    async def _expire(self, box: Sandbox) -> None:
        if box.state == "changing":
            self.set_lifetime(box, 0.1)
        elif box.state == "running":
            await (self.pause(box) if box.asked.get("autoPause") else self.kill(box, "expired"))

    async def kill(self, box: Sandbox, state: State = "killed") -> None:
        self._enter(box, state)
        if box.timer:
            box.timer.cancel()
        for process in list(box.processes):
            await process.abandon()
        await box.machine.stop()

    async def pause(self, box: Sandbox, memory: bool = True) -> None:
        await self._freeze(box, "paused", signal.SIGSTOP if memory else signal.SIGKILL)

    async def _freeze(self, box: Sandbox, state: State, number: int) -> None:
        self._enter(box, state)
        for process in box.processes:
            process.cut_streams()
        await box.machine.signal_all(number)

    async def resume(self, box: Sandbox, lifetime: int) -> None:
        self._check_quota()
        self._run(box, lifetime)
        await box.machine.signal_all(signal.SIGCONT)

    async def snapshot(self, box: Sandbox) -> Image:
        """Of the files only: unlike E2B's, it brings no process along."""
        root = self.folder / new_id()
        await self._freeze(box, "changing", signal.SIGSTOP)
        await copy_root(box.machine.root, root)
        await box.machine.signal_all(signal.SIGCONT)
        if not box.alive:
            raise HttpError(409, f"Sandbox '{box.id}' was killed")
        self._enter(box, "running")
        return replace(box.image, root=root)
