"""The account that the stand-in plays, and the record of a sandbox."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field

from standin.fleet import Account, Box
from standin.logged import Logged
from standin.messages import Json, timestamp

ORGANIZATION = "org-standin"
STATES = {"starting": "creating", "running": "started", "killed": "destroying"}


@dataclass
class Settings(Account):
    snapshots: tuple[str, ...] = ("default", "custom")
    images: tuple[str, ...] = ("python:3.12",)  # any other fails to build
    minute: float = 60  # in seconds, for its timers
    list_lag: float = 0  # how long a new sandbox is missing from the list
    removal_seconds: float = 0.05  # how long a deleted one can still be got by its id
    failed_starts: int = 0  # this many of the next creates leave a sandbox in `error`
    fixed_network: bool = False  # as on the lower tiers
    toolbox_is_root: bool = True
    toolbox_url: str | None = None  # what a sandbox's description says
    damage: Callable[[bytes], bytes] = bytes  # done to each piece of a command's output


@dataclass
class Command:
    id: str
    text: str
    process: Logged
    echoes: bool  # its input goes to its log
    started: asyncio.Event = field(default_factory=asyncio.Event)


@dataclass
class Session:
    state: str  # the file that has its shell's folder and exports
    commands: dict[str, Command] = field(default_factory=dict)
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)


@dataclass(kw_only=True, eq=False)
class Sandbox(Box):
    name: str
    toolbox_url: str
    network: Json
    failure: tuple[str, str] | None = None  # a state, and its reason
    removed: bool = False
    sessions: dict[str, Session] = field(default_factory=dict)

    def json(self) -> Json:
        state, reason = self.failure or (STATES.get(self.state, "destroyed"), None)
        if self.state == "starting" and "buildInfo" in self.asked:
            state = "building_snapshot"
        usual: Json = {"cpu": 1, "memory": 1, "disk": 3, "gpu": 0, "env": {}, "public": False}
        usual |= {"user": "daytona", "target": "us", "kvm": False}
        return {
            **{key: self.asked.get(key, value) for key, value in usual.items()},
            **self.network,
            "id": self.id,
            "name": self.name,
            "organizationId": ORGANIZATION,
            "labels": self.metadata,
            "state": state if self.alive else "destroying",
            "desiredState": "started" if self.alive else "destroyed",
            "errorReason": reason,
            "createdAt": timestamp(self.started_at),
            "toolboxProxyUrl": self.toolbox_url,
        }
