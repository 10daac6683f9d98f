"""What the tests of the `local` provider share."""

import json
import shutil
import subprocess

import pytest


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
    words = ("exec", *settings(**sandbox), "--", "sh", "-ec", script)
    return user(*words, status=status, env=env)


def python(user, program, /, *, env=None, **sandbox):
    """The stdout of a program that must succeed."""
    return user("exec", *settings(**sandbox), "--", "python3", "-", stdin=program, env=env).stdout


def write_job(user, scripts, **keys):
    """A job with an attempt for each of `scripts`, which maps ids to shell scripts."""
    job = {
        "tasks": [{"id": name, "script": script} for name, script in scripts.items()],
        "files": {"main.sh": "{{script}}"},
        "run": ["sh", "-e", "main.sh"],
        "timeout": "60s",
    }
    return user.write("job.yaml", json.dumps(job | keys, default=str))


def score(user, scripts, *flags, env=None, **keys):
    """Run that job, and return its result lines by id."""
    user("run", write_job(user, scripts, **keys), "--out", "out", *flags, env=env)
    lines = (user.folder / "out/results.jsonl").read_text().splitlines()
    return {result["task"]: result for result in map(json.loads, lines)}
