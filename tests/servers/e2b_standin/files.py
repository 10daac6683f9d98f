"""envd's /files, and its filesystem.Filesystem service. All of it is done as root."""

from __future__ import annotations

import contextlib
import errno
import gzip
import json
import os
import posixpath
import re
import stat
from collections.abc import AsyncIterator, Iterator
from email.message import Message
from email.parser import HeaderParser
from typing import Any

from standin.machine import HOMES, USERS
from standin.messages import HttpError, Json, Reply, Request, timestamp, typed
from wire import BLOCK

from .connect import RpcError
from .sandboxes import Sandbox

NAMES = {uid: name for name, uid in USERS.items()}
STATUSES = {errno.ENOENT: 404, errno.EISDIR: 400, errno.ENOSPC: 507}
CODES = {
    errno.ENOENT: "not_found",
    errno.ENOTDIR: "invalid_argument",
    errno.EEXIST: "invalid_argument",
}


def resolve(path: str, user: str) -> str:
    return posixpath.normpath(posixpath.join(HOMES[user], re.sub("^~(/|$)", "", path)))


def file_user(box: Sandbox, request: Request) -> str:
    user = request.query.get("username", box.image.user)
    if user not in USERS:
        raise HttpError(401, f"error looking up user '{user}'")
    return user


@contextlib.contextmanager
def refusing(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as problem:
        status = STATUSES.get(problem.errno or 0, 500)
        raise HttpError(status, f"path '{path}': {problem.strerror}") from problem


async def contents(fd: int, start: int, end: int) -> AsyncIterator[bytes]:
    while start < end:
        if not (data := os.pread(fd, min(4 * BLOCK, end - start), start)):
            raise ConnectionAbortedError  # the file has shrunk
        start += len(data)
        yield data


def choose_range(header: str, size: int) -> Reply | tuple[int, int] | None:
    """As Go's ServeContent: the span, a refusal, or None for all of the file."""
    if not header:
        return None
    if not (found := re.fullmatch(r"bytes=(?:(\d+)-(\d*)|-(\d+))", header)):
        return Reply(416, b"invalid range\n")
    if size == 0:
        return None
    start = int(found[1]) if found[1] else max(size - int(found[3]), 0)
    end = min(int(found[2]) + 1, size) if found[2] else size
    if start >= end:
        return Reply(416, b"invalid range\n", {"Content-Range": f"bytes */{size}"})
    return start, end


async def download(box: Sandbox, request: Request) -> Reply:
    path = resolve(request.query.get("path", ""), file_user(box, request))
    with refusing(path):
        fd = await box.machine.call("open_file", path)
    info = os.fstat(fd)
    span = choose_range(request.header("range"), info.st_size)
    if stat.S_ISDIR(info.st_mode):
        span = HttpError(400, f"path '{path}' is a directory").reply
    if isinstance(span, Reply):
        os.close(fd)
        return span
    start, end = span or (0, info.st_size)
    headers = {"Content-Type": "application/octet-stream"}
    if span:
        headers["Content-Range"] = f"bytes {start}-{end - 1}/{info.st_size}"
    return Reply(
        206 if span else 200,
        headers=headers,
        stream=contents(fd, start, end),
        length=end - start,
        close=lambda: os.close(fd),
    )


def form_files(body: bytes, boundary: str) -> Iterator[tuple[str, bytes]]:
    for part in (b"\r\n" + body).split(b"\r\n--" + boundary.encode())[1:-1]:
        head, _, data = part.partition(b"\r\n\r\n")
        fields = HeaderParser().parsestr(head.decode().lstrip())
        if fields.get_param("name", header="content-disposition") == "file":
            yield fields.get_filename(""), data


def uploaded_files(request: Request) -> list[tuple[str, bytes]]:
    kind, path, body = Message(), request.query.get("path"), request.body
    kind["content-type"] = request.header("content-type")
    if request.header("content-encoding") == "gzip":
        body = gzip.decompress(body)
    if kind.get_content_type() == "multipart/form-data":
        return [(path or name, data) for name, data in form_files(body, kind.get_boundary(""))]
    if kind.get_content_type() != "application/octet-stream":
        raise HttpError(400, f"unsupported content type: {request.header('content-type')}")
    if not path:
        raise HttpError(400, "path query parameter is required for raw body upload")
    return [(path, body)]


async def upload(box: Sandbox, request: Request) -> Reply:
    user, written = file_user(box, request), []
    for name, data in uploaded_files(request):
        path = resolve(name, user)
        with (
            refusing(path),
            open(await box.machine.call("create", path, USERS[user]), "wb") as file,
        ):
            file.write(data)
        written.append({"name": posixpath.basename(path), "type": "file", "path": path})
    return Reply(200, json.dumps(written).encode(), {"Content-Type": "text/plain; charset=utf-8"})


def entry(facts: Json) -> Json:
    kinds = {stat.S_IFREG: "FILE_TYPE_FILE", stat.S_IFDIR: "FILE_TYPE_DIRECTORY"}
    return {
        "name": posixpath.basename(facts["path"]),
        "path": facts["path"],
        "type": kinds.get(stat.S_IFMT(facts["mode"])),
        "size": str(facts["size"] or ""),
        "mode": facts["mode"] & 0o777,
        "permissions": stat.filemode(facts["mode"]),
        "owner": NAMES.get(facts["uid"], str(facts["uid"])),
        "group": NAMES.get(facts["gid"], str(facts["gid"])),
        "modifiedTime": timestamp(facts["time"]),
        "symlinkTarget": facts["target"],
    }


class FileService:
    def __init__(self, box: Sandbox, user: str) -> None:
        self.box = box
        self.user = user
        self.calls = {
            "/filesystem.Filesystem/Stat": self.stat,
            "/filesystem.Filesystem/MakeDir": self.make_dir,
            "/filesystem.Filesystem/ListDir": self.list_dir,
            "/filesystem.Filesystem/Move": self.move,
            "/filesystem.Filesystem/Remove": self.remove,
        }

    def path(self, message: Json, name: str = "path") -> str:
        return resolve(typed(message, name, ""), self.user)

    async def call(self, name: str, path: str, *more: object) -> Any:
        try:
            return await self.box.machine.call(name, path, *more)
        except OSError as problem:
            code = CODES.get(problem.errno or 0, "internal")
            raise RpcError(code, f"{path}: {problem.strerror}") from problem

    async def stat(self, message: Json) -> Json:
        return {"entry": entry(await self.call("describe", self.path(message)))}

    async def make_dir(self, message: Json) -> Json:
        if await self.call("isdir", path := self.path(message)):
            raise RpcError("already_exists", f"directory already exists: {path}")
        await self.call("make_folders", path, USERS[self.user])
        return await self.stat(message)

    async def list_dir(self, message: Json) -> Json:
        found = await self.call("walk", self.path(message), typed(message, "depth", 0))
        return {"entries": list(map(entry, found))}

    async def move(self, message: Json) -> Json:
        target = self.path(message, "destination")
        await self.call("make_folders", posixpath.dirname(target), USERS[self.user])
        await self.call("rename", self.path(message, "source"), target)
        return await self.stat({"path": target})

    async def remove(self, message: Json) -> Json:
        await self.call("remove", self.path(message))
        return {}
