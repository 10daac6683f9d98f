"""Fail an allocation of the commands besides `run`, or cancel them at a wait. See torture.py."""

import json
import re
import shutil
from dataclasses import replace

import pytest
from keep_support import FAILING, NOTES_PATCH, Keeper
from local_support import settings
from test_network import CLIENT, NO_HOST_PROXY, serving
from torture import INTERRUPTED, KINDS, PROGRAM, choose

POINTS = 4  # of each command, unless SANDLOOP_TORTURE=all


def strike(sandloop, kind, point, *words, env, **options):
    """Return the run, which must have left nothing behind, and how many points it passed."""
    report = sandloop.folder / "report"
    env = {**env, "TORTURE_REPORT": report, f"TORTURE_{kind}": point}
    done = replace(sandloop, binary=PROGRAM)(*words, env=env, status=None, **options)
    assert done.returncode >= 0, point
    assert not re.search("Sanitizer|runtime error", done.stderr), (point, done.stderr)
    left = json.loads(report.read_text().splitlines()[-1])
    assert (left["descriptors"], left["children"]) == (0, 0), point
    if done.returncode != 0:
        assert point, done.stdout + done.stderr
        told = "memory" in done.stdout + done.stderr
        assert told if kind == "ALLOCATION" else done.returncode == INTERRUPTED, (point, done)
    return done, left[kind]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("verb", ["run", "list", "diff", "history", "enter", "stop"])
def test_an_entry_is_whole_or_absent(sandloop, verb, kind):
    keeper = Keeper(sandloop)
    pristine = sandloop.folder / "pristine"
    kept = keeper.keep()
    shutil.copytree(keeper.registry, pristine)
    operands = {"list": [], "enter": [kept, "--", "rm", "setup.txt"]}.get(verb, [kept])

    def run(point):
        shutil.rmtree(keeper.registry)
        if verb != "run":
            shutil.copytree(pristine, keeper.registry)
        words = keeper.run_args(FAILING) if verb == "run" else ["kept", verb, *operands]
        done, passed = strike(sandloop, kind, point, *words, env=keeper.env)
        keeper.registry.mkdir(exist_ok=True)
        for entry in keeper.ids() if verb in ("run", "enter", "stop") else []:
            assert verb != "stop" or done.returncode != 0
            files = keeper.shell(entry, "ls").stdout.split()
            assert verb == "run" or files[0] == "notes.txt", point
            assert verb != "enter" or done.returncode != 0 or files == ["notes.txt"], point
        if verb == "diff" and done.returncode == 0:
            assert done.stdout == NOTES_PATCH, point
        return passed

    for point in choose(run(0), POINTS):
        run(point)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "check",
    ["library.checkpoint", "library.sources", "library.hooks", "code.context", "terminal.streams"],
)
def test_a_check_of_the_library_passes_or_says_why_not(sandloop, check, kind):
    def run(point):
        return strike(sandloop, kind, point, "provider", "check", "local", "--only", check, env={})

    for point in choose(run(0)[1], POINTS):
        run(point)


@pytest.mark.parametrize("kind", KINDS)
def test_the_proxy_lets_nothing_else_through(sandloop, kind):
    with serving() as listed, serving() as other:
        program = rf"""
for request in ["GET http://localhost:{listed.server_port}/ HTTP/1.1\r\n\r\n",
                "CONNECT localhost:{listed.server_port} HTTP/1.1\r\n\r\nGET / HTTP/1.0\r\n\r\n",
                "GET http://{other.address}/ HTTP/1.1\r\n\r\n"]:
    try:
        print(status(request))
    except (OSError, IndexError):
        print("dropped")
"""
        allowed = settings(network={"allow": [f"localhost:{listed.server_port}"]})
        words = ["exec", *allowed, "python3", "-c", CLIENT + program]

        def run(point):
            return strike(sandloop, kind, point, *words, env=NO_HOST_PROXY)

        whole, passed = run(0)
        assert whole.stdout.split() == ["200", "200", "403"]
        for point in choose(passed, 2 * POINTS):
            run(point)
        assert other.heard == []
