"""The cluster for pytest. A test file says: pytest_plugins = ["kube_standin.fixture"]"""

import itertools
import json
import os
import re
import resource
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from certificates import server_context
from fault_proxy import FaultProxy, Record

from .control_plane import ControlPlane, kubeconfig
from .node import Node

REPO = Path(__file__).resolve().parents[3]
PROGRAMS = REPO / "build/kubernetes/bin"
EXAMPLES = REPO / "examples/kubernetes"
NAMESPACES = (f"test-{number}" for number in itertools.count())


class Cluster:
    """A new namespace, set up as the example has it, behind a FaultProxy.

    sandloop comes as the example's service account, so it has only the rights that are documented.
    """

    def __init__(self, node: Node, proxy: FaultProxy, manifests: list[dict[str, Any]]) -> None:
        self.node = node
        self.plane = node.plane
        self.rules = proxy.rules
        self.records = proxy.records
        self.url = proxy.url.replace("tcp:", "https:")
        self.namespace = next(NAMESPACES)
        self.path = f"/api/v1/namespaces/{self.namespace}"

        labels = {"pod-security.kubernetes.io/enforce": "baseline"}
        metadata = {"name": self.namespace, "labels": labels}
        self.plane.call("POST", "/api/v1/namespaces", {"metadata": metadata})
        self.add("v1", "ServiceAccount", "default")
        for manifest in manifests:
            fields = {key: value for key, value in manifest.items() if key != "metadata"}
            self.add(manifest["apiVersion"], manifest["kind"], manifest["metadata"]["name"], fields)
        self.token = self.new_token()
        self.await_rights("create")

    def collection(self, version: str, kind: str) -> str:
        plural = re.sub("ys$", "ies", kind.lower() + "s")
        return f"/api{'s' * ('/' in version)}/{version}/namespaces/{self.namespace}/{plural}"

    def add(self, version: str, kind: str, name: str, fields: Any = None) -> Any:
        body = {"metadata": {"name": name}, **(fields or {})}
        return self.plane.call("POST", self.collection(version, kind), body)

    def new_token(self) -> str:
        request = {"spec": {"expirationSeconds": 3600}}
        reply = self.plane.call("POST", f"{self.path}/serviceaccounts/sandloop/token", request)
        return str(reply["status"]["token"])

    def await_rights(self, verb: str, allowed: bool = True, user: str = "") -> None:
        """The server goes by a cache of the roles."""
        user = user or f"system:serviceaccount:{self.namespace}:sandloop"
        wish = {"namespace": self.namespace, "verb": verb, "resource": "pods"}
        review = {"spec": {"user": user, "resourceAttributes": wish}}
        path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        self.plane.wait_for(
            lambda: self.plane.call("POST", path, review)["status"]["allowed"] == allowed
        )

    def kubeconfig(self, user: Any = None, **cluster: Any) -> str:
        usual = {"server": self.url, "certificate-authority": str(self.plane.folder / "ca.pem")}
        return kubeconfig(usual | cluster, user or {"token": self.token}, self.namespace)

    def bypass_proxy(self) -> None:
        """For a test that needs neither rules nor records, and many pods or bytes."""
        Path(os.environ["KUBECONFIG"]).write_text(self.kubeconfig(server=self.plane.url))

    def pods(self) -> list[dict[str, Any]]:
        """Those that the API server has, and has not been asked to delete."""
        found = self.plane.call("GET", f"{self.path}/pods")["items"]
        return [pod for pod in found if "deletionTimestamp" not in pod["metadata"]]

    def calls(self, method: str, path: str) -> list[Record]:
        """The requests with that method whose target has the pattern `path`."""
        return [r for r in list(self.records) if r.method == method and re.search(path, r.target)]

    def limit_pods(self, count: int) -> None:
        self.plane.start_quota_controller()
        self.add("v1", "ResourceQuota", "quota", {"spec": {"hard": {"pods": str(count)}}})
        path = f"{self.path}/resourcequotas/quota"
        self.plane.wait_for(lambda: self.plane.call("GET", path)["status"].get("used"))

    def clear(self) -> None:
        self.plane.call("DELETE", f"{self.path}/pods")
        self.plane.wait_for(lambda: not self.node.pods)
        self.node.enforces_policies = True
        self.node.mounts.clear()
        self.node.bridge.stale_watches = 0


@pytest.fixture(scope="session")
def kube_node() -> Iterator[Node]:
    if not (PROGRAMS / "kube-apiserver").exists():
        pytest.skip(f"{PROGRAMS} has no Kubernetes; scripts/test installs it")
    if os.getuid() != 0 or not shutil.which("bwrap"):
        pytest.skip("the stand-in for a node needs root and bubblewrap")
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with (
        tempfile.TemporaryDirectory(prefix="kube-") as folder,
        ControlPlane(PROGRAMS, Path(folder)) as plane,
        Node(plane) as node,
    ):
        yield node


@pytest.fixture(scope="session")
def kube_manifests(kube_node: Node) -> list[dict[str, Any]]:
    words = ("create", "--dry-run=client", "--validate=false", "-o", "jsonpath={@}{'\\n'}", "-f")
    lines = kube_node.plane.kubectl(*words, EXAMPLES / "namespace.yaml").stdout.splitlines()
    return [json.loads(line) for line in lines]


@pytest.fixture
def cluster(
    kube_node: Node,
    kube_manifests: list[dict[str, Any]],
    tmp_path: Path,
    monkeypatch: pytest.MonkeyPatch,
) -> Iterator[Cluster]:
    """KUBECONFIG names it, for the programs that the test starts."""
    folder = kube_node.plane.folder
    tls = server_context(folder / "server.pem", folder / "server.key")
    with FaultProxy(kube_node.bridge.path, listen=0, tls=tls) as proxy:
        made = Cluster(kube_node, proxy, kube_manifests)
        for name in list(os.environ):
            if name.lower().endswith("_proxy"):
                monkeypatch.delenv(name)
        (tmp_path / "kubeconfig").write_text(made.kubeconfig())
        monkeypatch.setenv("KUBECONFIG", str(tmp_path / "kubeconfig"))
        yield made
    made.clear()
    assert not kube_node.plane.bugs
