"""Bad input is reported with its place and a way on, before anything starts."""

import gzip

import pytest
from conftest import REPO
from jobs import jsonl, run_job

TASKS = "tasks: [{id: t}]\n"
HEAD = TASKS + "run: echo\n"
FROM_FILES = "tasks: tasks.jsonl\nsamples: samples.jsonl\nrun: [echo, '{{text}}']\n"
GOOD = b'{"id": "t", "text": "x"}\n'


def refusal(sandloop, job, *args, **options):
    run = run_job(sandloop, job, "--profile", "human", *args, status=2, **options)
    assert not run.folder.exists()
    assert run.process.stdout == ""
    return run.process.stderr


BAD_JOBS = [
    (HEAD + "timout: 3\n", 'job.yaml:3: unknown key "timout"', 'Did you mean "timeout"?'),
    (HEAD + "Timeout: 3\n", 'unknown key "Timeout"', 'Did you mean "timeout"?'),
    (HEAD + "zzz: {}\n", 'job.yaml:3: unknown key "zzz"', "name, repeat, k"),
    (HEAD + "matrix: {}\n", "job.yaml:3: matrix must name 1 to 64 variants", "usual: {}"),
    (HEAD + "matrix: {a: {k: 2}}\n", "job.yaml:3: a variant cannot change k", "top of the job"),
    (HEAD + "matrix:\n  a: {timeot: 2}\n", 'job.yaml:4: unknown key "timeot"', '"timeout"'),
    (HEAD + "retries: -1\n", "job.yaml:3: retries must be a whole number from 0", "Correct"),
    (HEAD + "all_cases: true\n", "job.yaml:3: the job has no cases", "with cases"),
    (HEAD + "cases: c\nall_cases: maybe\n", 'job.yaml:4: all_cases is "maybe"', "true or false"),
    (HEAD + "cases: c\nfiles: {f: '{{case}}'}\n", "job.yaml:4: f does not apply to each", "stdin"),
    (HEAD + "grade: {kill: true}\n", "job.yaml:3: grade has no run command", "Add one"),
    (
        HEAD + "grade: {run: x, carry: [a]}\n",
        "job.yaml:3: there is no fresh sandbox",
        "fresh: true",
    ),
    (HEAD + "collect: [a/../../b]\n", "job.yaml:3: a path to collect cannot have", "absolute"),
    (HEAD + "prepare: [[echo, '{{id}}']]\n", "job.yaml:3: prepare runs once", "setup"),
    (HEAD + "sandbox:\n  memroy: 1G\n", 'job.yaml:4: unknown key "memroy"', '"memory"?'),
    (HEAD + "run: ls\n", 'job.yaml:3: the key "run" is there twice', "Keep one"),
    (HEAD + "timeout: soon\n", 'job.yaml:3: timeout: "soon" is not a duration', "30s"),
    (HEAD + "timeout: 0\n", "job.yaml:3: timeout must be above zero", "default"),
    (HEAD + "timeout: '{{attempt.nonce}}'\n", "job.yaml:3: {{attempt.nonce}} cannot", "task's"),
    (HEAD + "repeat: 1.5\n", "job.yaml:3: repeat must be a whole number from 1", "Correct"),
    (HEAD + "k: 1,5\n", "job.yaml:3: k must be a list", "[1, 10, 100]"),
    (HEAD + "name: ../up\n", 'job.yaml:3: "../up" cannot name', "no slash"),
    (HEAD + "stdin: {{id}}\n", "job.yaml:3: a key must be text", "Put quotes"),
    (HEAD + "env: [A=b]\n", "job.yaml:3: env must be a map", "key: value"),
    (HEAD + "env:\n\tA: b\n", "job.yaml:4: broken YAML", "not tabs"),
    (HEAD + "k:\u00a01\nid: id\n", "job.yaml:3: broken YAML: this line has a no-break", "ordinary"),
    ("```yaml\n" + HEAD, "job.yaml:1: broken YAML", "in: ```yaml"),
    (HEAD + "pass: {exit: 300}\n", 'job.yaml:3: "300" is not an exit code', "0 to 255"),
    (HEAD + "pass: {compare: lines}\n", "job.yaml:3: compare has nothing", "stdout_equals"),
    (HEAD + "pass: {stdout_equals: a, compare: line}\n", 'unknown compare "line"', '"lines"?'),
    (HEAD + "build: [cc, -O2, a.c]\n", "job.yaml:3: this is a list of commands", "[[program"),
    (HEAD + "setup: [{cwd: /tmp}]\n", "job.yaml:3: this command has nothing to run", "Add run"),
    (HEAD + "setup: [{run: id, user: root}]\n", "job.yaml:3: the local provider", "sandbox.user"),
    (HEAD + "secrets: [NO_SUCH_SECRET]\n", "job.yaml:3: the secret NO_SUCH_SECRET is", "Export"),
    (HEAD + "copy:\n  a: absent\n", "job.yaml:4: cannot copy absent: No such", "on the host"),
    (
        HEAD + "sandbox:\n  disk: 1G\n  image: x\n",
        "job.yaml:5: the local provider",
        "provider list",
    ),
    (HEAD + "sandbox: {mounts: [a]}\n", 'job.yaml:3: "a" is not a mount', "SRC:DST"),
    (HEAD + "sandbox: {mounts: ['absent:/a']}\n", "job.yaml:3: cannot use absent", "path"),
    (HEAD + "sandbox: {network: yes}\n", 'job.yaml:3: unknown network "yes"', "none, all"),
    (HEAD + "files:\n  a: |\n    x\n    {{id|jsno}}\n", "job.yaml:6: unknown filter", '"json"?'),
    (TASKS + "run: echo {{id}}\n", "job.yaml:2: the field {{id}} cannot stand here", "env"),
    (TASKS + "run: []\n", "job.yaml:2: the command is an empty list", "Name a program"),
    (TASKS, "job.yaml:1: the job has no run command", "run: ["),
    ("run: echo\n", "the job has no tasks", "--tasks FILE"),
    ("run: echo\ntasks: absent.jsonl\n", "job.yaml:2: cannot read absent.jsonl", "Check the path"),
    ("run: echo\ntasks: []\n", "job.yaml:2: the list has no tasks", "JSON object a line"),
    (
        "run: echo\ntasks:\n- id: 1\n- id: '1'\n",
        'job.yaml:4: the task id "1" is also on line 3',
        "",
    ),
    ("run: echo\ntasks: [{task_id: 1}]\n", "job.yaml:2: this row has no id field", '"task_id"?'),
    ("", "job.yaml:1: a job must be a map of keys, and this is empty", "docs/jobs.md"),
]


@pytest.mark.parametrize(("job", "message", "advice"), BAD_JOBS, ids=[row[1] for row in BAD_JOBS])
def test_bad_job(sandloop, job, message, advice):
    stderr = refusal(sandloop, job)
    assert message in stderr
    assert advice in stderr


BAD_SAMPLES = [
    (GOOD * 6999 + b'{"id": "t", "text": oops}\n' + GOOD, ":7000: broken JSON", "object a line"),
    (GOOD + b'{"id": "t"\n' + GOOD, ":2: the row that starts here is broken JSON at line 3", ""),
    (GOOD + b'{"id": "t", "te', ":2: broken JSON: the file ends in the middle", "to its end"),
    (GOOD + b'\n{"id": "t", "txet": "x"}\n', ':3: the field "text" is missing', '"txet"?'),
    (b'{"id": "t", "text": ["x"]}', ':1: the field "text" is a list, and job.yaml:3', "|lines"),
    (b'{"id": "t", "text": null}', ':1: the field "text" is null', "Give the field a value"),
    (GOOD + b'{"id": "u", "text": "x"}', ':2: no task has the id "u"', "belong to these tasks"),
    (b'{"id": ["t"]}', ':1: the id field "id" is a list', "a string or a number"),
    (GOOD + b'{"id": "t", "score": NaN}\n', ":2: broken JSON", '"score": NaN}'),
    (b'{"id": "t", "logprob": -Infinity}', ":1: broken JSON", "JSON has no NaN or Infinity"),
    (b"PAR1\x15\x04\x00", ":1: this is not UTF-8", "Parquet"),
    (b'"t"\n', ":1: a row must be an object", "object a line"),
    (b'{"id": "t", "text": "caf\xe9"}', ":1: this is not UTF-8", "Save the file as UTF-8"),
    (GOOD.decode().encode("utf-16"), ":1: this is not UTF-8", "Save the file as UTF-8"),
    (b'{"id": "t", "text": ' + b"[" * 100000, ":1: lists and maps are nested more than 64", ""),
    (gzip.compress(GOOD * 9000)[:-30], ": truncated gzip", "to its end"),
    (b"\n\n", " has no samples", "object a line"),
]


@pytest.mark.parametrize(
    ("samples", "message", "advice"), BAD_SAMPLES, ids=[row[1] for row in BAD_SAMPLES]
)
def test_bad_samples(sandloop, samples, message, advice):
    sandloop.write("tasks.jsonl", jsonl([{"id": "t"}]))
    sandloop.write("samples.jsonl", samples)
    stderr = refusal(sandloop, FROM_FILES)
    assert "samples.jsonl" + message in stderr
    assert advice in stderr


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("sandbox.memory=lots", '--set sandbox.memory: memory: "lots" is not a size'),
        ("timout=null", '--set timout: unknown key "timout"'),
        ("timeout", "--set timeout: a setting must be KEY=VALUE"),
        ("run.cwd=/tmp", "--set run.cwd: run is a string, so it has no keys"),
        ("run=[a", "--set run: broken YAML"),
    ],
)
def test_bad_setting(sandloop, setting, message):
    assert message in refusal(sandloop, HEAD, "--set", setting)


def test_a_bad_value_in_a_task_names_the_task_and_the_key(sandloop):
    sandloop.write("tasks.jsonl", jsonl([{"id": 1, "limit": 2}, {"id": 2, "limit": "ages"}]))
    stderr = refusal(sandloop, "tasks: tasks.jsonl\nrun: echo\ntimeout: '{{limit}}'\n")
    assert 'tasks.jsonl:2: job.yaml:3: timeout: "ages" is not a duration' in stderr


def test_a_sample_cannot_name_a_host_file(sandloop):
    job = {"samples": [{"id": "t", "path": "job.yaml"}], "copy": {"a": "{{path}}"}, "run": "cat a"}
    stderr = refusal(sandloop, job)
    assert 'the field "path" is missing' in stderr
    assert "Only a task's fields" in stderr


@pytest.mark.parametrize("example", ["humaneval", "cruxeval"])
def test_the_examples_ask_for_their_data(sandloop, example):
    job = (REPO / "examples" / example / "job.yaml").read_text()
    fields = ["id", "task_id", "prompt", "test", "entry_point", "code", "input", "output"]
    sandloop.write("tasks.jsonl", jsonl([dict.fromkeys(fields, "x")]))
    assert "--tasks FILE" in refusal(sandloop, job)
    assert "--samples FILE" in refusal(sandloop, job, "--tasks", "tasks.jsonl")
