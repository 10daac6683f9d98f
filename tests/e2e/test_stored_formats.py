"""What the first release stored still opens, and what a later one stores is refused clearly.

The samples in tests/data must never be changed. docs/compatibility.md lists the other formats.
"""

import json
import subprocess

import pytest
from conftest import REPO
from jobs import run_job


def unpack(sample, folder):
    subprocess.check_call(["tar", "-x", "--no-same-owner", "-f", REPO / sample, "-C", folder])


@pytest.fixture
def plugin_record(sandloop, monkeypatch):
    unpack("tests/data/plugin-format-1.tar.gz", sandloop.folder)
    monkeypatch.setenv("SANDLOOP_STATE", str(sandloop.folder))
    return sandloop.folder / "providers/tempdir/installed.json"


@pytest.mark.usefixtures("plugin_record")
def test_a_plugin_of_format_1_and_protocol_1_runs(sandloop):
    assert sandloop("exec", "--provider=tempdir", "echo", "hello").stdout == "hello\n"


def test_a_later_plugin_record_is_refused(sandloop, plugin_record):
    plugin_record.write_text('{"format": 2}')
    complaint = sandloop("exec", "--provider=tempdir", "true", status=125).stderr
    assert "has format 2, and this sandloop reads 1" in complaint


@pytest.fixture
def agent_state(sandloop):
    """Of an agent that had made one commit and one more file when its sandloop was killed."""
    unpack("tests/data/agent-format-1.tar.gz", sandloop.folder)
    (state,) = sandloop.folder.glob("repo/.git/sandloop/*/state")
    return state


def test_an_agents_work_of_format_1_is_recovered(sandloop, agent_state):
    sandloop("agent", "--recover", "--repo=repo")
    branch = f"sandloop/{agent_state.parent.name}"
    show = ["git", "-C", sandloop.folder / "repo", "show", f"{branch}^:a.txt", f"{branch}:b.txt"]
    assert subprocess.check_output(show) == b"fixed\nnew\n"
    assert not agent_state.parent.exists()


def test_a_later_agents_work_is_left_alone(sandloop, agent_state):
    agent_state.write_text("2" + agent_state.read_text()[1:])
    assert "later version" in sandloop("agent", "--recover", "--repo=repo").stderr
    assert (agent_state.parent / "tree/b.txt").read_text() == "new\n"


def test_a_job_may_name_its_format(sandloop):
    assert run_job(sandloop, {"format": 1, "run": "true"}).only["verdict"] == "passed"


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"new_key": 1, "format": 2}, "format 2 is for a later version of sandloop"),
        ({"format": "json"}, "format must be a whole number"),
        ({"format": 0}, "format must be a whole number"),
    ],
)
@pytest.mark.parametrize("command", ["run", "template show"])
def test_a_later_job_or_template_is_refused(sandloop, command, keys, complaint):
    sandloop.write("file.yaml", json.dumps(keys))
    assert complaint in sandloop(*command.split(), "file.yaml", status=2).stderr


def test_a_variant_has_the_jobs_format(sandloop):
    job = {"run": "true", "matrix": {"new": {"format": 2}}}
    assert "cannot change format" in run_job(sandloop, job, status=2).process.stderr


def test_a_later_config_file_is_refused(sandloop):
    env = {"SANDLOOP_CONFIG": sandloop.write("config.yaml", "format: 2\nnew_key: 1\n")}
    assert "reads only format 1" in sandloop("exec", "true", env=env, status=125).stderr


@pytest.mark.parametrize("journal", ["", '{"new": "line"}\n'])
def test_a_later_run_folder_is_left_alone(sandloop, journal):
    """Also with an empty journal, since a later format may keep its results elsewhere."""
    manifest = sandloop.write("out/run.json", '{"format": 2}')
    sandloop.write("out/results.jsonl", journal)
    assert "later version" in run_job(sandloop, {"run": "true"}, status=2).process.stderr
    assert manifest.read_text() == '{"format": 2}'
