"""What each key of a job does."""

import bz2
import gzip
import json
import lzma

import pytest
from conftest import REPO
from jobs import Run, jsonl, run_job

ROWS = [{"id": 11, "text": "a\0b"}, {"id": "11", "text": "é {{id}} \U0001f642"}]
PLAIN = jsonl(ROWS).encode()
SAVED_FORMS = {
    "plain": PLAIN,
    "windows": b"\xef\xbb\xbf" + PLAIN.replace(b"\n", b"\r\n\r\n"),
    "no final newline": PLAIN.rstrip(),
    "array": json.dumps(ROWS, indent=2, ensure_ascii=False).encode(),
    "data frame": PLAIN.replace(b": 11,", b": 11.0,"),
    "gzip": gzip.compress(PLAIN),
    "bzip2": bz2.compress(PLAIN),
    "xz": lzma.compress(PLAIN),
}
ECHO = {"tasks": [{"id": 11}], "stdin": "{{text}}", "run": ["cat"]}


def test_the_demo(sandloop):
    limits = "--set=timeout=2m", "--set=cpu_time=1s"  # which no load can make run out early
    process = sandloop("run", REPO / "examples/demo/job.yaml", *limits)
    run = Run(process, sandloop.folder / "runs/demo")
    assert "".join(verdict[0] for verdict in run.column("verdict")) == "ppfp" + "ptfp" + "pfff"
    assert run.summary["pass_at_k"] == pytest.approx({"1": 1 / 2, "2": 7 / 9})


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_samples_as_people_save_them(sandloop, form):
    sandloop.write("samples", SAVED_FORMS[form])
    run = run_job(sandloop, ECHO, "--samples", "samples")
    assert run.column("stdout") == [row["text"] for row in ROWS]
    assert run.column("task") == [11, 11]


def test_samples_through_a_pipe(sandloop):
    padded = jsonl({**row, "padding": "x" * 200_000} for row in ROWS)
    run = run_job(sandloop, ECHO, "--samples", "/dev/stdin", stdin=padded)
    assert run.column("stdout") == [row["text"] for row in ROWS]


def test_samples_in_any_order_and_repeats(sandloop):
    job = {
        "tasks": [{"id": "a", "n": "task"}, {"id": "b"}, {"id": "unanswered"}],
        "samples": [{"id": "b", "n": 1}, {"id": "a"}, {"id": "b", "n": 2}],
        "repeat": 2,
        "run": ["printf", "{{n}}"],
    }
    run = run_job(sandloop, job)
    assert [(r["task"], r["sample"], r["repeat"], r["stdout"]) for r in run.results] == [
        (task, sample, repeat, text)
        for task, sample, text in [("a", 0, "task"), ("b", 0, "1"), ("b", 1, "2")]
        for repeat in (0, 1)
    ]
    assert (run.summary["tasks"], run.summary["missing"]) == (3, 1)


def test_a_folder_of_tasks_with_paths_from_the_job_file(each_user):
    each_user.write("job/tasks/one/task.yaml", "word: first\n")
    each_user.write("job/tasks/one/data/note", "1")
    each_user.write("job/tasks/two/task.yaml", "word: second\n")
    each_user.write("job/tasks/two/data/note", "2")
    each_user.write("job/tasks/README", "not a task")
    each_user.write("job/show", '#!/bin/sh\nprintf "$1 $(cat in/note)"').chmod(0o755)
    job = "tasks: tasks\ncopy: {in: '{{dir}}/data', show: show}\nrun: [./show, '{{id}} {{word}}']\n"
    process = each_user("run", each_user.write("job/nightly.yaml", job))
    run = Run(process, each_user.folder / "runs/nightly")
    assert run.column("stdout") == ["one first 1", "two second 2"]


def test_the_order_of_steps_and_the_forms_of_a_command(sandloop):
    sandloop.write("log", "copy\n")
    job = {
        "copy": {"log": "log"},
        "files": {"sub/step": "echo $1 $A $B >> /workspace/log"},
        "env": {"A": "{{id}}", "B": "job"},
        "stdin": "for run only\n",
        "setup": ["cat >> log; sh sub/step shell", ["sh", "sub/step", "argv"]],
        "build": [
            {
                "run": "sh step map; cat >> ../log",
                "cwd": "sub",
                "env": {"B": "own"},
                "stdin": "in\n",
            }
        ],
        "run": "cat log -",
    }
    assert run_job(sandloop, job).only["stdout"].splitlines() == [
        "copy",
        "shell t job",
        "argv t job",
        "map t own",
        "in",
        "for run only",
    ]


def test_the_nonce_is_one_for_an_attempt_and_new_for_the_next(sandloop):
    job = {
        "repeat": 20,
        "files": {"nonce": "{{attempt.nonce}}"},
        "run": "cat nonce",
        "pass": {"stdout_equals": "{{attempt.nonce}}"},
    }
    run = run_job(sandloop, job)
    assert run.summary["passed"] == len(set(run.column("stdout"))) == 20


def test_a_task_chooses_its_limits_and_a_sample_cannot(sandloop):
    job = {
        "tasks": [{"id": "a", "limit": "200ms", "at": "/a"}, {"id": "b", "limit": 100, "at": "/b"}],
        "samples": [{"id": "a", "limit": 100}, {"id": "b", "at": "/c"}],
        "timeout": "{{limit}}",
        "sandbox": {"workdir": "{{at}}"},
        "run": 'pwd; [ "$PWD" = /b ] || sleep 90',
    }
    run = run_job(sandloop, job)
    assert run.column("verdict") == ["timeout", "passed"]
    assert run.results[1]["stdout"] == "/b\n"


def test_mounts(sandloop):
    sandloop.write("tools/note", "mounted")
    job = {"sandbox": {"mounts": ["tools:/tools"]}, "run": "cat /tools/note; ! touch /tools/new"}
    result = run_job(sandloop, job).only
    assert (result["verdict"], result["stdout"]) == ("passed", "mounted")


def test_set_overrides_and_removes(sandloop):
    job = {"env": {"A": "a", "B": "b"}, "run": "false", "pass": {"exit": 9}}
    settings = [
        "env.A=null",
        "env.C=x: y # z",
        "env.D={{id}}",
        "files.a.txt=dotted",
        "pass=null",
        "k=[2, 1]",
        "repeat=5",
        "repeat=2",
        'run=echo "${A-unset},$B,$C,$D,$(cat a.txt)"',
    ]
    run = run_job(sandloop, job, *[word for each in settings for word in ("--set", each)])
    assert run.column("stdout") == ["unset,b,x: y # z,t,dotted\n"] * 2
    assert run.summary["pass_at_k"] == {"1": 1, "2": 1}
    assert "pass" not in run.manifest["job"]


@pytest.mark.parametrize(
    ("compare", "verdicts"), [("exact", "pfff"), ("lines", "ppff"), ("tokens", "pppf")]
)
def test_compare(sandloop, compare, verdicts):
    outputs = ["1 2\n3\n", "1 2 \r\n3\n\n", " 1\n2  3", "12\n3\n"]
    job = {
        "samples": [{"id": "t", "text": text} for text in outputs],
        "run": ["printf", "%s", "{{text}}"],
        "pass": {"stdout_equals": "1 2\n3\n", "compare": compare},
    }
    assert "".join(verdict[0] for verdict in run_job(sandloop, job).column("verdict")) == verdicts


def test_pass_sees_what_the_capture_drops(sandloop):
    flood = "head -c 3000000 /dev/zero"
    job = {
        "run": f"{flood}; printf nee; sleep 0.1; printf dle; {flood}; exit 3",
        "pass": {"exit": 3, "stdout_contains": "needle"},
    }
    result = run_job(sandloop, job).only
    assert result["verdict"] == "passed"
    assert "needle" not in result["stdout"]


@pytest.mark.parametrize(
    ("job", "warning"),
    [
        ({"files": {"a": "{{ id }}"}}, "{{ id }} is not a field"),
        ({"setup": ["true", "true"]}, "each word of setup runs as a command"),
        ({"secrets": ["TOKEN"]}, "no command gets them"),
        ({"teardown": ["echo oops >&2; exit 4"]}, "teardown failed: exit code 4: oops"),
    ],
)
def test_warnings(sandloop, job, warning):
    run = run_job(sandloop, {**job, "run": 'test -z "$TOKEN"'}, env={"TOKEN": "made-up"})
    assert warning in run.process.stderr
    assert run.only["verdict"] == "passed"


def test_secrets_go_to_one_command_and_are_never_stored_or_shown(sandloop):
    secret = "QZXJ-made-up-WVKY"
    scripts = [
        'echo "[$TOKEN]"; cat kept',
        "head -c 6 kept; sleep 0.1; tail -c +7 kept",
        "cat kept >&2; exit 1",
        "printf '\\377'; cat kept",
        # It lies across both edges of what the capture drops.
        "z() { head -c $1 /dev/zero; }; z 524280; cat kept; z 99999; cat kept; z 524280",
    ]
    job = {
        "samples": [{"id": "t", "script": script} for script in scripts],
        "env": {"PASTED": secret},
        "setup": [{"run": 'printf %s "$TOKEN" > kept', "secrets": ["TOKEN"]}],
        "run": ["sh", "-c", "{{script}}"],
        "collect": ["kept"],
        "teardown": ["cat kept >&2; exit 1"],
    }
    run = run_job(sandloop, job, env={"TOKEN": secret})
    assert run.column("stdout")[:2] == ["[]\n***", "***"]
    assert run.results[2]["stderr"] == "***"
    stored = [path.read_bytes() for path in run.folder.rglob("*") if path.is_file()]
    assert len(stored) == 11
    for text in [*stored, run.process.stdout.encode(), run.process.stderr.encode()]:
        assert b"QZXJ" not in text
        assert b"WVKY" not in text
