"""The proxy in front of the sandboxes, and envd's own front door."""

from __future__ import annotations

import base64
import re

from standin.machine import USERS, GoneError
from standin.messages import HttpError, Reply, Request, json_reply

from .connect import STREAM_TYPE, RpcError, check_envelope, without_zeros
from .files import FileService, download, upload
from .ports import forward
from .process_service import ProcessService
from .sandboxes import Fleet, Sandbox

ENVD_PORT = 49983
STREAMS = ("/process.Process/Start", "/process.Process/Connect")


def addressee(request: Request) -> tuple[str, str] | None:
    """The sandbox and port that a request is for, or None if it is for the control plane."""
    if label := re.match(r"(\d+)-([a-z0-9]+)\.", request.header("host")):
        return label[2], label[1]
    name, port = request.header("e2b-sandbox-id"), request.header("e2b-sandbox-port")
    return (name, port) if name or port else None


def rpc_user(box: Sandbox, request: Request) -> str:
    scheme, _, credentials = request.header("authorization").partition(" ")
    if scheme != "Basic":
        return box.image.user
    user = base64.b64decode(credentials).decode().partition(":")[0]
    if user not in USERS:
        raise RpcError("unauthenticated", f"invalid username: '{user}'")
    return user


class Proxy:
    def __init__(self, fleet: Fleet) -> None:
        self.fleet = fleet
        self.streams = 0
        self.most_streams = 0

    async def handle(self, request: Request, name: str, port: str) -> Reply:
        if not name or not port.isdigit():
            raise HttpError(400, "missing or invalid sandbox header")
        box = self.fleet.all.get(name)
        if box and box.state == "changing":
            raise HttpError(409, "The sandbox is changing state", sandboxId=name)
        try:
            if not box or box.state != "running":
                raise GoneError
            if int(port) != ENVD_PORT:
                return await forward(box, request, int(port))
            return await self.envd(box, request)
        except GoneError:
            raise HttpError(502, "The sandbox was not found", sandboxId=name) from None

    async def envd(self, box: Sandbox, request: Request) -> Reply:
        if (request.method, request.path) == ("GET", "/health"):
            return Reply(204)
        if box.token and request.header("x-access-token") != box.token:
            raise HttpError(401, "unauthorized access, please provide a valid access token")
        if request.path == "/files" and request.method in ("GET", "POST"):
            return await (download if request.method == "GET" else upload)(box, request)
        if request.method != "POST":
            return Reply(405)
        streaming = request.path in STREAMS
        kind = request.header("content-type").partition(";")[0]
        if kind != (STREAM_TYPE if streaming else "application/json"):
            return Reply(415)
        return await (self.stream if streaming else self.unary)(box, request)

    async def unary(self, box: Sandbox, request: Request) -> Reply:
        try:
            user = rpc_user(box, request)
            calls = (
                ProcessService(box, user, self.fleet.settings).calls | FileService(box, user).calls
            )
            if request.path not in calls:
                raise RpcError("unimplemented", f"{request.path} is not implemented")
            return json_reply(200, without_zeros(await calls[request.path](request.json())))
        except HttpError as problem:
            return RpcError("invalid_argument", str(problem)).unary()
        except RpcError as problem:
            return problem.unary()

    async def stream(self, box: Sandbox, request: Request) -> Reply:
        most = self.fleet.settings.max_streams
        if most is not None and self.streams >= most:
            raise HttpError(429, "The sandbox has too many open connections", sandboxId=box.id)
        self.streams += 1
        self.most_streams = max(self.most_streams, self.streams)
        try:
            reply = await self.open_stream(box, request)
        except BaseException:
            self.streams -= 1
            raise
        detach = reply.close

        def close() -> None:
            self.streams -= 1
            detach()

        reply.close = close
        return reply

    async def open_stream(self, box: Sandbox, request: Request) -> Reply:
        try:
            check_envelope(request)
            service = ProcessService(box, rpc_user(box, request), self.fleet.settings)
            return await (service.start if request.path == STREAMS[0] else service.connect)(request)
        except HttpError as problem:
            return RpcError("invalid_argument", str(problem)).streamed()
        except RpcError as problem:
            return problem.streamed()
