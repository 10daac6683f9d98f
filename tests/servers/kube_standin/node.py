"""What a kubelet does: runs the pods that are bound to it, reports on them, and serves `exec`."""

from __future__ import annotations

import asyncio
import base64
import contextlib
import json
import platform
import signal
import traceback
from collections.abc import Coroutine
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import aiohttp
from aiohttp import web
from background import Background
from certificates import server_context

from .bridge import Bridge
from .container import Container
from .control_plane import ControlPlane
from .streams import serve_exec

NAME = "standin"
ROOM = {"cpu": "10000", "memory": "100Ti", "pods": "5000"}
LABELS = {
    "kubernetes.io/os": "linux",
    "kubernetes.io/arch": {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()],
    "pool": "tests",
}
#: What containerd says of the images that cannot be pulled. Any other name can.
PULL_FAILURES = {
    "missing": 'failed to resolve reference "docker.io/library/missing:latest": not found',
    "far.test/image": "failed to do request: dial tcp: i/o timeout",
}
PASSWD = "root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/nonexistent:/bin/false\n"


@dataclass
class Pod:
    object: dict[str, Any]
    container: Container
    deleted: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def path(self) -> str:
        return "/api/v1/namespaces/{namespace}/pods/{name}".format(**self.object["metadata"])


class Node(Background):
    """`pods` has those that it holds now, by namespace and name.

    A pod has only its own loopback, as if a policy cut it off. With `enforces_policies` false it
    has the host's network, where its API server's address is that of the control plane.
    """

    def __init__(self, plane: ControlPlane) -> None:
        self.plane = plane
        self.bridge = Bridge(plane)
        self.pods: dict[tuple[str, str], Pod] = {}
        self.enforces_policies = True
        self.mounts: dict[str, Path] = {}  # what every container gets besides its volumes
        self._volumes: dict[tuple[str, str], asyncio.Task[Path]] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    async def _call(self, method: str, path: str, body: Any = None) -> Any:
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        data = body and json.dumps(body)
        async with self._api.request(
            method, path, data=data, headers={"Content-Type": kind}
        ) as got:
            assert got.status < 300 or got.status == 404, await got.text()
            return await got.json()

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._forget)

    def _forget(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (problem := task.exception()):
            self.plane.bugs.append("".join(traceback.format_exception(problem)))

    async def _report(self, pod: Pod, phase: str, state: dict[str, Any], **more: str) -> None:
        spec = pod.container.spec
        container = {"name": spec["name"], "image": spec["image"], "state": state}
        status = {"phase": phase, "containerStatuses": [container], **more}
        await self._call("PATCH", f"{pod.path}/status", {"status": status})

    async def _unpack(self, namespace: str, source: dict[str, Any]) -> Path:
        found = await self._call(
            "GET", f"/api/v1/namespaces/{namespace}/configmaps/{source['name']}"
        )
        folder = self.plane.folder / "volumes" / namespace / source["name"]
        folder.mkdir(parents=True)
        folder.chmod(0o755)
        for name, text in found["binaryData"].items():
            (folder / name).write_bytes(base64.b64decode(text))
            (folder / name).chmod(source["defaultMode"])
        return folder

    async def _mounts(self, pod: Pod) -> dict[str, Path]:
        namespace = pod.object["metadata"]["namespace"]
        volumes = {volume["name"]: volume for volume in pod.object["spec"].get("volumes", [])}
        mounts = {"/etc/passwd": self.plane.folder / "passwd", **self.mounts}
        for mount in pod.container.spec.get("volumeMounts", []):
            source = volumes[mount["name"]]["configMap"]
            if (key := (namespace, source["name"])) not in self._volumes:
                self._volumes[key] = asyncio.create_task(self._unpack(namespace, source))
            mounts[mount["mountPath"]] = await self._volumes[key]
        return mounts

    async def _run_container(self, pod: Pod) -> None:
        spec, container = pod.object["spec"], pod.container
        await container.start(await self._mounts(pod), self.enforces_policies)
        ending = asyncio.create_task(container.wait())
        deletion = asyncio.create_task(pod.deleted.wait())
        await self._report(pod, "Running", {"running": {}})
        done, _ = await asyncio.wait(
            [ending, deletion],
            timeout=spec.get("activeDeadlineSeconds"),
            return_when=asyncio.FIRST_COMPLETED,
        )
        deletion.cancel()
        container.signal(signal.SIGTERM)
        await asyncio.wait([ending], timeout=spec["terminationGracePeriodSeconds"])
        container.signal(signal.SIGKILL)
        exit_code = await ending
        if not pod.deleted.is_set():
            reason = (
                "OOMKilled" if container.out_of_memory else "Error" if exit_code else "Completed"
            )
            state = {"terminated": {"exitCode": exit_code, "reason": reason}}
            more = {} if done else {"reason": "DeadlineExceeded"}
            await self._report(pod, "Failed" if exit_code or more else "Succeeded", state, **more)

    async def _run(self, key: tuple[str, str], pod: Pod) -> None:
        if message := PULL_FAILURES.get(pod.container.spec["image"]):
            state = {"waiting": {"reason": "ErrImagePull", "message": message}}
            await self._report(pod, "Pending", state)
        else:
            await self._run_container(pod)
        await pod.deleted.wait()
        await self._call("DELETE", pod.path, {"gracePeriodSeconds": 0})
        del self.pods[key]

    def _take(self, kind: str, found: dict[str, Any]) -> None:
        key = (found["metadata"]["namespace"], found["metadata"]["name"])
        if kind == "ADDED":
            service = {"HOST": "127.0.0.1", "PORT": str(self.plane.port)}
            environment = {f"KUBERNETES_SERVICE_{name}": text for name, text in service.items()}
            self.pods[key] = Pod(found, Container(found["spec"]["containers"][0], environment))
            self._spawn(self._run(key, self.pods[key]))
        if key in self.pods and (kind == "DELETED" or "deletionTimestamp" in found["metadata"]):
            self.pods[key].deleted.set()

    async def _watch(self, version: str) -> None:
        """The server drops a watcher that falls behind."""
        while True:
            query = {"watch": "1", "fieldSelector": f"spec.nodeName={NAME}"}
            query |= {"resourceVersion": version, "allowWatchBookmarks": "1"}
            async with self._api.get("/api/v1/pods", params=query) as stream:
                async for line in stream.content:
                    event = json.loads(line)
                    assert event["type"] != "ERROR", event
                    version = event["object"]["metadata"]["resourceVersion"]
                    if event["type"] != "BOOKMARK":
                        self._take(event["type"], event["object"])

    async def _exec(self, request: web.Request) -> web.StreamResponse:
        pod = self.pods.get((request.match_info["namespace"], request.match_info["pod"]))
        if pod:
            await pod.container.await_program()
        if not pod or not pod.container.is_running:
            raise web.HTTPInternalServerError(text="container not found")
        return await serve_exec(request, pod.container)

    async def _listen(self) -> int:
        folder = self.plane.folder
        application = web.Application()
        application.router.add_get("/exec/{namespace}/{pod}/{container}", self._exec)
        runner = web.AppRunner(application, access_log=None)
        await runner.setup()
        self._stack.push_async_callback(runner.cleanup)
        tls = server_context(folder / "server.pem", folder / "server.key", folder / "ca.pem")
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls, backlog=4096).start()
        return int(runner.addresses[0][1])

    async def __aenter__(self) -> Node:
        (self.plane.folder / "passwd").write_text(PASSWD)
        (self.plane.folder / "passwd").chmod(0o644)
        self._stack = contextlib.AsyncExitStack()
        self._api = aiohttp.ClientSession(
            self.plane.url,
            connector=aiohttp.TCPConnector(ssl=self.plane.tls, limit=16),
            headers={"Authorization": f"Bearer {self.plane.token}"},
            timeout=aiohttp.ClientTimeout(),
        )
        await self._stack.enter_async_context(self._api)
        await self._stack.enter_async_context(self.bridge)
        status = {
            "capacity": ROOM,
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": await self._listen()}},
        }
        node = {"metadata": {"name": NAME, "labels": LABELS}, "status": status}
        registered = await self._call("POST", "/api/v1/nodes", node)
        self._spawn(self._watch(registered["metadata"]["resourceVersion"]))
        return self

    async def __aexit__(self, *_: object) -> None:
        for pod in self.pods.values():
            pod.container.signal(signal.SIGKILL)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._stack.aclose()
