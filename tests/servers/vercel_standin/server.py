"""Named sandboxes, and the lives of their sessions."""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from standin.fleet import Account, Fleet, new_id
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
    typed,
)
from standin.server import Server

from .session import SESSION, Sandbox, Sessions, stopped

DEFAULT_IMAGE = "vercel/sandbox/universal:latest"
LARGEST_JSON = 1_000_000
CODES = {400: "bad_request", 403: "forbidden", 404: "not_found", 429: "rate_limited"}


@dataclass
class Settings(Account):
    team: str = "team_standin"
    project: str = "prj_standin"
    images: tuple[str, ...] = (DEFAULT_IMAGE, "custom:v1")
    max_vcpus: int = 8
    answers_early: bool = False  # a create's reply has a session that is still pending
    damage: Callable[[bytes], bytes] = bytes  # done to each piece of a command's output


class VercelStandIn(Server[Sandbox]):
    settings: Settings
    usual_settings = Settings
    variables = ("VERCEL_", "SANDLOOP_VERCEL_")

    def open(self, folder: Path) -> None:
        self._root = folder / "base"
        make_base_root(self._root, "ubuntu")
        self.fleet = Fleet(self.settings, folder, self.spawn)
        self._named: dict[str, Sandbox] = {}
        sessions = Sessions(self.fleet, lambda data: self.settings.damage(data))
        self._routes: list[Route] = [
            ("POST", "/api/v3/sandboxes", self.create),
            ("GET", "/api/v2/sandboxes", self.query),
            ("GET", "/api/v2/sandboxes/([^/]+)", self.get),
            ("DELETE", "/api/v2/sandboxes/([^/]+)", self.delete),
            ("POST", f"{SESSION}/stop", self.stop),
            *sessions.routes,
        ]
        self.url = self.listen(self.port, self._api) + "/api"
        self.environment |= {
            "SANDLOOP_VERCEL_API_URL": self.url,
            "VERCEL_TOKEN": self.settings.api_key,
            "VERCEL_TEAM_ID": self.settings.team,
            "VERCEL_PROJECT_ID": self.settings.project,
        }

    def alive(self) -> list[Sandbox]:
        """One that has stopped costs nothing, but counts until it is deleted or has expired."""
        return super().alive() + [box for box in self.sandboxes if box.is_left]

    def render(self, problem: HttpError) -> Reply:
        code = problem.more.get("code") or CODES.get(problem.status, "internal_server_error")
        error = {"code": code, "message": str(problem)}
        return json_reply(problem.status, {"error": error}, problem.headers)

    async def _api(self, request: Request) -> Reply:
        bearer, team = request.header("authorization"), request.query.get("teamId")
        if (bearer, team) != (f"Bearer {self.settings.api_key}", self.settings.team):
            raise HttpError(403, "Not authorized")
        if "json" in request.header("content-type") and len(request.body) > LARGEST_JSON:
            raise HttpError(413, "The request is too large")
        try:
            return await route(self._routes, request)
        except GoneError:
            raise stopped() from None

    def _check_project(self, project: str | None) -> None:
        if project != self.settings.project:
            raise HttpError(400, "The project is missing or unknown")

    def _find(self, request: Request, name: str) -> Sandbox:
        self._check_project(request.query.get("projectId"))
        if name not in self._named:
            raise HttpError(404, "Sandbox not found")
        return self._named[name]

    def _read_order(self, body: Json) -> Sandbox:
        self._check_project(body.get("projectId"))
        session = f"sbx_{new_id()}"
        box = Sandbox(
            id=typed(body, "name", new_id()),
            session=session,
            machine=Machine(self.fleet.folder / session),
            asked=body,
            metadata=text_map(body, "tags"),
            image=typed(body, "image", DEFAULT_IMAGE),
            timeout_ms=typed(body, "timeout", 300_000),
            vcpus=typed(typed(body, "resources", {}), "vcpus", 2),
        )
        policy = typed(body, "networkPolicy", {"mode": "allow-all"})
        for is_valid, complaint in (
            (re.fullmatch(r"[\w-]+", box.id, re.ASCII), "The name is not valid"),
            (box.id not in self._named, f"A sandbox named {box.id} already exists"),
            (len(box.metadata) <= 5, "There are too many tags"),
            (0 < box.timeout_ms <= self.settings.max_lifetime * 1000, "The timeout is too long"),
            (0 < box.vcpus <= self.settings.max_vcpus, "There are too many vCPUs"),
            (policy.get("mode") in ("allow-all", "deny-all") or "allow" in policy, "Bad policy"),
        ):
            if not is_valid:
                raise HttpError(400, complaint)
        if box.image not in self.settings.images:
            raise HttpError(404, "Image not found")
        return box

    async def _start(self, box: Sandbox) -> None:
        await self.fleet.boot(box, self._root)
        self.fleet.enter(box, "running")
        box.started_at = time.time()
        self.fleet.set_lifetime(box, box.timeout_ms / 1000)
        box.booted.set()

    async def create(self, request: Request) -> Reply:
        self.fleet.check_rate()
        box = self._read_order(request.json())
        if self.fleet.is_full:
            raise HttpError(429, "The limit on concurrent sandboxes has been reached")
        self._named[box.id] = box
        self.fleet.admit(box, box.session)
        starting = self.spawn(self._start(box))
        if not self.settings.answers_early:
            await starting
        return json_reply(200, box.whole())

    async def get(self, request: Request, name: str) -> Reply:
        box = self._find(request, name)
        if request.query.get("resume") != "false" and not box.alive:
            raise HttpError(410, "There is no snapshot to resume from", code="snapshot_not_found")
        return json_reply(200, box.whole() | {"resumed": False})

    async def query(self, request: Request) -> Reply:
        query = request.query
        self._check_project(query.get("project"))
        if "namePrefix" in query and query.get("sortBy") != "name":
            raise HttpError(400, "namePrefix needs sortBy=name")
        key, _, value = query.get("tags", "").partition(":")
        rows = {
            name: box.sandbox()
            for name, box in self._named.items()
            if name.startswith(query.get("namePrefix", ""))
            and (not key or box.metadata.get(key) == value)
        }
        items, cursor = one_page(rows, request, min(self.settings.page_size, 50))
        pagination = {"count": len(items), "next": cursor}
        return json_reply(200, {"sandboxes": items, "pagination": pagination})

    async def _halt(self, box: Sandbox) -> None:
        await box.booted.wait()
        if box.alive:
            await self.fleet.kill(box)

    async def stop(self, _: Request, session: str) -> Reply:
        if not (box := self.fleet.all.get(session)):
            raise HttpError(404, "Session not found")
        await self._halt(box)
        return json_reply(200, box.whole())

    async def delete(self, request: Request, name: str) -> Reply:
        box = self._find(request, name)
        await self._halt(box)
        if not box.deleted:
            box.deleted = True
            del self._named[name]
        return json_reply(200, {"sandbox": box.sandbox()})
