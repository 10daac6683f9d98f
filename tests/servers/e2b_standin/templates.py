"""The account's templates and snapshots, by id, name and tag."""

from __future__ import annotations

import re
import time
import uuid
from dataclasses import dataclass, field

from standin.fleet import new_id
from standin.messages import HttpError, Json, Reply, Request, Route, json_reply, timestamp, typed

from .sandboxes import Image

TEAM = "team"
PUBLIC = ("base", "claude", "codex")
REFERENCE = re.compile(r"(?:([a-z0-9_-]+)/)?([a-z0-9_-]+)(?::([a-z0-9_.-]+))?")


@dataclass
class Version:
    image: Image
    build_id: str = field(default_factory=lambda: str(uuid.uuid4()))
    created_at: float = field(default_factory=time.time)


@dataclass
class Template:
    name: str
    id: str = field(default_factory=new_id)
    tags: dict[str, Version] = field(default_factory=dict)
    public: bool = False
    snapshot_of: str = ""

    def snapshot_info(self, tag: str) -> Json:
        name = f"{TEAM}/{self.name}:{tag}"
        if self.name:
            return {"snapshotID": name, "names": [name]}
        return {"snapshotID": f"{self.id}:{tag}", "names": []}


def split_reference(reference: str) -> tuple[str, str, str]:
    """The team, the name or id, and the tag, which is empty if there is none."""
    if not (found := REFERENCE.fullmatch(reference.strip().lower())):
        raise HttpError(400, f"Invalid template reference: {reference!r}")
    return found[1] or TEAM, found[2], found[3] or ""


class Templates:
    def __init__(self, base: Image) -> None:
        self.base = base
        self.all = [Template(name, tags={"default": Version(base)}, public=True) for name in PUBLIC]
        self.routes: list[Route] = [
            ("POST", "/templates/tags", self.assign_tags),
            ("DELETE", "/templates/tags", self.remove_tags),
            ("GET", "/templates/aliases/([^/]+)", self.alias),
            ("GET", "/templates/([^/]+)/tags", self.list_tags),
            ("DELETE", "/templates/([^/]+)", self.delete),
        ]

    def find(self, reference: str, own: bool = False) -> Template:
        team, name, _ = split_reference(reference)
        if team != TEAM:
            raise HttpError(403, f"you don't have access to template '{reference}'")
        for template in reversed(self.all):  # the team's own come before the public ones
            if name in (template.id, template.name):
                if own and template.public:
                    raise HttpError(403, f"you don't have access to template '{reference}'")
                return template
        raise HttpError(404, f"template '{reference}' not found")

    def resolve(self, reference: str) -> tuple[Template, Version]:
        template, tag = self.find(reference), split_reference(reference)[2] or "default"
        if tag not in template.tags:
            raise HttpError(404, f"template '{template.name}' with tag '{tag}' not found")
        return template, template.tags[tag]

    def claim(self, name: str) -> Template:
        """The team's template of that name, which is made if need be."""
        for template in self.all:
            if name and template.name == name and not template.public:
                return template
        self.all.append(Template(name))
        return self.all[-1]

    async def assign_tags(self, request: Request) -> Reply:
        body = request.json()
        template, version = self.resolve(typed(body, "target", ""))
        self.find(template.id, own=True).tags |= dict.fromkeys(typed(body, "tags", []), version)
        return json_reply(201, {"buildID": version.build_id, "tags": typed(body, "tags", [])})

    async def remove_tags(self, request: Request) -> Reply:
        template = self.find(typed(request.json(), "name", ""), own=True)
        for tag in typed(request.json(), "tags", []):
            template.tags.pop(tag, None)
        return Reply(204)

    async def alias(self, _: Request, name: str) -> Reply:
        return json_reply(200, {"templateID": self.find(name, own=True).id, "public": False})

    async def list_tags(self, _: Request, reference: str) -> Reply:
        rows = [
            {"tag": tag, "buildID": version.build_id, "createdAt": timestamp(version.created_at)}
            for tag, version in self.find(reference).tags.items()
        ]
        return json_reply(200, rows)

    async def delete(self, _: Request, reference: str) -> Reply:
        self.all.remove(self.find(reference, own=True))
        return Reply(204)
