"""Fixtures for tests on real container engines."""

import fcntl
import json
import os
import shutil
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass

import engines
import pytest
from conftest import wait_until
from fault_proxy import Fault, FaultProxy, Rule


@dataclass
class OnEngine:
    """The command, pointed at one engine."""

    sandloop: object
    engine: engines.Engine
    env: dict

    def __call__(self, *args, env=None, **options):
        return self.sandloop(*args, env={**self.env, **(env or {})}, **options)

    def start(self, *args, env=None, **options):
        return self.sandloop.start(*args, env={**self.env, **(env or {})}, **options)

    def flags(self, *keys, image=None):
        """`keys` are under `sandbox`. An `image` of False names none."""
        named = [] if image is False else ["--image", image or self.engine.busybox()]
        return ["--provider", self.engine.provider, *named, *[f"--set=sandbox.{k}" for k in keys]]

    def shell(self, script, *keys, image=None, flags=(), **options):
        return self("exec", *self.flags(*keys, image=image), *flags, "sh", "-c", script, **options)

    def hold(self, *keys, script="", image=None, **options):
        """Start a command that waits on its stdin, and return it once it has printed "up"."""
        argv = ["exec", *self.flags(*keys, image=image), "sh", "-c", f"{script}\necho up; cat"]
        process = self.start(*argv, stdin=-1, **options)
        assert process.stdout.readline() == b"up\n", process.communicate()
        return process

    def inspect(self):
        (container,) = self.engine.containers()
        return self.engine.call("GET", f"/containers/{container['Id']}/json")

    def job(self, count, run="echo ok", **keys):
        job = {"name": "job", "tasks": [{"id": n} for n in range(count)], "run": run}
        job |= {"retries": 0, **keys}  # so that one fault is one error
        return self.sandloop.write("job.yaml", json.dumps(job))

    def results(self):
        lines = (self.sandloop.folder / "runs/job/results.jsonl").read_text().splitlines()
        return [json.loads(line) for line in lines]

    def proxy(self, *rules, listen=None, **options):
        """A fault proxy that the command then goes through."""
        listen = self.sandloop.folder / "proxy.sock" if listen is None else listen
        self.env |= dict.fromkeys(self.engine.env, f"unix://{listen}")
        return FaultProxy(self.engine.path, listen=listen, rules=rules, **options)

    def await_none_left(self):
        wait_until(lambda: not self.engine.containers())


def spare_the_last_look(proxy):
    """A run ends with one look for strays, two retry delays after a create that got no answer.

    That look gets no fault, and waits for the creates, which a busy engine takes longer over.
    """

    def have_landed():
        creates = [r for r in proxy.records if "/containers/create" in r.target]
        return all(r.status for r in creates if r.forwarded or r.fault is Fault.FORWARD_LATE)

    proxy.rules.insert(0, Rule(Fault.DELAY, "GET", r"sandloop\.batch", until=have_landed))


def on(sandloop, engine):
    env = {"SANDLOOP_CACHE": sandloop.folder / "cache", "DOCKER_CONFIG": sandloop.folder / "config"}
    yield OnEngine(sandloop, engine, {**engine.env, **env, "SANDLOOP_RETRY_DELAY": "50ms"})
    left = engine.containers()
    engine.remove_containers()
    assert not left, "containers were left"


@pytest.fixture(scope="session")
def docker_engine():
    if not engines.Engine("docker", engines.DOCKER_SOCKET).answers():
        pytest.skip(f"no Docker engine answers at {engines.DOCKER_SOCKET}")
    with engines.docker_engine() as engine:
        yield engine


@pytest.fixture(scope="session")
def podman_engine():
    if os.getuid() != 0 or not shutil.which("podman"):
        pytest.skip("the tests' Podman service needs podman and root")
    with engines.podman_service() as engine:
        yield engine


@contextmanager
def turn_on_engine(alone):
    """Tests run side by side. The gate keeps newcomers from starving one that must be alone."""
    stem = f"{tempfile.gettempdir()}/sandloop-test-{os.getuid()}"
    with open(f"{stem}.engine", "w") as engine:
        with open(f"{stem}.gate", "w") as gate:
            fcntl.flock(gate, fcntl.LOCK_EX)
            fcntl.flock(engine, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
        yield


@pytest.fixture
def docker(request, sandloop, docker_engine):
    with turn_on_engine(alone=request.node.get_closest_marker("whole_engine")):
        yield from on(sandloop, docker_engine)


@pytest.fixture
def podman(sandloop, podman_engine):
    yield from on(sandloop, podman_engine)


@pytest.fixture(params=["guest", "engine"])
def mode(request):
    """The key that chooses each way of running commands."""
    return f"exec={request.param}"
