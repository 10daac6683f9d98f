"""etcd, kube-apiserver, kube-scheduler and the quota controller, as processes on loopback."""

from __future__ import annotations

import contextlib
import http.client
import json
import secrets
import socket
import ssl
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from certificates import make_certificates

HANG_SECONDS = 120
UNTHROTTLED = ("--kube-api-qps=5000", "--kube-api-burst=5000")


def kubeconfig(cluster: dict[str, Any], user: dict[str, Any], namespace: str = "default") -> str:
    context = {"cluster": "test", "user": "test", "namespace": namespace}
    parts = {"cluster": cluster, "user": user, "context": context}
    lists = {f"{kind}s": [{"name": "test", kind: part}] for kind, part in parts.items()}
    return json.dumps({"apiVersion": "v1", "kind": "Config", "current-context": "test", **lists})


class ControlPlane:
    """`programs` is the folder that has them. All else goes in `folder`, with the certificates."""

    def __init__(self, programs: Path, folder: Path) -> None:
        self.programs = programs
        self.folder = folder
        self.token = secrets.token_hex(16)
        self.bugs: list[str] = []  # the stand-in's own, which end any wait
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self._stack = contextlib.ExitStack()

    def __enter__(self) -> ControlPlane:
        make_certificates(self.folder)
        self.tls = ssl.create_default_context(cafile=self.folder / "ca.pem")
        with contextlib.ExitStack() as self._stack:
            self.port = self._reserve_port()
            self.url = f"https://127.0.0.1:{self.port}"
            cluster = {"server": self.url, "certificate-authority": "ca.pem"}
            (self.folder / "admin").write_text(kubeconfig(cluster, {"token": self.token}))
            self._start_storage()
            self._start_api_server()
            self._start_client("kube-scheduler")
            self._stack = self._stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def _reserve_port(self) -> int:
        """It stays bound, so that nothing but a server that shares it can take it."""
        holder = self._stack.enter_context(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        holder.bind(("127.0.0.1", 0))
        return int(holder.getsockname()[1])

    def _start(self, name: str, *flags: str) -> None:
        words = ["setpriv", "--pdeathsig", "KILL", str(self.programs / name), *flags]
        with (self.folder / f"{name}.log").open("wb") as log:
            environment = {"PATH": "/usr/bin:/bin", "GOGC": "400"}
            process = subprocess.Popen(words, cwd=self.folder, env=environment, stderr=log)
        self._processes[name] = self._stack.enter_context(process)
        self._stack.callback(process.kill)

    def _start_storage(self) -> None:
        """etcd wants a port even in the name of a Unix socket."""
        client, peer = "unix://etcd:1", "unix://etcd:2"
        self._start(
            "etcd",
            *("--data-dir=etcd", "--unsafe-no-fsync", "--logger=zap", "--log-level=error"),
            *(f"--listen-client-urls={client}", f"--advertise-client-urls={client}"),
            *(f"--listen-peer-urls={peer}", f"--initial-advertise-peer-urls={peer}"),
            f"--initial-cluster=default={peer}",
        )
        self.wait_for((self.folder / "etcd:1").exists)
        # With a write from before the API server's time, version 1 is too old for any watch.
        flags = (f"--endpoints={client}", "--dial-timeout=2m", "--command-timeout=2m")
        words = [str(self.programs / "etcdctl"), *flags, "put", "first", "write"]
        subprocess.run(words, cwd=self.folder, env={}, check=True, capture_output=True)

    def _start_api_server(self) -> None:
        (self.folder / "tokens.csv").write_text(f"{self.token},admin,admin,system:masters\n")
        self._start(
            "kube-apiserver",
            f"--etcd-servers=unix://{self.folder}/etcd:1",
            *("--bind-address=127.0.0.1", f"--secure-port={self.port}", "--permit-port-sharing"),
            *("--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"),
            "--service-cluster-ip-range=10.0.0.0/24",
            *("--tls-cert-file=server.pem", "--tls-private-key-file=server.key"),
            *("--client-ca-file=ca.pem", "--token-auth-file=tokens.csv"),
            *("--authorization-mode=RBAC", "--service-account-issuer=https://issuer.test"),
            "--service-account-key-file=stranger.pem",
            "--service-account-signing-key-file=stranger.key",
            *("--kubelet-client-certificate=client.pem", "--kubelet-client-key=client.key"),
            "--kubelet-preferred-address-types=InternalIP",
            "--enable-priority-and-fairness=false",  # its waits would depend on the machine's load
            "--disable-admission-plugins=TaintNodesByCondition",  # no controller would lift it
            # Or kubectl's exec would reach the node as SPDY. sandloop's is never translated.
            "--feature-gates=TranslateStreamCloseWebsocketRequests=false",
        )
        self.wait_for(self._is_ready)

    def _start_client(self, name: str, *flags: str) -> None:
        if name not in self._processes:
            common = ("--kubeconfig=admin", "--secure-port=0", "--leader-elect=false")
            self._start(name, *common, *UNTHROTTLED, *flags)

    def start_quota_controller(self) -> None:
        self._start_client("kube-controller-manager", "--controllers=resourcequota-controller")

    def _is_ready(self) -> bool:
        with contextlib.suppress(OSError):
            return self._exchange("GET", "/readyz", None)[0] == 200
        return False

    def wait_for(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + HANG_SECONDS
        while not condition():
            for name, process in self._processes.items():
                log = self.folder / f"{name}.log"
                assert process.poll() is None, f"{name} has ended: {log.read_text()[-2000:]}"
            assert not self.bugs, self.bugs[0]
            assert time.monotonic() < deadline, "the condition never held"
            time.sleep(0.05)

    def _exchange(self, method: str, path: str, body: Any) -> tuple[int, bytes]:
        connection = http.client.HTTPSConnection(
            "127.0.0.1", self.port, context=self.tls, timeout=HANG_SECONDS
        )
        with contextlib.closing(connection):
            headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
            connection.request(method, path, body and json.dumps(body), headers)
            reply = connection.getresponse()
            return reply.status, reply.read()

    def call(self, method: str, path: str, body: Any = None) -> Any:
        """As the administrator. It must succeed."""
        status, text = self._exchange(method, path, body)
        assert status < 300, text
        return json.loads(text)

    def kubectl(self, *words: object, **options: Any) -> subprocess.CompletedProcess[bytes]:
        """As the administrator."""
        ours = (f"--kubeconfig={self.folder}/admin", f"--cache-dir={self.folder}/cache")
        return subprocess.run(
            [self.programs / "kubectl", *ours, *map(str, words)],
            **{"env": {}, "capture_output": True, "check": True, "timeout": HANG_SECONDS} | options,
        )
