"""The Connect protocol, with protobuf's JSON."""

from __future__ import annotations

import json
from collections.abc import AsyncIterator
from typing import Any

from standin.messages import Json, Reply, Request, json_reply

STREAM_TYPE = "application/connect+json"
DATA, LAST = 0, 2
STATUSES = {
    "invalid_argument": 400,
    "unauthenticated": 401,
    "not_found": 404,
    "already_exists": 409,
    "internal": 500,
    "unimplemented": 501,
    "deadline_exceeded": 504,
}


class RpcError(Exception):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.body = {"code": code, "message": message}

    def unary(self) -> Reply:
        return json_reply(STATUSES[self.body["code"]], self.body)

    def streamed(self) -> Reply:
        async def alone() -> AsyncIterator[bytes]:
            yield frame({"error": self.body}, LAST)

        return Reply(200, headers={"Content-Type": STREAM_TYPE}, stream=alone())


def without_zeros(value: Any) -> Any:
    """An empty message is still written, as it says which of a oneof is set."""
    if isinstance(value, list):
        return [without_zeros(item) for item in value]
    if isinstance(value, dict):
        return {key: without_zeros(item) for key, item in value.items() if item or item == {}}
    return value


def envelope(data: bytes, flag: int = DATA) -> bytes:
    return bytes([flag]) + len(data).to_bytes(4, "big") + data


def frame(message: Json, flag: int = DATA) -> bytes:
    return envelope(json.dumps(message, separators=(",", ":")).encode(), flag)


def check_envelope(request: Request) -> None:
    body = request.body
    if len(body) < 5 or body[0] != DATA or int.from_bytes(body[1:5], "big") != len(body) - 5:
        raise RpcError("invalid_argument", "protocol error: the request is not one plain envelope")
