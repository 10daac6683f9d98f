"""The control plane's routes for sandboxes and snapshots."""

from __future__ import annotations

import ipaddress
import re
import secrets
import time

from standin.messages import (
    HttpError,
    Json,
    Reply,
    Request,
    Route,
    json_reply,
    text_map,
    timestamp,
    typed,
)

from .listing import SHOWN_STATES, identity, listed, matching, page
from .sandboxes import Fleet, Sandbox
from .templates import Templates, Version, split_reference

EVERYWHERE = "0.0.0.0/0"


def is_address(text: str) -> bool:
    try:
        ipaddress.ip_network(text, strict=False)
    except ValueError:
        return False
    return True


def check_network(network: Json, secure: bool) -> None:
    denied = typed(network, "denyOut", [])
    if not all(map(is_address, denied)):
        raise HttpError(400, "invalid denied CIDR")
    if not all(map(is_address, typed(network, "allowOut", []))) and EVERYWHERE not in denied:
        raise HttpError(400, f"When specifying allowed domains, deny out must hold {EVERYWHERE}")
    if not typed(network, "allowPublicTraffic", True) and not secure:
        raise HttpError(400, "You cannot create a sandbox without public access unless secured")


class Control:
    def __init__(self, fleet: Fleet, templates: Templates) -> None:
        self.fleet = fleet
        self.templates = templates
        self.settings = fleet.settings
        self.routes: list[Route] = [
            ("POST", "(/v2|)/sandboxes", self.create),
            ("GET", "/sandboxes", self.list_running),
            ("GET", "/v2/sandboxes", self.list_pages),
            ("GET", "/sandboxes/([^/]+)", self.detail),
            ("DELETE", "/sandboxes/([^/]+)", self.kill),
            ("POST", "/sandboxes/([^/]+)/timeout", self.set_timeout),
            ("POST", "/sandboxes/([^/]+)/pause", self.pause),
            ("POST", "/sandboxes/([^/]+)/resume", self.resume),
            ("POST", "(/v2|)/sandboxes/([^/]+)/connect", self.connect),
            ("POST", "/sandboxes/([^/]+)/snapshots", self.snapshot),
            ("GET", "/snapshots", self.list_snapshots),
        ]

    def find(self, name: str, settled: bool = True) -> Sandbox:
        if not re.fullmatch("[a-z0-9]+", name):
            raise HttpError(400, "Invalid sandbox ID")
        box = self.fleet.all.get(name)
        if not box or box.state not in SHOWN_STATES:
            raise HttpError(404, f"sandbox \"{name}\" doesn't exist or you don't have access to it")
        if settled and box.state == "changing":
            raise HttpError(409, f"Sandbox '{name}' is changing state")
        return box

    def lifetime(self, body: Json, default: int) -> int:
        seconds: int = typed(body, "timeout", default)
        if not 0 < seconds <= self.settings.max_lifetime:
            raise HttpError(400, f"Timeout must be from 1 to {self.settings.max_lifetime} seconds")
        return seconds

    def access(self, box: Sandbox) -> Json:
        return identity(box, self.settings) | {
            "domain": self.settings.domain,
            "trafficAccessToken": box.traffic_token,
            **({"envdAccessToken": box.token} if box.token else {}),
        }

    async def create(self, request: Request, v2: str) -> Reply:
        self.fleet.check_rate()
        body = request.json()
        template, version = self.templates.resolve(typed(body, "templateID", ""))
        lifetime = self.lifetime(body, min(300, self.settings.max_lifetime) if v2 else 15)
        secure = bool(v2) or typed(body, "secure", False)
        network = typed(body, "network", {})
        check_network(network, secure)
        for name in ("metadata", "envVars"):
            text_map(body, name)
        for name in ("autoPause", "allow_internet_access"):
            typed(body, name, False)

        box = self.fleet.blank(template.id, version.image, body)
        box.token = secrets.token_hex(32) if secure else None
        if network.get("allowPublicTraffic") is False:
            box.traffic_token = secrets.token_hex(32)
        await self.fleet.start(box, lifetime)
        return json_reply(201, self.access(box))

    async def list_running(self, request: Request) -> Reply:
        boxes = matching(self.fleet.all.values(), request, ["running"])
        return json_reply(200, [listed(box, self.settings) for box in reversed(boxes)])

    async def list_pages(self, request: Request) -> Reply:
        states = request.query.get("state", "running,paused").split(",")
        boxes = matching(self.fleet.all.values(), request, states)
        if reference := request.query.get("template"):
            boxes = [box for box in boxes if box.template_id == self.templates.find(reference).id]
        rows = {
            f"{timestamp(box.started_at)}__{box.id}": listed(box, self.settings) for box in boxes
        }
        reply = page(rows, request, self.settings)
        reply.headers["X-Total-Running"] = str(sum(box.state != "paused" for box in boxes))
        return reply

    async def detail(self, _: Request, name: str) -> Reply:
        box = self.find(name, settled=False)
        on_timeout = "pause" if box.asked.get("autoPause") else "kill"
        more = {
            "allowInternetAccess": box.asked.get("allow_internet_access"),
            "lifecycle": {"autoResume": False, "onTimeout": on_timeout},
            **({"network": box.asked["network"]} if box.asked.get("network") else {}),
        }
        body = listed(box, self.settings) | self.access(box) | more
        del body["trafficAccessToken"]
        return json_reply(200, body)

    async def kill(self, _: Request, name: str) -> Reply:
        await self.fleet.kill(self.find(name, settled=False))
        return Reply(204)

    async def set_timeout(self, request: Request, name: str) -> Reply:
        box, seconds = self.find(name), typed(request.json(), "timeout", -1)
        if box.state == "paused":
            raise HttpError(404, f'sandbox "{name}" is not running')
        if seconds < 0:
            raise HttpError(400, "timeout is required")
        self.fleet.set_lifetime(box, seconds)
        return Reply(204)

    async def pause(self, request: Request, name: str) -> Reply:
        box = self.find(name)
        if box.state == "paused":
            raise HttpError(409, f"Error pausing sandbox - sandbox '{name}' is already paused")
        await self.fleet.pause(box, typed(request.json(), "memory", True))
        return Reply(204)

    async def resume(self, request: Request, name: str) -> Reply:
        box = self.find(name)
        if box.state == "running":
            raise HttpError(409, f"Sandbox {name} is already running")
        await self.fleet.resume(box, self.lifetime(request.json(), 15))
        return json_reply(201, self.access(box))

    async def connect(self, request: Request, v2: str, name: str) -> Reply:
        box, lifetime = self.find(name), self.lifetime(request.json(), 300 if v2 else 0)
        if box.state == "paused":
            await self.fleet.resume(box, lifetime)
            return json_reply(201, self.access(box))
        self.fleet.set_lifetime(box, max(lifetime, box.end_at - time.time()))
        return json_reply(200, self.access(box))

    async def snapshot(self, request: Request, name: str) -> Reply:
        box, reference = self.find(name), typed(request.json(), "name", "")
        if box.state != "running":
            raise HttpError(409, f"Sandbox '{name}' cannot be snapshotted while paused")
        _, alias, tag = split_reference(reference) if reference else ("", "", "")
        image = await self.fleet.snapshot(box)
        template = self.templates.claim(alias)
        template.snapshot_of = name
        template.tags[tag or "default"] = Version(image)
        return json_reply(201, template.snapshot_info(tag or "default"))

    async def list_snapshots(self, request: Request) -> Reply:
        query = request.query
        name = split_reference(query["name"])[1] if "name" in query else None
        rows = {
            f"{timestamp(version.created_at)}__{template.id}:{tag}": template.snapshot_info(tag)
            for template in self.templates.all
            if template.snapshot_of
            and query.get("sandboxID") in (None, template.snapshot_of)
            and name in (None, template.name, template.id)
            for tag, version in template.tags.items()
        }
        return page(rows, request, self.settings)
