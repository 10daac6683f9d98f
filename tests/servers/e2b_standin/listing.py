"""How the control plane describes, filters and pages sandboxes."""

from __future__ import annotations

import base64
from collections.abc import Iterable
from datetime import datetime
from urllib.parse import unquote_plus

from standin.messages import HttpError, Json, Reply, Request, json_reply, timestamp

from .sandboxes import Sandbox
from .settings import Settings

SHOWN_STATES = {"running": "running", "changing": "running", "paused": "paused"}


def identity(box: Sandbox, settings: Settings) -> Json:
    return {
        "sandboxID": box.id,
        "templateID": box.template_id,
        "clientID": "6532622b",
        "envdVersion": settings.envd_version,
    }


def listed(box: Sandbox, settings: Settings) -> Json:
    return identity(box, settings) | {
        "startedAt": timestamp(box.started_at),
        "endAt": timestamp(box.end_at),
        "cpuCount": box.image.cpu_count,
        "memoryMB": box.image.memory_mb,
        "diskSizeMB": 10240,
        "state": SHOWN_STATES[box.state],
        **({"metadata": box.metadata} if box.metadata else {}),
    }


def metadata_filter(request: Request) -> dict[str, str]:
    """Decoded three times: as a query value, as a whole, and as keys and values."""
    text = unquote_plus(request.query.get("metadata", ""))
    pairs = [pair.split("=") for pair in text.split("&")] if text else []
    if any(len(pair) != 2 for pair in pairs):
        raise HttpError(400, "Error parsing metadata: invalid key value pair in query")
    return {unquote_plus(key): unquote_plus(value) for key, value in pairs}


def matching(boxes: Iterable[Sandbox], request: Request, states: list[str]) -> list[Sandbox]:
    wanted = metadata_filter(request).items()
    if not set(states) <= {"running", "paused"}:
        raise HttpError(400, "Invalid state")
    try:
        after = datetime.fromisoformat(request.query.get("startedAfter", "1970-01-01T00:00:00Z"))
    except ValueError as problem:
        raise HttpError(400, "Invalid startedAfter") from problem
    return [
        box
        for box in boxes
        if SHOWN_STATES.get(box.state) in states
        and wanted <= box.metadata.items()
        and box.started_at >= after.timestamp()
    ]


def page(rows: dict[str, Json], request: Request, settings: Settings) -> Reply:
    """`rows` are keyed by their place in time. The token is a key, so deleting skips nothing."""
    query, ascending = request.query, request.query.get("order") == "asc"
    try:
        limit = int(query.get("limit", "100"))
        last = base64.urlsafe_b64decode(query.get("nextToken", "")).decode()
    except ValueError as problem:
        raise HttpError(400, "Invalid limit or next token") from problem
    if not 1 <= limit <= 100:
        raise HttpError(400, "limit must be between 1 and 100")
    keys = sorted(rows, reverse=not ascending)
    keys = [key for key in keys if not last or (key > last if ascending else key < last)]
    shown = keys[: min(limit, settings.page_size)]
    reply = json_reply(200, [rows[key] for key in shown])
    if len(shown) < len(keys):
        reply.headers["X-Next-Token"] = base64.urlsafe_b64encode(shown[-1].encode()).decode()
    return reply
