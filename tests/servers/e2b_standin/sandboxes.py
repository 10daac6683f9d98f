"""E2B's sandboxes, which can also be paused and saved."""

from __future__ import annotations

import signal
import time
from dataclasses import dataclass, replace
from pathlib import Path

from standin import fleet
from standin.fleet import Box, State, new_id
from standin.machine import HOMES, PATH, USERS, GoneError, Machine, copy_root
from standin.messages import HttpError, Json, text_map

from .processes import Command, Process
from .settings import Settings


@dataclass
class Image:
    """What a sandbox starts from: a finished build, or a snapshot."""

    root: Path
    user: str = "user"
    workdir: str = ""
    cpu_count: int = 2
    memory_mb: int = 512


@dataclass(kw_only=True, eq=False)
class Sandbox(Box):
    template_id: str
    image: Image
    processes: list[Process]
    token: str | None = None
    traffic_token: str | None = None

    def command(self, argv: list[str], user: str, env: dict[str, str], cwd: str) -> Command:
        usual = {"PATH": PATH, "HOME": HOMES[user], "USER": user, "LOGNAME": user}
        return Command(argv, usual | (self.asked.get("envVars") or {}) | env, cwd, USERS[user])


class Fleet(fleet.Fleet[Sandbox]):
    settings: Settings

    def _check_quota(self) -> None:
        if self.is_full:
            most = self.settings.max_sandboxes
            raise HttpError(
                429,
                f"you have reached the maximum number of concurrent E2B sandboxes ({most}). "
                "If you need more, please visit the billing page",
            )

    def blank(self, template_id: str, image: Image, asked: Json) -> Sandbox:
        name = "i" + new_id()
        return Sandbox(
            id=name,
            machine=Machine(self.folder / name),
            asked=asked,
            metadata=text_map(asked, "metadata"),
            template_id=template_id,
            image=image,
            processes=[],
        )

    async def start(self, box: Sandbox, lifetime: int) -> None:
        self._check_quota()
        self.admit(box)
        try:
            await self.boot(box, box.image.root)
        except (GoneError, OSError) as problem:
            await self.kill(box)
            message = f"Failed to create sandbox: {problem!r}"
            raise HttpError(500, message, error_code="sandbox_create_failed") from problem
        self._run(box, lifetime)

    def _run(self, box: Sandbox, lifetime: int) -> None:
        self.enter(box, "running")
        box.started_at = time.time()
        self.set_lifetime(box, lifetime)

    async def expire(self, box: Sandbox) -> None:
        await (self.pause(box) if box.asked.get("autoPause") else self.kill(box, "expired"))

    async def pause(self, box: Sandbox, memory: bool = True) -> None:
        await self._freeze(box, "paused", signal.SIGSTOP if memory else signal.SIGKILL)

    async def _freeze(self, box: Sandbox, state: State, number: int) -> None:
        self.enter(box, state)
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
        self.enter(box, "running")
        return replace(box.image, root=root)
