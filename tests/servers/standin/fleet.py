"""The life of each sandbox, and the account's limits."""

from __future__ import annotations

import asyncio
import secrets
import string
import time
from collections import Counter, deque
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

from .gateway import rate_limited
from .machine import Machine
from .messages import Json

State = Literal["starting", "running", "changing", "paused", "killed", "expired"]
Spawn = Callable[[Coroutine[Any, Any, Any]], asyncio.Task[Any]]


def new_id() -> str:
    return "".join(secrets.choice(string.ascii_lowercase + string.digits) for _ in range(20))


@dataclass
class Account:
    """Any of these may be changed while the stand-in runs."""

    api_key: str = "key_" + "0123456789" * 4
    max_sandboxes: int | None = None  # running or starting; one more is refused
    creates_per_second: int | None = None  # one more gets a 429
    max_lifetime: int = 3600
    expires: bool = True  # if not, one whose time is up waits, as a slow machine may need
    start_seconds: float = 0  # how long a sandbox takes to start
    gateway_seconds: float | None = None  # a longer call gets a 504, or is cut if it has begun
    page_size: int = 100  # the most that a page of any list holds


@dataclass(kw_only=True, eq=False)
class Box:
    """Also the record of one, which is kept after its end."""

    id: str
    machine: Machine
    asked: Json  # the create's body
    metadata: dict[str, str]
    state: State = "starting"
    started_at: float = field(default_factory=time.time)
    end_at: float = 0
    processes: list[Any] = field(default_factory=list)  # each has `abandon`
    timer: asyncio.TimerHandle | None = None

    @property
    def alive(self) -> bool:
        return self.state not in ("killed", "expired")


AnyBox = TypeVar("AnyBox", bound=Box)


class Fleet(Generic[AnyBox]):
    def __init__(self, settings: Account, folder: Path, spawn: Spawn) -> None:
        self.settings = settings
        self.folder = folder
        self.spawn = spawn
        self.all: dict[str, AnyBox] = {}
        self.states: Counter[State] = Counter()
        self.most_live = 0
        self._creates: deque[float] = deque()

    @property
    def live(self) -> int:
        return self.states["starting"] + self.states["running"] + self.states["changing"]

    @property
    def is_full(self) -> bool:
        return self.settings.max_sandboxes is not None and self.live >= self.settings.max_sandboxes

    def check_rate(self) -> None:
        now, most = time.monotonic(), self.settings.creates_per_second
        while self._creates and self._creates[0] <= now - 1:
            self._creates.popleft()
        if most is not None and len(self._creates) >= most:
            raise rate_limited("1", most)
        self._creates.append(now)

    def admit(self, box: AnyBox, key: str | None = None) -> None:
        self.all[key or box.id] = box
        self.states["starting"] += 1
        self.most_live = max(self.most_live, self.live)

    def enter(self, box: AnyBox, state: State) -> None:
        self.states[box.state] -= 1
        self.states[state] += 1
        box.state = state
        self.most_live = max(self.most_live, self.live)

    async def boot(self, box: AnyBox, root: Path) -> None:
        await asyncio.sleep(self.settings.start_seconds)
        await box.machine.start(root)

    def set_lifetime(self, box: AnyBox, seconds: float) -> None:
        box.end_at = min(time.time() + seconds, box.started_at + self.settings.max_lifetime)
        if box.timer:
            box.timer.cancel()
        box.timer = asyncio.get_running_loop().call_later(
            box.end_at - time.time(), lambda: self.spawn(self._time_up(box))
        )

    async def _time_up(self, box: AnyBox) -> None:
        is_spared = box.state == "running" and not self.settings.expires
        if is_spared or box.state in ("starting", "changing"):
            box.timer = asyncio.get_running_loop().call_later(
                0.1, lambda: self.spawn(self._time_up(box))
            )
        elif box.state == "running":
            await self.expire(box)

    async def expire(self, box: AnyBox) -> None:
        await self.kill(box, "expired")

    async def kill(self, box: AnyBox, state: State = "killed") -> None:
        self.enter(box, state)
        if box.timer:
            box.timer.cancel()
        for process in list(box.processes):
            await process.abandon()
        await box.machine.stop()
