"""The toolbox's routes for files. Uploads carry no mode."""

from __future__ import annotations

import email.parser
import email.policy
import json
import posixpath

from standin.messages import HttpError, Reply, Request, Route, json_reply, typed

from .sandbox import Sandbox

HOME = "/home/daytona"
DAYTONA = 1000
BOUNDARY = "DAYTONA-FILE-BOUNDARY"


async def store(box: Sandbox, path: str, data: bytes) -> None:
    try:
        with open(
            await box.machine.call("create", posixpath.join(HOME, path), DAYTONA), "wb"
        ) as file:
            file.write(data)
    except OSError as problem:
        raise HttpError(400, f"{path}: {problem.strerror}") from problem


def form(request: Request) -> dict[str, bytes]:
    head = f"Content-Type: {request.header('content-type')}\r\n\r\n".encode()
    message = email.parser.BytesParser(policy=email.policy.HTTP).parsebytes(head + request.body)
    fields = {}
    for part in message.iter_parts():
        contents = part.get_payload(decode=True)
        assert isinstance(contents, bytes)
        fields[str(part.get_param("name", header="content-disposition"))] = contents
    return fields


async def upload(request: Request, box: Sandbox) -> Reply:
    is_form = request.header("content-type").startswith("multipart/")
    path = request.query.get("path", "")
    await store(box, path, form(request)["file"] if is_form else request.body)
    return json_reply(200, {"name": posixpath.basename(path), "path": path, "type": "file"})


async def bulk_upload(request: Request, box: Sandbox) -> Reply:
    fields = form(request)
    for name, path in fields.items():
        if name.endswith(".path"):
            await store(box, path.decode(), fields[name.removesuffix("path") + "file"])
    return json_reply(200, {"files": []})


async def bulk_download(request: Request, box: Sandbox) -> Reply:
    body = b""
    for path in typed(request.json(), "paths", []):
        try:
            with open(
                await box.machine.call("open_file", posixpath.join(HOME, path)), "rb"
            ) as file:
                name, kind, data = "file", "octet-stream", file.read()
        except FileNotFoundError:
            error = {"message": "file not found", "statusCode": 404, "code": "FILE_NOT_FOUND"}
            name, kind, data = "error", "json", json.dumps(error).encode()
        head = f'Content-Disposition: form-data; name="{name}"; filename="{path}"'
        body += f"--{BOUNDARY}\r\n{head}\r\nContent-Type: application/{kind}\r\n\r\n".encode()
        body += data + b"\r\n"
    headers = {"Content-Type": f"multipart/form-data; boundary={BOUNDARY}"}
    return Reply(200, body + f"--{BOUNDARY}--\r\n".encode(), headers)


FILE_ROUTES: list[Route] = [
    ("POST", "/files/upload-v2", upload),
    ("POST", "/files/bulk-upload", bulk_upload),
    ("POST", "/files/bulk-download", bulk_download),
]
