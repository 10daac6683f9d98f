"""The control plane, and the proxy in front of each sandbox's toolbox."""

from __future__ import annotations

import asyncio
import ipaddress
import json
import re
import time
import uuid
from http import HTTPStatus
from pathlib import Path

from standin.fleet import Fleet
from standin.machine import GoneError, Machine, make_base_root
from standin.messages import (
    HttpError,
    Json,
    Reply,
    Request,
    Route,
    json_reply,
    one_page,
    route,
    text_map,
    timestamp,
    typed,
)
from standin.server import Server

from .files import FILE_ROUTES
from .sandbox import Sandbox, Settings
from .sessions import Sessions

SANDBOX = "/api/sandbox/([^/]+)"
ALLOW_LISTS = ("networkAllowList", "domainAllowList")


def read_network(body: Json) -> Json:
    lists = {key: typed(body, key, "") for key in ALLOW_LISTS if body.get(key)}
    if any(text.count(",") >= 10 for text in lists.values()):
        raise HttpError(400, "An allow list has more than 10 entries")
    for entry in filter(None, lists.get("networkAllowList", "").split(",")):
        try:
            ipaddress.IPv4Network(entry if "/" in entry else "", strict=False)
        except ValueError:
            raise HttpError(400, f"Invalid network format: {entry}") from None
    return lists | {"networkBlockAll": typed(body, "networkBlockAll", False)}


class DaytonaStandIn(Server[Sandbox]):
    settings: Settings
    usual_settings = Settings
    variables = ("DAYTONA_", "SANDLOOP_DAYTONA_")

    def open(self, folder: Path) -> None:
        self.root = folder / "base"  # of every image
        make_base_root(self.root, "daytona")
        self.fleet = Fleet(self.settings, folder, self.spawn)
        self._named: dict[str, Sandbox] = {}
        self._routes: list[Route] = [
            ("POST", "/api/sandbox", self.create),
            ("GET", "/api/sandbox", self.query),
            ("GET", SANDBOX, self.get),
            ("DELETE", SANDBOX, self.delete),
            ("POST", rf"{SANDBOX}/ttl/(\d+)", self.set_ttl),
        ]
        self._toolbox_routes = [*Sessions(self.settings, self.spawn).routes, *FILE_ROUTES]
        self.url = self.listen(self.port, self._api) + "/api"
        self._toolbox_url = self.listen(0, self._toolbox) + "/toolbox"
        self.environment |= {"DAYTONA_API_URL": self.url, "DAYTONA_API_KEY": self.settings.api_key}

    def render(self, problem: HttpError) -> Reply:
        headers = {f"{name}-sandbox-create": value for name, value in problem.headers.items()}
        body = {"statusCode": problem.status, "error": HTTPStatus(problem.status).phrase}
        body |= {"message": str(problem), "timestamp": timestamp(time.time())}
        return json_reply(problem.status, body, headers)

    def _check_key(self, request: Request) -> None:
        if request.header("authorization") != f"Bearer {self.settings.api_key}":
            raise HttpError(401, "Invalid credentials")

    async def _api(self, request: Request) -> Reply:
        self._check_key(request)
        return await route(self._routes, request)

    async def _toolbox(self, request: Request) -> Reply:
        self._check_key(request)
        address = re.match("/toolbox/([^/]+)", request.path)
        box = self.fleet.all.get(address[1]) if address else None
        try:
            if not address or not box or box.state != "running" or box.failure:
                raise GoneError
            return await route(self._toolbox_routes, request, box, under=address[0])
        except GoneError:
            raise HttpError(
                400, "failed to resolve the sandbox's address: is it started?"
            ) from None

    def _find(self, key: str) -> Sandbox:
        box = self.fleet.all.get(key) or self._named.get(key)
        if not box or box.removed or box.state == "expired":
            raise HttpError(404, f"Sandbox with ID or name {key} not found")
        return box

    def _read_order(self, body: Json) -> Sandbox:
        snapshot, network = typed(body, "snapshot", "default"), read_network(body)
        if "buildInfo" not in body and body.keys() & {"cpu", "memory", "disk"}:
            raise HttpError(400, "Cannot specify Sandbox resources when using a snapshot")
        if snapshot not in self.settings.snapshots:
            raise HttpError(400, f"Snapshot {snapshot} not found")
        key = str(uuid.uuid4())
        return Sandbox(
            id=key,
            name=typed(body, "name", key),
            machine=Machine(self.fleet.folder / key),
            asked=body,
            metadata=text_map(body, "labels"),
            toolbox_url=self.settings.toolbox_url or self._toolbox_url,
            network={"networkBlockAll": False} if self.settings.fixed_network else network,
        )

    async def _start(self, box: Sandbox) -> None:
        await self.fleet.boot(box, self.root)
        dockerfile = typed(typed(box.asked, "buildInfo", {}), "dockerfileContent", "")
        if dockerfile and dockerfile.split()[1] not in self.settings.images:
            box.failure = ("build_failed", "pull access denied")
        elif self.settings.failed_starts > 0:
            self.settings.failed_starts -= 1
            box.failure = ("error", "the runner failed")
        self.fleet.enter(box, "running")

    async def create(self, request: Request) -> Reply:
        self.fleet.check_rate()
        box = self._read_order(request.json())
        if self.fleet.is_full:  # this comes before the name is looked at
            raise HttpError(400, f"Total CPU limit exceeded. Maximum allowed: {self.fleet.live}.")
        if box.name in self._named and self._named[box.name].alive:
            raise HttpError(409, f"Sandbox with name {box.name} already exists")
        self._named[box.name] = box
        self.fleet.admit(box)
        if minutes := typed(box.asked, "ttlMinutes", 0):
            self.fleet.set_lifetime(box, minutes * self.settings.minute)
        starting = self.spawn(self._start(box))
        if "buildInfo" not in box.asked:
            await asyncio.wait([starting], timeout=30)
        if box.failure:
            raise HttpError(400, f"Sandbox failed to start: {box.failure[1]}")
        return json_reply(200, box.json())

    async def get(self, _: Request, key: str) -> Reply:
        return json_reply(200, self._find(key).json())

    async def query(self, request: Request) -> Reply:
        labels = json.loads(request.query.get("labels", "{}"))
        rows = {
            box.id: box.json()
            for box in self.fleet.all.values()
            if not box.removed
            and box.state != "expired"
            and box.started_at + self.settings.list_lag <= time.time()
            and box.name.startswith(request.query.get("name", ""))
            and labels.items() <= box.metadata.items()
        }
        items, cursor = one_page(rows, request, min(self.settings.page_size, 200))
        return json_reply(200, {"items": items, "nextCursor": cursor})

    async def _remove(self, box: Sandbox) -> None:
        await asyncio.sleep(self.settings.removal_seconds)
        box.removed = True

    async def delete(self, _: Request, key: str) -> Reply:
        box = self._find(key)
        if box.state != "running":
            raise HttpError(409, "Sandbox state change in progress")
        del self._named[box.name]
        box.name = f"DESTROYED_{box.name}_{int(time.time() * 1000)}"
        self.spawn(self._remove(box))
        await self.fleet.kill(box)
        return json_reply(200, box.json())

    async def set_ttl(self, _: Request, key: str, minutes: str) -> Reply:
        box = self._find(key)
        seconds = int(minutes) * self.settings.minute
        self.fleet.set_lifetime(box, seconds or self.settings.max_lifetime)
        return json_reply(200, box.json())
