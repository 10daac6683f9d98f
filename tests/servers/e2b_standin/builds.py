"""The routes of a template build, and the store that its files are uploaded to."""

from __future__ import annotations

import re
import secrets

from standin.messages import HttpError, Reply, Request, Route, json_reply, typed

from .builder import Build, run_build
from .sandboxes import Fleet
from .templates import TEAM, Templates, split_reference


class Builds:
    def __init__(self, fleet: Fleet, templates: Templates) -> None:
        self.fleet = fleet
        self.templates = templates
        self.all: dict[str, Build] = {}
        self.archives: dict[str, bytes] = {}
        self.upload_url = ""
        self._signature = secrets.token_hex(16)
        self.routes: list[Route] = [
            ("POST", "/v3/templates", self.register),
            ("GET", "/templates/([^/]+)/files/([^/]+)", self.upload_link),
            ("POST", "/v2/templates/([^/]+)/builds/([^/]+)", self.start),
            ("GET", "/templates/([^/]+)/builds/([^/]+)/status", self.status),
        ]

    def find(self, template_id: str, build_id: str) -> Build:
        build = self.all.get(build_id)
        if not build or build.template.id != template_id:
            raise HttpError(404, f"Build '{build_id}' not found")
        return build

    async def register(self, request: Request) -> Reply:
        body, most = request.json(), self.fleet.settings.max_builds
        team, name, tag = split_reference(typed(body, "name", ""))
        cpus, memory = typed(body, "cpuCount", 2), typed(body, "memoryMB", 1024)
        tags = [*filter(None, [tag]), *typed(body, "tags", [])] or ["default"]
        if team != TEAM or not all(re.fullmatch("[a-z0-9_.-]+", each) for each in tags):
            raise HttpError(400, "Invalid name or tag")
        if cpus < 1 or (cpus > 1 and cpus % 2):
            raise HttpError(400, "CPU count must be 1 or an even number")
        if memory < 128 or memory % 2:
            raise HttpError(400, "Memory must be an even number of at least 128 MiB")
        if most is not None and sum(b.status == "building" for b in self.all.values()) >= most:
            message = f"you have reached the maximum number of concurrent template builds ({most})"
            raise HttpError(429, message)
        build = Build(self.templates.claim(name), tags, cpus, memory)
        self.all[build.id] = build
        names = {"names": [f"{TEAM}/{name}"], "aliases": [name], "tags": tags}
        ids = {"templateID": build.template.id, "buildID": build.id}
        return json_reply(202, ids | names | {"public": False})

    async def upload_link(self, _: Request, template_id: str, digest: str) -> Reply:
        self.templates.find(template_id, own=True)
        if not re.fullmatch("[0-9a-f]{64}", digest):
            raise HttpError(400, "Invalid files hash")
        url = f"{self.upload_url}/layers/{digest}?signature={self._signature}"
        return json_reply(201, {"present": digest in self.archives, "url": url})

    async def store(self, request: Request) -> Reply:
        """Answers on the upload URL's own port, as a bucket does."""
        if request.method != "PUT" or request.query.get("signature") != self._signature:
            return Reply(403, b"<Error><Code>SignatureDoesNotMatch</Code></Error>")
        if request.header("x-api-key") or request.header("authorization"):
            return Reply(400, b"<Error><Code>UnexpectedCredentials</Code></Error>")
        if not request.header("content-length"):
            return Reply(411, b"<Error><Code>MissingContentLength</Code></Error>")
        self.archives[request.path.rpartition("/")[2]] = request.body
        return Reply(200)

    async def start(self, request: Request, template_id: str, build_id: str) -> Reply:
        build, body = self.find(template_id, build_id), request.json()
        if build.status != "waiting":
            raise HttpError(400, "build is not in waiting state")
        if bool(typed(body, "fromImage", "")) == bool(parent := typed(body, "fromTemplate", "")):
            raise HttpError(400, "must specify either fromImage or fromTemplate")
        image = self.templates.resolve(parent)[1].image if parent else self.templates.base
        for other in self.all.values():
            if other is not build and other.template is build.template:
                other.supersede(build.tags)
        build.asked, build.status = body, "building"
        build.task = self.fleet.spawn(run_build(build, image, self.fleet, self.archives))
        return Reply(202)

    async def status(self, request: Request, template_id: str, build_id: str) -> Reply:
        build, offset = self.find(template_id, build_id), request.query.get("logsOffset", "0")
        if not offset.isdigit():
            raise HttpError(400, "Invalid logsOffset")
        entries = build.logs[int(offset) :][: self.fleet.settings.page_size]
        body = {
            "templateID": template_id,
            "buildID": build_id,
            "status": build.status,
            "logs": [f"[{entry['timestamp']}] {entry['message']}\n" for entry in entries],
            "logEntries": entries,
        }
        return json_reply(200, body | ({"reason": build.reason} if build.reason else {}))
