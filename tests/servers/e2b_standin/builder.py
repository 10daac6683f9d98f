"""Runs a template's steps in a machine. Every image that a build names is the base root."""

from __future__ import annotations

import asyncio
import base64
import os
import posixpath
import time
import uuid
from dataclasses import dataclass, field

from standin.machine import HOMES, USERS, copy_root
from standin.messages import Json, timestamp

from .connect import RpcError
from .processes import Process
from .sandboxes import Fleet, Image, Sandbox
from .templates import Template, Version

# A folder gives its contents. A file goes into a target that is a folder already, since a final
# slash makes none. The arguments are the source, the target, the owner and the mode.
COPY_SCRIPT = """
set -e
cd "$(mktemp -d)"
tar -xzpf /tmp/layer.tar --no-same-owner
IFS=
for source in $1; do
    chown -hR "$3" "./$source"
    [ -z "$4" ] || chmod -R "$4" "./$source"
    if [ -d "$source" ]; then
        mkdir -p "$2"
        find "./$source" -mindepth 1 -maxdepth 1 -exec cp -a -t "$2" {} +
    else
        mkdir -p "$(dirname "$2")"
        cp -a "./$source" "$2"
    fi
done
"""
ARGUMENTS = {
    "RUN": (1, 2),
    "COPY": (2, 3, 4),
    "WORKDIR": (1,),
    "USER": (1,),
    "ENV": range(2, 999, 2),
}


class StepError(Exception):
    pass


@dataclass
class Build:
    """Also the record of one."""

    template: Template
    tags: list[str]
    cpu_count: int
    memory_mb: int
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    status: str = "waiting"
    asked: Json = field(default_factory=dict)  # the body that started it
    logs: list[Json] = field(default_factory=list)
    reason: Json | None = None
    task: asyncio.Task[None] | None = None

    def log(self, message: str, level: str = "info") -> None:
        self.logs.append({"timestamp": timestamp(time.time()), "level": level, "message": message})

    def fail(self, message: str, step: str) -> None:
        self.log(f"Build failed: {message}", "error")
        self.status, self.reason = "error", {"message": message, "step": step}

    def supersede(self, tags: list[str]) -> None:
        if self.status in ("waiting", "building") and set(tags) & set(self.tags):
            self.fail("build was cancelled", "base")
            if self.task:
                self.task.cancel()


class Builder:
    def __init__(self, build: Build, box: Sandbox, archives: dict[str, bytes]) -> None:
        self.build = build
        self.box = box
        self.archives = archives
        self.user = box.image.user
        self.workdir = box.image.workdir
        self.env: dict[str, str] = {}

    def absolute(self, path: str) -> str:
        return posixpath.join(self.workdir or HOMES[self.user], path)

    async def run(self, argv: list[str], user: str) -> None:
        if user not in USERS:
            raise StepError(f"the stand-in has no user '{user}'")
        process = Process(self.box.machine, {}, "")
        command = self.box.command(argv, user, self.env, self.workdir or HOMES[user])
        listener, unfinished = await process.start(command), {"stdout": b"", "stderr": b""}
        try:
            while "end" not in (event := await listener.get()):
                for name, data in event.get("data", {}).items():
                    text = unfinished[name] + base64.b64decode(data)
                    *lines, unfinished[name] = text.split(b"\n")
                    self.log_lines(name, lines)
        finally:
            await process.abandon()
        for name, rest in unfinished.items():
            self.log_lines(name, [rest] if rest else [])
        if event["end"]["exitCode"]:
            raise StepError(f"failed to run command '{argv[-1]}': {event['end']['status']}")

    def log_lines(self, name: str, lines: list[bytes]) -> None:
        for line in lines:
            self.build.log(f"[{name}]: {line.decode(errors='replace')}")

    async def copy(
        self, digest: str, source: str, target: str, owner: str = "", mode: str = ""
    ) -> None:
        if digest not in self.archives:
            raise StepError(f"the files of {source} were not uploaded")
        with open(await self.box.machine.call("create", "/tmp/layer.tar", 0), "wb") as file:
            file.write(self.archives[digest])
        owner = owner or self.user
        owner = "user:user" if os.getuid() else owner if ":" in owner else f"{owner}:{owner}"
        arguments = [source, self.absolute(target), owner, mode]
        await self.run(["/bin/bash", "-c", COPY_SCRIPT, "copy", *arguments], "root")

    async def step(self, step: Json) -> None:
        kind, args = step.get("type", ""), step.get("args", [])
        if len(args) not in ARGUMENTS.get(kind, ()):
            raise StepError(f"{kind} with {len(args)} arguments is not a step")
        if kind == "RUN":
            await self.run(["/bin/bash", "-l", "-c", args[0]], [*args, self.user][1])
        elif kind == "COPY":
            await self.copy(step.get("filesHash", ""), *args)
        elif kind == "ENV":
            self.env |= zip(args[::2], args[1::2], strict=True)
        elif kind == "WORKDIR":
            self.workdir = posixpath.normpath(self.absolute(args[0]))
            await self.box.machine.call("make_folders", self.workdir, USERS[self.user])
        elif args[0] in USERS:
            self.user = args[0]
        else:
            raise StepError(f"the stand-in has no user '{args[0]}'")


async def run_build(build: Build, image: Image, fleet: Fleet, archives: dict[str, bytes]) -> None:
    box, steps = fleet.blank(build.template.id, image, {}), build.asked.get("steps") or []
    builder, place = Builder(build, box, archives), "base"
    try:
        build.log(f"[base] FROM {build.asked.get('fromImage') or build.asked['fromTemplate']}")
        await box.machine.start(image.root)
        for number, step in enumerate(steps, 1):
            place, words = str(number), " ".join([step.get("type", ""), *step.get("args", [])])
            build.log(f"[builder {number}/{len(steps)}] {words}")
            await builder.step(step)
        place = "finalize"
        await builder.run(["/usr/bin/find", "/tmp", "-mindepth", "1", "-delete"], "root")
        await copy_root(box.machine.root, root := fleet.folder / build.id)
    except (StepError, RpcError, OSError) as problem:
        build.fail(str(problem), place)
    else:
        made = Image(root, builder.user, builder.workdir, build.cpu_count, build.memory_mb)
        build.template.tags |= dict.fromkeys(build.tags, Version(made, build.id))
        build.log("Build finished")
        build.status = "ready"
    finally:
        await box.machine.stop()
