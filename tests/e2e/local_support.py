"""What the tests of the `local` provider share."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from conftest import Sandloop

# Only a warm interpreter has this module before its program imports it.
WARM = {"warm": True, "preload": ["colorsys"]}
INSIST_ON_WARM = "import sys; sys.modules['colorsys']\n"


class Warm(Sandloop):
    """For this user, the helpers below start every program as a fork of a warm interpreter."""


@pytest.fixture(params=["cold", "warm"])
def each_way(each_user, request):
    return Warm(**vars(each_user)) if request.param == "warm" else each_user


def through_warm_python(words):
    become = """import os, signal
for ignored in signal.SIGPIPE, signal.SIGXFSZ: signal.signal(ignored, signal.SIG_DFL)
os.execvp(sys.argv[1], sys.argv[1:])"""
    return ["python3", "-c", INSIST_ON_WARM + become, *words]


def run_once(user, words, sandbox, *, stdin=None, status=0, **options):
    """As `sandloop exec`, which has no warm interpreter: for a Warm user it takes a job."""
    if not isinstance(user, Warm):
        return user(
            "exec", *settings(**sandbox), "--", *words, stdin=stdin, status=status, **options
        )
    job = {
        "tasks": [{"id": "a", "words": words, "input": stdin or ""}],
        "run": words
        if words[0] == "python3"
        else through_warm_python([f"{{{{words.{index}}}}}" for index in range(len(words))]),
        "stdin": INSIST_ON_WARM * (words[0] == "python3") + "{{input}}",
        "sandbox": sandbox,
    }
    shutil.rmtree(user.folder / "once", ignore_errors=True)
    user("run", user.write("once.yaml", json.dumps(job | WARM)), "--out", "once", **options)
    result = json.loads((user.folder / "once/results.jsonl").read_text())
    assert result["exit_code"] == status, result
    return subprocess.CompletedProcess(words, status, result["stdout"], result["stderr"])


@contextlib.contextmanager
def launcher_stopped(process):
    """Meanwhile this sandloop cannot destroy a sandbox, so its clean-up takes minutes."""
    launcher = int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())
    os.kill(launcher, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(launcher, signal.SIGCONT)


def busybox_root(parent):
    """Make `parent`/root, a root file system that has only busybox."""
    busybox = shutil.which("busybox") or pytest.skip("busybox-static is not installed")
    folder = parent / "root/bin"
    folder.mkdir(parents=True)
    shutil.copy(busybox, folder / "busybox")
    for name in set(subprocess.check_output([busybox, "--list"], text=True).split()) - {"busybox"}:
        (folder / name).symlink_to("busybox")
    return folder.parent


def settings(**sandbox):
    """The flags that set these keys under `sandbox`."""
    pairs = (f"sandbox.{key}={json.dumps(value, default=str)}" for key, value in sandbox.items())
    return [word for pair in pairs for word in ("--set", pair)]


def shell(user, script, /, *, status=0, env=None, **sandbox):
    """Run a script in a new sandbox. It stops at its first failing command."""
    return run_once(user, ["sh", "-ec", script], sandbox, status=status, env=env)


def python(user, program, /, *, env=None, **sandbox):
    """The stdout of a program that must succeed."""
    return run_once(user, ["python3", "-"], sandbox, stdin=program, env=env).stdout


def write_job(user, scripts, **keys):
    """A job with an attempt for each of `scripts`, which maps ids to shell scripts."""
    job = {
        "tasks": [{"id": name, "script": script} for name, script in scripts.items()],
        "files": {"main.sh": "{{script}}"},
        "run": ["sh", "-e", "main.sh"],
        "timeout": "60s",
    } | keys
    if isinstance(user, Warm):
        job |= WARM | {"run": through_warm_python(job["run"])}
    return user.write("job.yaml", json.dumps(job, default=str))


def score(user, scripts, *flags, env=None, **keys):
    """Run that job, and return its result lines by id."""
    user("run", write_job(user, scripts, **keys), "--out", "out", *flags, env=env)
    lines = (user.folder / "out/results.jsonl").read_text().splitlines()
    return {result["task"]: result for result in map(json.loads, lines)}
