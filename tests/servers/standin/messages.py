"""Requests, replies and routing."""

from __future__ import annotations

import json
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any
from urllib.parse import parse_qsl, unquote

from wire import Channel, Head

from .faults import Fault

Json = dict[str, Any]


@dataclass
class Request:
    """Also the record of a call. It is listed once it has all come, and filled in as it goes."""

    head: Head
    body: bytes  # only its first MiB is kept once it has been answered
    connection: int
    time: float = field(default_factory=time.monotonic)
    fault: Fault | None = None
    handled: bool = False  # false if a fault kept it from having an effect
    status: int | None = None  # the service's own, whatever a fault made of it

    @property
    def method(self) -> str:
        return self.head.words[0]

    @property
    def target(self) -> str:
        return self.head.words[1]

    @property
    def path(self) -> str:
        return self.target.partition("?")[0]

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(self.target.partition("?")[2], errors="surrogateescape"))

    def header(self, name: str) -> str:
        return next((value for key, value in self.head.headers if key.lower() == name), "")

    def json(self) -> Json:
        """The body, or the one message of a Connect stream."""
        framed = self.header("content-type").startswith("application/connect+")
        try:
            value = json.loads((self.body[5:] if framed else self.body) or b"{}")
        except ValueError as problem:
            raise HttpError(400, f"Error when parsing request: {problem}") from problem
        if not isinstance(value, dict):
            raise HttpError(400, "Error when parsing request: not an object")
        return value


@dataclass
class Reply:
    status: int = 200
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)
    stream: AsyncIterator[bytes] | None = None  # in place of `body`; chunked unless `length`
    length: int | None = None
    tunnel: Channel | None = None  # for a 101 that has no `stream`
    close: Callable[[], None] = lambda: None  # called once, whether or not the reply was sent


def json_reply(status: int, value: object, headers: dict[str, str] | None = None) -> Reply:
    body = json.dumps(value, separators=(",", ":")).encode()
    return Reply(status, body, {"Content-Type": "application/json", **(headers or {})})


class HttpError(Exception):
    """A refusal. `reply` has E2B's shape, and Server.render() may give it another."""

    def __init__(
        self, status: int, message: str, headers: dict[str, str] | None = None, **more: object
    ) -> None:
        super().__init__(message)
        self.status, self.headers, self.more = status, headers or {}, more
        self.reply = json_reply(status, {"code": status, "message": message, **more}, headers)


Handler = Callable[..., Awaitable[Reply]]
Route = tuple[str, str, Handler]  # a method, a pattern whose groups are arguments, a handler


async def route(
    routes: Sequence[Route], request: Request, *context: object, under: str = ""
) -> Reply:
    path = request.path.removeprefix(under)
    for method, pattern, handler in routes:
        if method == request.method and (found := re.fullmatch(pattern, path)):
            return await handler(request, *context, *map(unquote, found.groups()))
    raise HttpError(404, "no matching operation was found")


def typed(body: Json, name: str, default: Any, kind: type | None = None) -> Any:
    """A field, which must be of `kind`, or else of the default's type."""
    value, kind = body.get(name), kind or type(default)
    if value is None:
        return default
    if type(value) is not kind:
        raise HttpError(400, f"Error when parsing request: {name} is not {kind.__name__}")
    return value


def text_map(body: Json, name: str) -> dict[str, str]:
    pairs: dict[str, str] = typed(body, name, {})
    if not all(isinstance(value, str) for value in pairs.values()):
        raise HttpError(400, f"Error when parsing request: {name} holds more than strings")
    return pairs


def one_page(rows: dict[str, Json], request: Request, most: int) -> tuple[list[Json], str | None]:
    """What the query's `cursor` and `limit` ask for, and the cursor of the next page."""
    size = min(int(request.query.get("limit", most)), most)
    keys = sorted(key for key in rows if key > request.query.get("cursor", ""))
    return [rows[key] for key in keys[:size]], keys[size - 1] if len(keys) > size else None


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
