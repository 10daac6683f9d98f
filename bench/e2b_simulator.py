"""E2B with simulated commands, for e2b_streams.py: e2b_simulator.py CERTIFICATES ATTEMPTS PROTOCOL

Each command prints a line, waits until ATTEMPTS of them are running, prints some more and exits.
For sandloop it also plays the guest. It prints its URL and, when stdin ends, its counts as JSON.
"""

import asyncio
import base64
import json
import re
import ssl
import struct
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import uvloop
from e2b_http import Reply, Request, Server

FIRST_LINE = b"started\n"
LAST_LINES = [b"x" * 79 + b"\n"] * 3 + [b"done\n"]


def message_numbers(*wanted: str) -> list[int]:
    header = (Path(__file__).parents[1] / "guest/protocol.h").read_text()
    names = re.findall(r"^    SL__(\w+)", header.partition("enum sl__message {")[2], re.MULTILINE)
    return [1 + names.index(name) for name in wanted]


# From guest/tape.h, guest/frame.h and guest/protocol.h.
RECORD = struct.Struct("<cIQQ")
SETUP, DESCRIBE, START, STDIN_END = message_numbers("SETUP", "DESCRIBE", "START", "STDIN_END")
READY, STDOUT, ENDED = message_numbers("READY", "STDOUT", "ENDED")
EXITED_WITH_0 = struct.pack("<BIQQ", 1, 0, 1000, 0)


def envelope(message: object, flags: int = 0) -> bytes:
    text = json.dumps(message).encode()
    return struct.pack(">BI", flags, len(text)) + text


def stdout_event(data: bytes) -> bytes:
    return envelope({"event": {"data": {"stdout": base64.b64encode(data).decode()}}})


class Command(Protocol):
    def print(self, data: bytes) -> None: ...
    def exit(self) -> None: ...


@dataclass
class Process:
    """A command that envd runs itself."""

    stream: Reply

    def print(self, data: bytes) -> None:
        self.stream.write(stdout_event(data))

    def exit(self) -> None:
        ending = envelope({"event": {"end": {"exited": True, "status": "exit status 0"}}})
        self.stream.end(ending + envelope({}, flags=2))


@dataclass
class Guest:
    """sandloop's guest, and its one command that is not the writing of a file."""

    stream: Reply
    on_start: Callable[[Command], None]
    sent: int = 0
    received: int = 0
    command: int = 0
    writes: set[int] = field(default_factory=set)

    def send(self, data: bytes) -> None:
        self.stream.write(
            stdout_event(RECORD.pack(b"m", len(data), self.sent, self.received) + data)
        )
        self.sent += len(data)

    def send_frame(self, kind: int, number: int, payload: bytes = b"") -> None:
        self.send(struct.pack("<II", kind | len(payload) << 8, number) + payload)

    def print(self, data: bytes) -> None:
        self.send_frame(STDOUT, self.command, data)

    def exit(self) -> None:
        self.send_frame(ENDED, self.command, EXITED_WITH_0)

    def receive(self, record: bytes) -> None:
        frames = record[RECORD.size + self.received - RECORD.unpack_from(record)[2] :]
        self.received += len(frames)
        while frames:
            head, number = struct.unpack_from("<II", frames)
            kind, size = head & 0xFF, 8 + (head >> 8)
            if kind == SETUP:
                self.send_frame(READY, 0)
            elif kind == DESCRIBE and frames[8:9] == b"P":
                self.writes.add(number)
            elif kind == STDIN_END and number in self.writes:
                self.send_frame(ENDED, number, EXITED_WITH_0)
            elif kind == START and number not in self.writes:
                self.command = number
                self.on_start(self)
            frames = frames[size:]


class Simulator:
    def __init__(self, attempts: int) -> None:
        self.attempts = attempts
        self.counts = {"created": 0, "killed": 0, "at_once": 0}
        self.streams: dict[str, Reply] = {}
        self.guests: dict[str, Guest] = {}
        self.running: list[Command] = []
        self.all_running = asyncio.Event()

    def run(self, command: Command) -> None:
        command.print(FIRST_LINE)
        self.running.append(command)
        if len(self.running) == self.attempts:
            self.counts["at_once"] = sum(stream.is_open() for stream in self.streams.values())
            self.all_running.set()

    async def finish_commands(self) -> None:
        await self.all_running.wait()
        for line in LAST_LINES:
            for command in self.running:
                command.print(line)
            await asyncio.sleep(0.1)
        for command in self.running:
            command.exit()

    async def ping(self) -> None:
        while True:
            await asyncio.sleep(50)
            for stream in self.streams.values():
                stream.write(envelope({"event": {"keepalive": {}}}))

    def create(self) -> dict[str, str]:
        self.counts["created"] += 1
        names = {"sandboxID": f"i{self.counts['created']:020}", "templateID": "base"}
        return names | {"clientID": "0", "envdVersion": "0.6.13", "envdAccessToken": "0" * 64}

    def start(self, box: str, body: dict[str, Any], stream: Reply) -> None:
        stream.begin(200, "application/connect+json")
        stream.write(envelope({"event": {"start": {"pid": 7}}}))
        self.streams[box] = stream
        if "attach" in body["process"]["args"]:
            self.guests[box] = Guest(stream, self.run)
            self.guests[box].send(b"")
        else:
            self.run(Process(stream))

    def handle(self, request: Request, reply: Reply) -> None:
        box, path = request.headers.get("e2b-sandbox-id", ""), request.path
        if path == "/sandboxes":
            reply.json(201, self.create())
        elif path == "/files":
            reply.json(200, [{"name": "main.py", "type": "file", "path": "/home/user/main.py"}])
        elif path.endswith("/Start"):
            self.start(box, json.loads(request.body[5:]), reply)
        elif path.endswith("/SendInput"):
            reply.json(200, {})
            self.guests[box].receive(base64.b64decode(json.loads(request.body)["input"]["stdin"]))
        elif path == "/v2/sandboxes":
            reply.json(200, [])
        else:  # a kill, or a renewal
            self.counts["killed"] += request.method == "DELETE"
            reply.json(204, None)


async def main(certificates: Path, attempts: int, protocol: str) -> None:
    loop, stopped = asyncio.get_running_loop(), asyncio.Event()
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificates / "server.pem", certificates / "server.key")
    tls.options &= ~ssl.OP_CIPHER_SERVER_PREFERENCE  # each client gets the cipher that it likes
    tls.set_alpn_protocols([protocol])
    simulator = Simulator(attempts)
    server = await loop.create_server(
        lambda: Server(simulator.handle, tls, protocol), "127.0.0.1", 0, backlog=4096
    )
    print(f"https://127.0.0.1:{server.sockets[0].getsockname()[1]}", flush=True)
    loop.add_reader(sys.stdin.fileno(), stopped.set)
    chores = [loop.create_task(each) for each in (simulator.finish_commands(), simulator.ping())]
    await stopped.wait()
    for chore in chores:
        chore.cancel()
    print(json.dumps(simulator.counts))


if __name__ == "__main__":
    uvloop.run(main(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3]))
