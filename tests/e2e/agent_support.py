"""What the tests of agents share: a repository, and scripted agents to set on it.

They import it as well as name it as a plugin, so: PYTEST_DONT_REWRITE
"""

import json
import os
import shlex
import shutil
import subprocess
import tarfile
from dataclasses import dataclass, field

import engines
import pytest

USER = "Ursula User <ursula@example.com>"
AUTHOR = "Ada Agent <ada@example.com>"
BINARY = b"\x00\xff\r\n\x01"

# Every scripted agent starts with this.
PRELUDE = rf"""
set -e
commit() {{ git add -A; git commit -q --author '{AUTHOR}' -m "$@"; }}
binary() {{ printf '\000\377\r\n\001' >"$1"; }}
hang() {{ echo waiting; exec sleep 600; }}
"""

# It commits one file, and leaves a change, a new binary file and a removal uncommitted.
BUSY = """
echo fixed >a.txt; commit 'Fix a' -m 'With a body.'
echo more >>b.txt; binary 'new data.bin'; rm c.txt
"""


@dataclass
class Repo:
    """A repository of the user's, and the way to run `sandloop agent` on it."""

    sandloop: object
    flags: list = field(default_factory=list)
    env: dict = field(default_factory=dict)

    def __post_init__(self):
        self.path = self.sandloop.folder / "repo"
        self.env |= {"HOME": str(self.sandloop.folder), "GIT_CONFIG_NOSYSTEM": "1"}
        for name in "abc":
            self.write(f"{name}.txt", f"{name}\n")
        self.git("init", "-q", "-b", "main")
        self.git("config", "user.name", "Ursula User")
        self.git("config", "user.email", "ursula@example.com")
        self.base = self.commit("Start")

    def git(self, *args, text=True, **options):
        uid = self.sandloop.uid
        who = {} if uid == os.getuid() else {"user": uid, "group": uid, "extra_groups": []}
        env = {"PATH": os.environ["PATH"], **self.env}
        options = {"cwd": self.path, "env": env, "text": text, **who, **options}
        output = subprocess.check_output(["git", *args], **options)
        return output.rstrip("\n") if text else output

    def write(self, name, contents):
        return self.sandloop.write(f"repo/{name}", contents)

    def read(self, name):
        return (self.path / name).read_text()

    def commit(self, message):
        self.git("add", "-A")
        self.git("commit", "-q", "-m", message)
        return self.git("rev-parse", "HEAD")

    def argv(self, script, *flags):
        program = ["--", "sh", "-c", PRELUDE + script] if script is not None else []
        prompt = [] if any(str(f).startswith("--prompt") for f in flags) else ["--prompt", "Go"]
        return ["agent", "--repo", self.path, *self.flags, *prompt, *flags, *program]

    def agent(self, script, *flags, env=None, **options):
        """Run to the end. `.json` is the result, and `.error` the error or None."""
        done = self.sandloop(
            *self.argv(script, "--json", *flags), env=self.env | (env or {}), **options
        )
        return finished(done)

    def start(self, script, *flags):
        return self.sandloop.start(*self.argv(script, "--json", *flags), env=self.env, text=True)

    def hold(self, script, *flags):
        """Start an agent, and return once it has printed "waiting"."""
        process = self.start(script, *flags)
        assert any("waiting" in line for line in process.stderr), process.communicate()
        return process

    def branches(self):
        """All but main."""
        names = self.git("for-each-ref", "--format=%(refname:short)", "refs/heads").split()
        return [name for name in names if name != "main"]

    def sessions(self):
        return list((self.path / ".git/sandloop").glob("*"))

    def assert_untouched(self):
        assert self.git("rev-parse", "HEAD") == self.base
        assert self.git("status", "--porcelain") == ""

    def assert_has_busy_work(self, branch):
        assert self.git("log", "-1", "--format=%an <%ae>|%cn <%ce>|%B", f"{branch}^") == (
            f"{AUTHOR}|{USER}|Fix a\n\nWith a body."
        )
        names = self.git("ls-tree", "--name-only", branch).splitlines()
        assert names == ["a.txt", "b.txt", "new data.bin"]
        assert self.git("show", f"{branch}:b.txt") == "b\nmore"
        assert self.git("show", f"{branch}:new data.bin", text=False) == BINARY


def finished(done):
    done.json = json.loads(done.stdout) if done.stdout else None
    last = done.stderr.splitlines()[-1] if done.stderr else ""
    done.error = json.loads(last)["error"] if last.startswith('{"error"') else None
    return done


def finish(process, status):
    out, err = process.communicate()
    assert status in (None, process.returncode), err
    return finished(subprocess.CompletedProcess(process.args, process.returncode, out, err))


def prints(*events):
    """A piece of script that prints these as JSON lines."""
    lines = [json.dumps(event, separators=(",", ":")) for event in events]
    return f"printf '%s\\n' {shlex.join(lines)}\n"


def add_git(tar):
    program = "/usr/bin/git" if os.path.exists("/usr/bin/git") else shutil.which("git")
    tar.add(os.path.realpath(program), "usr/bin/git")
    engines.add_entry(tar, "usr/share/git-core/templates/hooks", type=tarfile.DIRTYPE, mode=0o755)
    engines.add_libraries(tar, program)


def image_with_git(engine):
    return engine.import_image("git", engines.add_busybox, add_git)


@pytest.fixture
def repo(sandloop):
    return Repo(sandloop)


@pytest.fixture
def place(request, sandloop):
    """A repository whose agents run on the provider that the parameter names."""
    name = request.param
    if name == "isolated":
        return Repo(sandloop, ["--isolated"])
    if name in ("docker", "podman"):
        on = request.getfixturevalue(name)
        env = {key: str(value) for key, value in on.env.items()}
        return Repo(sandloop, on.flags(image=image_with_git(on.engine)), env)
    if name == "e2b":
        request.getfixturevalue("standin")
    return Repo(sandloop, ["--provider", name])


def on(*places):
    return pytest.mark.parametrize("place", places, indirect=True)
