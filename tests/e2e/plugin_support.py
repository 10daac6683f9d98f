"""Plugins to test with: the example, and tests/servers/moody_plugin.py.

Tests import it as well as name it as a plugin, so: PYTEST_DONT_REWRITE
"""

import json
import os
import sys

import pytest
from conftest import REPO

TEMPDIR = REPO / "examples/providers/tempdir"
MANIFEST = "sandloop-provider.yaml"


class Moody:
    def __init__(self, sandloop):
        self.sandloop = sandloop
        self.home = sandloop.folder / "moody-home"
        self.source = sandloop.folder / "moody"
        (self.home / "alive").mkdir(parents=True)
        sandloop.write("moody/moody.py", (REPO / "tests/servers/moody_plugin.py").read_text())
        self.describe()
        self.script()

    def describe(self, **fields):
        command = [sys.executable, "-S", "moody.py", str(self.home)]
        manifest = {"protocol": 1, "name": "moody", "command": command, **fields}
        self.sandloop.write(f"moody/{MANIFEST}", json.dumps(manifest, indent=1))

    def install(self, *flags, **fields):
        self.describe(**fields)
        self.sandloop("provider", "install", "--trust", self.source, *flags)

    def script(self, **statements):
        (self.home / "script.json").write_text(json.dumps(statements))

    def alive(self):
        return list((self.home / "alive").iterdir())

    def requests(self, method):
        path = self.home / "requests.jsonl"
        rows = map(json.loads, path.read_text().splitlines() if path.exists() else [])
        return [row["params"] for row in rows if row["method"] == method]

    def shell(self, script, *flags, **options):
        return self.sandloop("exec", "--provider=moody", *flags, "sh", "-c", script, **options)

    def error(self, script="true", **options):
        done = self.shell(script, "--json", status=125, **options)
        return json.loads(done.stderr.splitlines()[-1])["error"]


@pytest.fixture
def store(sandloop, monkeypatch):
    """The folder of this test's installed plugins."""
    monkeypatch.setenv("SANDLOOP_STATE", str(sandloop.folder / "state"))
    monkeypatch.setenv("SANDLOOP_RETRY_DELAY", "10ms")
    return sandloop.folder / "state/providers"


@pytest.fixture
def moody(sandloop, store, monkeypatch):
    monkeypatch.setenv("MOODY", str(sandloop.folder / "moody-home"))
    return Moody(sandloop)


@pytest.fixture
def tempdir(sandloop, store, monkeypatch):
    """The example, installed. It gives the folder that its sandboxes are made in."""
    parent = sandloop.folder / "sandboxes"
    parent.mkdir()
    monkeypatch.setenv("SANDLOOP_TEMPDIR_PARENT", str(parent))
    monkeypatch.setenv("PATH", f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}")
    sandloop("provider", "install", "--trust", TEMPDIR)
    return parent
