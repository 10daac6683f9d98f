"""What calls return. They may gain fields."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Any, Literal

from ._text import decoded

Ending = Literal[
    "exited",
    "signalled",
    "timed_out",
    "idle",
    "cpu_time",
    "out_of_memory",
    "not_started",
    "cancelled",
    "crashed",
    "lost",
]
Verdict = Literal["passed", "failed", "timeout", "error"]


@dataclass(frozen=True, kw_only=True)
class ExecResult:
    """How a command ended, and what it wrote."""

    ending: Ending
    detail: str
    """The ending in words, such as "exit code 1"."""
    exit_code: int | None
    """None unless it exited."""
    signal: int | None
    obstacle: Literal["program", "cwd", "user", "terminal"] | None
    """What kept it from starting, with `start_errno` as the cause."""
    start_errno: int | None
    seconds: float
    stdout_bytes: bytes
    stderr_bytes: bytes
    stdout_dropped: int
    """How many bytes were past `capture`, and are missing between the head and the tail."""
    stderr_dropped: int

    @property
    def ok(self) -> bool:
        return self.exit_code == 0

    @property
    def stdout(self) -> str:
        """As UTF-8, with U+FFFD for what is not."""
        return decoded(self.stdout_bytes)

    @property
    def stderr(self) -> str:
        return decoded(self.stderr_bytes)


@dataclass(frozen=True, kw_only=True)
class FileInfo:
    name: str
    kind: Literal["file", "folder", "link", "other"]
    mode: int
    size: int
    modified: int
    """Seconds since 1970."""


def _picked(cls: type[Result | Summary], text: bytes) -> dict[str, Any]:
    fields = json.loads(text)
    return {name: fields.get(name) for name in cls.__dataclass_fields__} | {"fields": fields}


@dataclass(frozen=True, kw_only=True)
class Result:
    """One attempt: its line of results.jsonl."""

    verdict: Verdict
    """An "error" is not the code's fault, and has no reward."""
    reward: float | None
    reason: str | None
    message: str | None
    task: str | int | float | None
    sample: int | None
    tag: Any
    exit_code: int | None
    stdout: str | None
    stderr: str | None
    fields: dict[str, Any] = field(repr=False)
    """The whole line."""

    @classmethod
    def _from_json(cls, line: bytes) -> Result:
        return cls(**_picked(cls, line))

    @property
    def passed(self) -> bool:
        return self.verdict == "passed"


@dataclass(frozen=True, kw_only=True)
class Summary:
    """A job's counts and scores: its summary.json."""

    attempts: int
    """The sum of the next four."""
    passed: int
    failed: int
    timeout: int
    error: int
    """These are left out of the scores."""
    pass_at_k: dict[int, float]
    mean_reward: float | None
    fields: dict[str, Any] = field(repr=False)
    """The whole document."""

    @classmethod
    def _from_json(cls, text: bytes) -> Summary:
        picked = _picked(cls, text)
        scores = {int(k): score for k, score in (picked.pop("pass_at_k") or {}).items()}
        return cls(pass_at_k=scores, **picked)
