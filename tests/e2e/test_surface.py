"""What users' scripts and files can depend on, held against the lists in tests/data/surface.

A line that goes fails. A new one fails until it is listed, which UPDATE_SURFACE=1 does.
"""

import json
import os
import re

import pytest
from agent_support import Repo
from command_help import commands, flags
from conftest import REPO
from jobs import run_job

LISTS = REPO / "tests/data/surface"

#: A word that is near no real one, so that the error lists them all.
NONE = "zzzzzzzzzzzz"

JOB_PLACES = {
    "KEY": {NONE: 1},
    "sandbox.KEY": {"sandbox": {NONE: 1}},
    "sandbox.network.KEY": {"sandbox": {"network": {NONE: 1}}},
    "run.KEY": {"run": {NONE: 1}},
    "pass.KEY": {"pass": {NONE: 1}},
    "pass.compare=KEY": {"pass": {"stdout_equals": "x", "compare": NONE}},
    "grade.KEY": {"grade": {NONE: 1}},
    "agent.KEY": {"run": None, "agent": {NONE: 1}},
    "warm=KEY": {"warm": NONE},
    "{{field|KEY}}": {"stdin": f"{{{{id|{NONE}}}}}"},
}
TEMPLATE_PLACES = {
    "KEY": {NONE: 1},
    "e2b.KEY": {"e2b": {NONE: 1}},
    "run.KEY": {"run": [{"command": "true", NONE: 1}]},
}


def hold(name, lines):
    path = LISTS / f"{name}.txt"
    listed, present = set(path.read_text().splitlines()), set(lines)
    assert sorted(listed - present) == [], "these were released, and must stay"
    if os.environ.get("UPDATE_SURFACE"):
        path.write_text("".join(f"{line}\n" for line in sorted(present)))
    else:
        assert sorted(present - listed) == [], "to release these, run with UPDATE_SURFACE=1"


def test_commands_and_flags(sandloop):
    lines = commands(sandloop.binary)
    for command in commands(sandloop.binary):
        for alias, name, value in flags(sandloop.binary, command):
            lines += [f"{command} {flag}{' VALUE' * bool(value)}" for flag in (alias, name) if flag]
    hold("flags", lines)


def choices(sandloop, places, usual, *command):
    for place, keys in places.items():
        sandloop.write("file.yaml", json.dumps(usual | keys))
        error = json.loads(sandloop(*command, "file.yaml", "--json", status=None).stderr)["error"]
        for word in re.fullmatch(r"The \w+ are (.*)\.", error["suggestion"])[1].split(", "):
            yield place.replace("KEY", word)


def test_job_keys(sandloop):
    usual = {"tasks": [{"id": "t"}], "run": "true"}
    hold("job-keys", choices(sandloop, JOB_PLACES, usual, "run", "--dry-run"))


def test_template_keys(sandloop):
    hold("template-keys", choices(sandloop, TEMPLATE_PLACES, {"base": "x"}, "template", "show"))


def test_error_codes(sandloop):
    rows = json.loads(sandloop("explain", "--json").stdout)
    hold("errors", [f"{row['code']} {row['name']} exits {row['exit_status']}" for row in rows])


def test_settings_and_their_variables(sandloop):
    shown = json.loads(sandloop("config", "--json", status=None).stdout)
    sections = {"defaults": shown["defaults"], **shown["providers"]}
    rows = [(name, *setting) for name, section in sections.items() for setting in section.items()]
    hold("settings", [f"{name} {key} {row['variable'] or '-'}" for name, key, row in rows])


def fields(value, path=""):
    """The path of every member, but for those whose names come from a machine or a job."""
    if isinstance(value, list):
        for item in value:
            yield from fields(item, f"{path}[]")
    elif isinstance(value, dict) and not re.search(r"\.(facts|job|providers)$", path):
        for key, member in value.items():
            yield f"{path}.{key}"
            yield from fields(member, f"{path}.{key}")


@pytest.fixture
def documents(sandloop):
    """A JSON document from each command that prints one on `local`, and those of a run's folder."""
    env = {"SANDLOOP_STATE": sandloop.folder / "state"}
    job = {
        "tasks": [{"id": "t", "inputs": [1]}],
        "cases": "inputs",
        "run": "echo made >file",
        "grade": {"run": "false"},
        "collect": ["file"],
    }
    run = run_job(sandloop, job, "--keep=all", env=env)
    sandloop("run", "job.yaml", "--out=other", "--set=grade=null")
    kept = run.only["kept"]
    found = {"summary.json": run.summary, "run.json": run.manifest}
    for command, *words in [
        ("run", "job.yaml", "--dry-run"),
        ("report", "out"),
        ("compare", "out", "other"),
        ("exec", "true"),
        ("bench", "--count=1", "--mode=burst"),
        ("kept list",),
        ("kept diff", kept),
        ("kept history", kept),
        ("kept stop", kept),
        ("list",),
        ("gc",),
        ("config",),
        ("provider doctor",),
        ("provider check", "local", "--only=stdin"),
        ("provider install", "--trust", REPO / "examples/providers/tempdir"),
        ("provider list",),
        ("provider update", "tempdir"),
        ("provider remove", "tempdir"),
        ("template list",),
        ("template show", "bub"),
        ("explain",),
    ]:
        done = sandloop(*command.split(), "--json", *words, env=env, status=None)
        found[command] = json.loads(done.stdout)
    found["agent"] = Repo(sandloop).agent("echo b >a.txt; commit Change").json
    return found, run


def test_json(documents):
    versioned, run = documents
    for name, document in versioned.items():
        items = document if isinstance(document, list) else [document]
        assert {item.get("format") for item in items} == {1}, name
    plan = json.loads((run.folder / "plan.jsonl").read_text())
    every = versioned | {"results.jsonl": run.only, "plan.jsonl": plan}
    hold("json", [f"{name} {path}" for name, value in every.items() for path in fields(value)])
