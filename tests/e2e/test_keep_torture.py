"""Fail an allocation of each `kept` command, or cancel it at a wait. See torture.py."""

import json
import re
import shutil
from dataclasses import replace

import pytest
from keep_support import FAILING, NOTES_PATCH, Keeper
from torture import INTERRUPTED, KINDS, PROGRAM, choose

POINTS = 4  # of each command, unless SANDLOOP_TORTURE=all


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("verb", ["run", "list", "diff", "history", "enter", "stop"])
def test_an_entry_is_whole_or_absent(sandloop, verb, kind):
    keeper = Keeper(sandloop)
    tortured = Keeper(replace(sandloop, binary=PROGRAM))
    report, pristine = sandloop.folder / "report", sandloop.folder / "pristine"
    kept = keeper.keep()
    shutil.copytree(keeper.registry, pristine)
    operands = {"list": [], "enter": [kept, "--", "rm", "setup.txt"]}.get(verb, [kept])

    def run(point):
        shutil.rmtree(keeper.registry)
        if verb != "run":
            shutil.copytree(pristine, keeper.registry)
        words = keeper.run_args(FAILING) if verb == "run" else ["kept", verb, *operands]
        done = tortured(
            *words, env={"TORTURE_REPORT": report, f"TORTURE_{kind}": point}, status=None
        )
        assert done.returncode >= 0, point
        assert not re.search("Sanitizer|runtime error", done.stderr), (point, done.stderr)
        if done.returncode != 0:
            assert done.returncode == INTERRUPTED or "memory" in done.stderr, (point, done.stderr)
        left = json.loads(report.read_text().splitlines()[-1])
        assert (left["descriptors"], left["children"]) == (0, 0), point
        keeper.registry.mkdir(exist_ok=True)
        for entry in keeper.ids() if verb in ("run", "enter", "stop") else []:
            assert verb != "stop" or done.returncode != 0
            files = keeper.shell(entry, "ls").stdout.split()
            assert verb == "run" or files[0] == "notes.txt", point
            assert verb != "enter" or done.returncode != 0 or files == ["notes.txt"], point
        if verb == "diff" and done.returncode == 0:
            assert done.stdout == NOTES_PATCH, point
        return left[kind]

    for point in choose(run(0), POINTS):
        run(point)
