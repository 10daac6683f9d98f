"""Passes a request on to a port in a sandbox. A reply is read whole, unless it is an upgrade."""

from __future__ import annotations

import socket

from fault_proxy import BROKEN
from standin.messages import HttpError, Reply, Request
from wire import Channel, Relay, read_head

from .sandboxes import Sandbox

FRAMING = ("content-length", "transfer-encoding")


async def exchange(server: Channel, request: Request) -> Reply:
    lines = [" ".join(request.head.words), f"Content-Length: {len(request.body)}"]
    lines += [
        f"{key}: {value}" for key, value in request.head.headers if key.lower() not in FRAMING
    ]
    await server.write("\r\n".join([*lines, "", ""]).encode("latin-1") + request.body)
    head = await read_head(server)
    status, body = int(head.words[1]), bytearray()
    if status == 101:
        return Reply(101, headers=dict(head.headers), tunnel=server, close=server.close)
    if status not in (204, 304) and request.method != "HEAD":
        await Relay(server, None, body).run(head.framing("until-eof"))
    kept = {
        key: value for key, value in head.headers if key.lower() not in (*FRAMING, "connection")
    }
    return Reply(status, bytes(body), kept, close=server.close)


async def forward(box: Sandbox, request: Request, port: int) -> Reply:
    if box.traffic_token and request.header("e2b-traffic-access-token") != box.traffic_token:
        raise HttpError(403, "The traffic access token is missing or wrong", sandboxId=box.id)
    try:
        server = Channel(socket.socket(fileno=await box.machine.call("dial", port % 65536)))
        try:
            return await exchange(server, request)
        except BaseException:
            server.close()
            raise
    except BROKEN as problem:
        message = "The sandbox is running but port is not open"
        raise HttpError(502, message, sandboxId=box.id, port=port) from problem
