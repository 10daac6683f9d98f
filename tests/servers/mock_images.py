#!/usr/bin/env python3
"""The image calls of a container engine, on a Unix socket. It serves until stdin ends.

POST /mock/plan takes a Python dict of Reply's fields, for the next pull or build that has none.
POST /mock/have takes a name, /mock/prune removes every image, and /mock/release ends a hold.
GET /mock/log?WORD tells what was asked, once WORD is in it.
"""

from __future__ import annotations

import ast
import base64
import contextlib
import hashlib
import io
import json
import socketserver
import sys
import tarfile
import threading
import time
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlsplit

import mock_server


@dataclass
class Reply:
    status: int = 200
    message: str = ""  # with a status that is not 200
    rows: list[dict[str, object]] = field(default_factory=list)
    pause: float = 0  # before each row
    then: str = "keep"  # the image; or "hold" first, "lose" it, "cut", "stall" or "repeat"
    early: bool = False  # refuse a build without reading its context


class Handler(mock_server.Handler):
    server: Engine  # type: ignore[assignment]

    def dispatch(self) -> None:
        url = urlsplit(self.path)
        version, _, path = url.path[1:].partition("/")
        query = dict(parse_qsl(url.query))
        if version == "mock":
            self.control(path, unquote(url.query), b"".join(self.pieces()).decode())
        elif version == "_ping":
            self.send_response(200)
            self.send_header("Api-Version", self.server.newest)
            self.send_header("Content-Length", "0")
            self.end_headers()
        elif version == "version":
            self.answer_json({"MinAPIVersion": self.server.oldest})
        elif path == "info":
            self.answer_json({"IndexServerAddress": "https://index.hub.test/v1/"})
        elif path == "images/create":
            name = query["fromImage"] + ("@" if ":" in query["tag"] else ":") + query["tag"]
            reply = self.server.next_reply()  # before the note, on which a test starts another pull
            self.server.note(f"pull {name} {self.login('X-Registry-Auth')}")
            self.perform(reply, name)
        elif path == "build":
            self.build(query["t"], query["dockerfile"])
        else:
            self.inspect(version, unquote(path).removeprefix("images/").removesuffix("/json"))

    do_GET = do_POST = dispatch  # noqa: N815

    def control(self, order: str, word: str, body: str) -> None:
        if order == "plan":
            self.server.replies.append(Reply(**ast.literal_eval(body)))
        elif order == "have":
            self.server.images.add(body)
        elif order == "prune":
            self.server.images.clear()
        elif order == "release":
            self.server.released.set()
        with self.server.changed:
            self.server.changed.wait_for(lambda: word in self.server.log, timeout=30)
        self.answer(self.server.log.encode(errors="surrogateescape"))

    def answer_json(self, value: object, status: int = 200) -> None:
        self.answer(json.dumps(value).encode(), status)

    def login(self, header: str) -> str:
        text = self.headers[header]
        if text is None:
            return "anonymous"
        assert not set(text) & set("+/")
        return base64.b64decode(text, altchars=b"-_", validate=True).decode()

    def inspect(self, version: str, name: str) -> None:
        self.server.note(f"inspect {name} {version}")
        if {name, f"{name}:latest"} & self.server.images:
            config = {"User": "app"} if "user" in name else None
            self.answer_json({"Id": f"sha256:id-of-{name}", "Config": config})
        else:
            self.answer_json({"message": f"No such image: {name}"}, 404)

    def build(self, tag: str, dockerfile: str) -> None:
        reply = self.server.next_reply()
        self.server.note(f"build {dockerfile} {self.login('X-Registry-Config')}")
        if reply.early:
            self.close_connection = True
            self.perform(reply, tag)
            return
        if reply.then == "hold":
            self.server.released.wait()
        try:
            context = b"".join(self.pieces())
        except ValueError:
            self.server.note("the context was cut")
            raise
        with tarfile.open(fileobj=io.BytesIO(context)) as archive:
            self.server.note("context " + " ".join(archive.getnames()))
            for entry in archive:
                data = archive.extractfile(entry) if entry.isfile() else None
                content = hashlib.sha256(data.read()).hexdigest()[:8] if data else entry.linkname
                self.server.note(f"entry {entry.name} {entry.mode:o} {entry.uid} {content}")
        self.perform(reply, tag)

    def perform(self, reply: Reply, name: str) -> None:
        if reply.status != 200:
            self.answer_json({"message": reply.message}, reply.status)
            return
        self.start_chunks()
        while True:
            for row in reply.rows:
                time.sleep(reply.pause)
                line = json.dumps(row).encode() + b"\r\n"
                self.chunk(line[:5])
                self.chunk(line[5:])
            if reply.then != "repeat":
                break
        if reply.then == "stall":
            self.rfile.read()
            self.server.note("the client left")
        if reply.then in ("cut", "stall"):
            self.close_connection = True
            return
        if reply.then == "hold":
            self.server.released.wait()
        if reply.then != "lose" and not any({"error", "errorDetail"} & set(r) for r in reply.rows):
            self.server.images.add(name)
        self.chunk(b"")


class Engine(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True

    def __init__(self, path: str, oldest: str, newest: str) -> None:
        super().__init__(path, Handler)
        self.oldest, self.newest = oldest, newest
        self.images: set[str] = set()
        self.replies: list[Reply] = []
        self.log = ""
        self.changed = threading.Condition()
        self.released = threading.Event()

    def note(self, line: str) -> None:
        with self.changed:
            self.log += line + "\n"
            self.changed.notify_all()

    def next_reply(self) -> Reply:
        return self.replies.pop(0) if self.replies else Reply()

    def finish_request(self, request: object, client_address: object) -> None:
        with contextlib.suppress(OSError, ValueError):
            Handler(request, client_address, self)


if __name__ == "__main__":
    threading.Thread(target=Engine(*sys.argv[1:]).serve_forever, daemon=True).start()
    print(f"unix://{sys.argv[1]}", flush=True)
    sys.stdin.read()
