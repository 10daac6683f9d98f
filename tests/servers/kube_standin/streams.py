"""A kubelet's side of `exec`, over a WebSocket whose messages start with their channel."""

from __future__ import annotations

import asyncio
import contextlib
import json
import socket

from aiohttp import web
from standin.machine import finish

from .container import Container

STDIN, STDOUT, STDERR, STATUS, CLOSE = 0, 1, 2, 3, 255
PROTOCOLS = ("v5.channel.k8s.io", "v4.channel.k8s.io")


def status_of(exit_code: int) -> bytes:
    cause = {"reason": "ExitCode", "message": str(exit_code)}
    failure = {"status": "Failure", "reason": "NonZeroExitCode", "details": {"causes": [cause]}}
    return json.dumps(failure if exit_code else {"status": "Success"}).encode()


async def pass_input(client: web.WebSocketResponse, stdin: socket.socket) -> None:
    """A client that leaves closes stdin, and the process lives on."""
    with contextlib.suppress(OSError):
        async for message in client:
            if not isinstance(message.data, bytes) or message.data[0] == CLOSE:
                stdin.shutdown(socket.SHUT_WR)
            elif message.data[0] == STDIN:
                await asyncio.get_running_loop().sock_sendall(stdin, message.data[1:])
        stdin.shutdown(socket.SHUT_WR)


async def pass_output(client: web.WebSocketResponse, channel: int, source: socket.socket) -> None:
    with contextlib.suppress(ConnectionResetError):  # it left some of its stdin unread
        while data := await asyncio.get_running_loop().sock_recv(source, 32 << 10):
            with contextlib.suppress(OSError):
                await client.send_bytes(bytes([channel]) + data)


async def serve_exec(request: web.Request, container: Container) -> web.WebSocketResponse:
    client = web.WebSocketResponse(protocols=PROTOCOLS, compress=False)
    await client.prepare(request)
    await client.send_bytes(bytes([STDOUT]))
    (stdio, far_stdio), (stderr, far_stderr) = socket.socketpair(), socket.socketpair()
    with stdio, stderr:
        with far_stdio, far_stderr:
            command = request.query.getall("command")
            process = container.enter(command, stdin=far_stdio, stdout=far_stdio, stderr=far_stderr)
        stdio.setblocking(False)
        stderr.setblocking(False)
        feeding = asyncio.create_task(pass_input(client, stdio))
        exit_code, _, _ = await asyncio.gather(
            finish(process), pass_output(client, STDOUT, stdio), pass_output(client, STDERR, stderr)
        )
        with contextlib.suppress(OSError):
            await client.send_bytes(bytes([STATUS]) + status_of(exit_code))
        await client.close()
        feeding.cancel()
        await asyncio.wait([feeding])
    return client
