"""`sandloop list`, `gc` and the images of `bench`, against a mock engine."""

import hashlib
import json
import os
import re
import socket
import socketserver
import threading
import time
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import urlsplit

import pytest

HOST = socket.gethostname()
INFO = {"NCPU": 2, "ServerVersion": "mock", "OSType": "linux", "Architecture": os.uname().machine}


def owner(*, alive=True, host=HOST, uid=os.geteuid()):  # noqa: B008
    """The label of this process or, if not `alive`, of an earlier one with its pid."""
    machine_id = Path("/etc/machine-id")
    digest = 2166136261
    for byte in machine_id.read_bytes().strip() if machine_id.exists() else b"":
        digest = (digest ^ byte) * 16777619 % 2**32
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    namespace = os.stat("/proc/self/ns/pid").st_ino
    started = int(Path("/proc/self/stat").read_text().rpartition(")")[2].split()[19])
    return f"1/{host}+{digest:08x}/{uid}/{boot}/{namespace}/{os.getpid()}/{started - (not alive)}"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def answer(self, status, value=None):
        body = b"" if value is None else json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Api-Version", "1.44")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):  # noqa: N802
        path = urlsplit(self.path).path.removeprefix("/v1.44")
        rows = list(self.server.containers.values())
        replies = {"/_ping": "OK", "/info": INFO, "/containers/json": rows}
        if path in self.server.refused or path not in replies:
            self.answer(500, {"message": "out of order"})
        else:
            self.answer(200, replies[path])

    def do_DELETE(self):  # noqa: N802
        container = urlsplit(self.path).path.rpartition("/")[2]
        if container in self.server.refused:
            self.answer(500, {"message": "device busy"})
        else:
            del self.server.containers[container]
            self.answer(204)


class Engine(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, path):
        super().__init__(str(path), Handler)
        self.containers = {}
        self.refused = set()  # paths and ids

    def add(self, attempt, label, *, name=None, image="busybox"):
        container = hashlib.sha256(attempt.encode()).hexdigest()
        labels = {"token": container[:32], "owner": label, "attempt": attempt, "image": image}
        self.containers[container] = {
            "Id": container,
            "Names": [name or f"/sandloop-{labels['token']}"],
            "State": "running",
            "Created": int(time.time()) - 7200,
            "Labels": {f"sandloop.{key}": value for key, value in labels.items()},
        }
        return container


@pytest.fixture
def engine(sandloop, monkeypatch):
    with Engine(sandloop.folder / "engine.sock") as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        monkeypatch.setenv("DOCKER_HOST", f"unix://{server.server_address}")
        monkeypatch.setenv("SANDLOOP_CACHE", str(sandloop.folder / "cache"))
        monkeypatch.setenv("SANDLOOP_RETRY_DELAY", "1ms")
        yield server
        server.shutdown()


@pytest.fixture
def spared(engine):
    """Containers that `gc` must leave."""
    return {
        engine.add("live", owner()),
        engine.add("elsewhere", owner(alive=False, host="far-away")),
        engine.add("other-user", owner(alive=False, uid=os.geteuid() + 1)),
        engine.add("twin", re.sub(r"/[-\w]{36}/", "/another-boot/", owner())),
        engine.add("unreadable", "2/from/a/later/release"),
        engine.add("inherited-labels", owner(alive=False), name="/database"),
    }


def sandboxes(done):
    return json.loads(done.stdout)["sandboxes"]


@pytest.mark.usefixtures("spared")
def test_list_tells_whose_each_sandbox_is(sandloop, engine):
    dead = engine.add("orphan", owner(alive=False))
    rows = {row["attempt"]: row for row in sandboxes(sandloop("list", "--json"))}
    assert {attempt: tuple(row["owner"].values()) for attempt, row in rows.items()} == {
        "live": (HOST, os.getpid(), "alive"),
        "elsewhere": ("far-away", os.getpid(), "stranger"),
        "other-user": (HOST, os.getpid(), "stranger"),
        "twin": (HOST, os.getpid(), "stranger"),
        "unreadable": (None, None, "stranger"),
        "orphan": (HOST, os.getpid(), "dead"),
    }
    assert rows["orphan"]["id"] == dead
    assert 7200_000 <= rows["orphan"]["age_ms"] < 7800_000

    heading, *_, last = sandloop("list", "--provider", "docker").stdout.splitlines()
    row = dict(zip(heading.split(), last.split(), strict=True))
    assert (row["PROVIDER"], row["ID"], row["STATE"]) == ("docker", dead[:12], "running")
    assert (row["IMAGE"], row["ATTEMPT"], row["AGE"][:2]) == ("busybox", "orphan", "2h")
    assert heading.index("OWNER") == last.rindex("dead")


def test_labels_stay_text(sandloop, engine):
    engine.add("a\x1b[2J\n::error::b", owner(host="h\x1b]0;x\x07"), image="\u202e" + "i" * 9000)
    _, row = sandloop("list").stdout.splitlines()
    assert row.isascii()
    assert row.isprintable()
    assert r"a\x1b[2J\n::error::b" in row
    assert len(row) < 200


def test_one_engine_under_two_names_is_listed_once(sandloop, engine):
    engine.add("live", owner())
    both = {"CONTAINER_HOST": os.environ["DOCKER_HOST"]}
    assert len(sandboxes(sandloop("list", "--json", env=both))) == 1


@pytest.mark.parametrize("command", ["list", "gc"])
def test_an_absent_provider_fails_only_if_it_is_named(sandloop, engine, command):
    dead = engine.add("orphan", owner(alive=False))
    done = sandloop(command, "--provider", "podman,docker", status=1)
    assert "error E5001: open provider podman" in done.stderr
    assert dead[:12] in done.stdout

    done = sandloop(command, "--json")
    errors = {row["name"]: row["error"] for row in json.loads(done.stdout)["providers"]}
    assert (errors["docker"], errors["podman"]["code"]) == (None, "E5001")
    assert "skipped: open provider podman" in done.stderr


@pytest.mark.parametrize("command", ["list", "gc"])
@pytest.mark.parametrize(
    ("flags", "env", "asked"),
    [
        ([], {}, False),
        (["--provider=kubernetes"], {}, True),
        ([], {"SANDLOOP_PROVIDER": "kubernetes"}, True),
        ([], {"SANDLOOP_KUBERNETES_NAMESPACE": "sandboxes"}, True),
        ([], {"SANDLOOP_KUBERNETES_CONTEXT": "work"}, True),
    ],
)
def test_a_kube_context_is_used_only_if_it_is_meant(sandloop, command, flags, env, asked):
    """The context's login leaves a mark and fails, so no server is ever reached."""
    mark = sandloop.folder / "logged-in"
    login = {"apiVersion": "client.authentication.k8s.io/v1", "command": "sh"}
    closed_port = os.environ["E2B_API_URL"].replace("http:", "https:")
    config = {
        "current-context": "work",
        "contexts": [{"name": "work", "context": {"cluster": "work", "user": "me"}}],
        "clusters": [{"name": "work", "cluster": {"server": closed_port}}],
        "users": [{"name": "me", "user": {"exec": login | {"args": ["-c", f">{mark}; false"]}}}],
    }
    env = {"KUBECONFIG": sandloop.write("kubeconfig", json.dumps(config)), **env}
    done = sandloop(command, *flags, env=env, status=None)
    assert mark.exists() == asked, done.stderr
    assert ("asked only with --provider kubernetes" in done.stderr) != asked


@pytest.mark.parametrize("command", ["list", "gc"])
def test_an_engine_that_answers_badly_is_always_an_error(sandloop, engine, command):
    engine.refused.add("/containers/json")
    done = sandloop(command, status=1)
    assert done.stdout == ""
    assert "out of order" in done.stderr


@pytest.mark.usefixtures("engine")
def test_an_empty_list_differs_from_no_answer(sandloop):
    assert sandloop("list").stdout == "No sandboxes.\n"
    assert sandloop("gc").stdout == "Nothing to remove.\n"
    done = sandloop("list", "--provider", "local")
    assert done.stdout == "No provider answered.\n"
    assert "local keeps no list" in done.stderr


def test_gc_removes_the_dead_and_nothing_else(sandloop, engine, spared):
    dead = {engine.add(f"orphan-{number}", owner(alive=False)) for number in range(20)}
    rows = sandboxes(sandloop("gc", "--dry-run", "--json"))
    assert {row["id"]: row["outcome"] for row in rows} == dict.fromkeys(dead, "would_remove")
    assert set(engine.containers) == spared | dead

    rows = sandboxes(sandloop("gc", "--json"))
    assert {row["id"]: row["outcome"] for row in rows} == dict.fromkeys(dead, "removed")
    assert set(engine.containers) == spared


def test_gc_names_survivors(sandloop, engine):
    stuck, loose = (engine.add(name, owner(alive=False)) for name in ("stuck", "loose"))
    engine.refused.add(stuck)
    done = sandloop("gc", status=1)
    rows = [line.split() for line in done.stdout.splitlines()[1:]]
    assert {row[1]: row[-1] for row in rows} == {stuck[:12]: "survived", loose[:12]: "removed"}
    assert stuck in done.stderr
    assert "device busy" in done.stderr
    assert set(engine.containers) == {stuck}


@pytest.mark.usefixtures("engine")
def test_bench_gives_the_image_only_to_a_provider_that_takes_one(sandloop):
    done = sandloop("bench", "--provider", "host,docker", "--image", "busybox", status=1)
    assert 'key=bench done=1 total=1 message="host, warm-up"' in done.stderr
    assert "docker, warm-up: create a sandbox" in done.stderr
    assert "busybox" in done.stderr
