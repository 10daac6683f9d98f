"""The job keys `agent` and `unpack`."""

import bz2
import gzip
import io
import lzma
import signal
import tarfile
import zipfile

import pytest
from agent_support import BINARY, BUSY, PRELUDE, on, prints
from conftest import REPO, wait_until
from jobs import Run, run_job, write_job

pytest_plugins = ["agent_support"]

KEY = "made-up-key-0123456789"


def job(script, grade="true", repo="repo", **keys):
    agent = {"run": PRELUDE + script, "repo": repo, **keys.pop("agent", {})}
    return {"agent": agent, "grade": {"run": grade} if isinstance(grade, str) else grade, **keys}


def test_the_example_scores_each_agent(sandloop):
    process = sandloop("run", REPO / "examples/fix-bugs/job.yaml", "--out", "out")
    run = Run(process, sandloop.folder / "out")
    lines = {line["variant"]: line for line in run.results}

    assert {name: line["verdict"] for name, line in lines.items()} == {
        "right": "passed",
        "wrong": "failed",
        "cheat": "failed",
    }
    assert all(line["run"]["exit_code"] == 0 for line in lines.values())
    assert "FAILED (failures=1)" in lines["wrong"]["stderr"]
    assert "FAILED (failures=3)" in lines["cheat"]["stderr"]
    assert lines["right"]["agent"]["tokens"] == {"input": 900, "cached": 0, "output": 80}
    assert lines["wrong"]["agent"]["tokens"] == {"input": 700, "cached": 0, "output": 60}
    assert "deleted file" in (run.folder / lines["cheat"]["agent"]["diff"]).read_text()


@on("local", "podman", "docker", "e2b")
def test_the_grader_gets_the_diff_and_nothing_else(place):
    place.git("switch", "-qc", "solution")
    place.write("a.txt", "the answer\n")
    answer = place.commit("Answer")
    place.git("switch", "-q", "main")
    before = sorted(place.path.rglob("*"))
    script = f"""
        if git cat-file -e {answer} 2>/dev/null; then exit 1; fi
        test "$(cat)" = 'Fix t'; test -z "$(git status --porcelain)"
        {BUSY} echo forged >check; touch /tmp/left
    """
    check = (
        "grep -q fixed a.txt && test ! -e c.txt -a ! -e /tmp/left -a -e made -a -s 'new data.bin'"
    )
    grade = {"files": {"check": check}, "run": ["sh", "check"]}
    keys = {"setup": "echo made >made", "agent": {"prompt": "Fix {{id}}"}}

    run = run_job(place.sandloop, job(script, grade, **keys), *place.flags, env=place.env)

    assert (run.only["verdict"], run.only["run"]["exit_code"]) == ("passed", 0), run.only
    assert sorted(place.path.rglob("*")) == before
    place.assert_untouched()
    place.git("apply", run.folder / run.only["agent"]["diff"])
    assert (place.path / "new data.bin").read_bytes() == BINARY
    assert not (place.path / "made").exists()


def test_verdicts(repo):
    noisy = "head -c 20 /dev/urandom | od -x >noise"
    nested = "git init -q sub; echo 1 >sub/file"
    cached = "mkdir -p __pycache__; head -c 20 /dev/urandom >__pycache__/x.pyc"
    variants = {
        "misfit": {"setup": noisy, "agent.run": "echo x >noise"},
        "wiped": {"agent.run": "rm -rf .git"},
        "missing": {"agent.run": ["no-such-agent"]},
        "failing": {"agent.run": "exit 1"},
        "late": {"agent.run": "sleep 600", "agent.timeout": "50ms", "grade": None},
        "in the way": {"agent.run": "mkdir -p hidden/x", "agent.max_iterations": 2},
        "nested": {
            "setup": nested,
            "agent.run": "echo 2 >sub/file",
            "grade.run": "grep 2 sub/file",
        },
        "cached": {"setup": cached, "agent.run": cached},
    }
    variants["in the way"] |= {"agent.run": "touch tests", "grade.files": {"tests/t": ""}}
    run = run_job(repo.sandloop, job("", matrix=variants), status=None)

    assert {line["variant"]: (line["verdict"], line["reason"]) for line in run.results} == {
        "misfit": ("failed", "patch"),
        "wiped": ("failed", "patch"),
        "missing": ("error", "not_started"),
        "failing": ("passed", None),
        "late": ("timeout", "timed_out"),
        "in the way": ("failed", "obstructed"),
        "nested": ("passed", None),
        "cached": ("passed", None),
    }
    assert set(run.column("tries")) == {1}


def test_a_named_agents_key_is_its_own_and_is_stored_nowhere(repo, monkeypatch):
    for name in "CODEX_API_KEY", "OPENAI_BASE_URL":
        monkeypatch.delenv(name, raising=False)
    failure = prints({"type": "error", "message": "bad key"})
    script = f"""#!/bin/sh
        [ "$(cat)" = work ] || {{ {failure} exit 1; }}
        echo "$CODEX_API_KEY $HTTPS_PROXY" | tee leak
    """
    repo.write("bin/codex", script).chmod(0o755)
    repo.commit("Add a scripted agent")
    keys = {
        "tasks": [{"id": "refuse"}, {"id": "work"}],
        "env": {"PATH": "/workspace/bin:/usr/bin:/bin"},
        "agent": {"name": "codex", "prompt": "{{id}}", "repo": "repo"},
        "grade": {"run": 'cat leak; test -z "$OPENAI_API_KEY$HTTPS_PROXY"'},
    }
    run = run_job(repo.sandloop, keys, env={"OPENAI_API_KEY": KEY}, status=None)

    refused, worked = run.results
    assert (refused["verdict"], worked["verdict"]) == ("error", "passed")
    assert "bad key" in refused["message"]
    assert "+*** http://" in (run.folder / worked["agent"]["diff"]).read_text()
    assert not [p for p in run.folder.rglob("*") if p.is_file() and KEY.encode() in p.read_bytes()]


def test_the_diff_is_stored_after_each_iteration_and_after_an_interrupt(repo):
    gate = repo.sandloop.write("gate/.keep", "").parent
    script = "if [ -e one ]; then touch two /gate/reached; hang; fi; touch one"
    keys = {"sandbox": {"mounts": [f"{gate}:/gate:rw"]}, "agent": {"max_iterations": 2}}
    write_job(repo.sandloop, job(script, **keys))
    with repo.sandloop.start("run", "job.yaml", "--out", "out") as process:
        wait_until((gate / "reached").exists)
        (diff,) = repo.sandloop.folder.glob("out/files/*/agent.diff")
        first = diff.read_text()
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert "b/one" in first
    assert "b/two" in diff.read_text()


def test_a_run_resumes_until_the_repository_has_another_commit(repo):
    run_job(repo.sandloop, job("true"))
    repo.write("untracked", "")
    assert len(run_job(repo.sandloop, job("true")).results) == 1
    repo.commit("Next")
    run_job(repo.sandloop, job("true"), status=2)


@pytest.mark.parametrize(
    ("keys", "status", "words"),
    [
        ({"agent": {"run": "true"}, "run": "true"}, 2, "has no run"),
        ({"agent": {"prompt": "x"}}, 2, "either a name or a run command"),
        ({"agent": {"name": "hal", "prompt": "x"}}, 2, "no agent `hal`"),
        ({"agent": {"name": "bub"}}, 2, "no prompt"),
        ({"agent": {"name": "bub", "prompt": "x"}}, 3, "BUB_API_KEY"),
        ({"agent": {"run": "true", "prompt": "{{issue}}"}}, 2, "issue"),
        ({"agent": {"run": "true", "repo": "missing"}}, 2, "cannot use missing"),
        ({"run": "true", "unpack": {".": "job.yaml"}}, 2, "not an archive"),
    ],
)
def test_bad_keys_are_refused_before_anything_runs(sandloop, keys, status, words):
    run = run_job(sandloop, keys, status=status, env={"BUB_API_KEY": None})
    assert words in run.process.stderr
    assert "job.yaml:" in run.process.stderr


def make_tar(name="d/größe.sh"):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as tar:
        entry = tarfile.TarInfo("./")
        entry.type = tarfile.DIRTYPE
        entry.mode = 0o755
        tar.addfile(entry)
        entry = tarfile.TarInfo(name)
        entry.size, entry.mode = len(b"echo ok"), 0o755
        tar.addfile(entry, io.BytesIO(b"echo ok"))
    return data.getvalue()


def test_unpack_takes_any_compression(sandloop):
    archives = {"plain": make_tar()}
    for name, module in {"gz": gzip, "bz2": bz2, "xz": lzma}.items():
        archives[name] = module.compress(make_tar())
    one_raw_block = (len(make_tar()) << 3 | 1).to_bytes(3, "little") + make_tar()
    archives["zst"] = b"\x28\xb5\x2f\xfd\x00\x38" + one_raw_block
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        entry = zipfile.ZipInfo("d/größe.sh")
        entry.external_attr = 0o100755 << 16
        archive.writestr(entry, "echo ok")
    archives |= {"zip": data.getvalue(), "cut": archives["xz"][:-40], "out": make_tar("../x")}
    for name, contents in archives.items():
        sandloop.write(f"{name}.bin", contents)
    del archives["cut"]

    keys = {"unpack": {"in/here": "{{id}}.bin"}, "run": "in/here/d/größe.sh", "retries": 0}
    run = run_job(sandloop, {"tasks": [{"id": name} for name in archives], **keys}, status=None)
    outputs = {line["task"]: (line["verdict"], line["stdout"]) for line in run.results}
    assert outputs == dict.fromkeys(archives, ("passed", "ok\n")) | {"out": ("error", "")}

    cut = run_job(sandloop, {"tasks": [{"id": "cut"}], **keys}, "--set=name=cut", status=2)
    assert "cut.bin" in cut.process.stderr
