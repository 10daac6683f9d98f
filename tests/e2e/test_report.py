"""`sandloop report`: merging, and every format but the page."""

import csv
import gzip
import json
import shutil
import xml.etree.ElementTree as ElementTree

import pytest
from conftest import REPO, wait_until
from jobs import jsonl, run_job, write_job
from stored_runs import line, store

HOSTILE = "=cmd()|'/c calc'!A1 </script><script>alert(1)</script>]]>&\x1b[31m\x9b\n::error::x\",\r"
SHOWN = HOSTILE.replace("\x1b", "\\x1b").replace("\x9b", "\\x9b")
SCRIPTS = {
    "tasks": [{"id": name} for name in ("a", "b", 3, "d", "e")],
    "samples": "samples.jsonl",
    "files": {"main.sh": "{{code}}"},
    "run": ["sh", "main.sh"],
    "k": [1, 2],
}
SAMPLES = [
    {"id": "b", "code": "echo 'KeyError: 5' >&2; exit 1", "passed": "stale"},
    {"id": "a", "code": "true", "big": 12345678901234567890},
    {"id": "3", "code": "exit 3"},
    {"id": "b", "code": "true"},
    *(
        {"id": name, "code": code}
        for name, code in zip("a3ddee", ["true", "false"] * 3, strict=True)
    ),
]


def report(sandloop, *args):
    return json.loads(sandloop("report", "--json", *args).stdout)


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def read_rows(path):
    return [json.loads(text) for text in path.read_bytes().splitlines()]


def run_scripts(sandloop, *args):
    sandloop.write("samples.jsonl", jsonl(SAMPLES))
    return run_job(sandloop, SCRIPTS, *args)


def test_shards_merge_to_the_whole_run(sandloop):
    whole = run_scripts(sandloop).summary
    for index in range(3):
        sandloop("run", "job.yaml", "--shard", f"{index}/3", "--out", f"all/{index}")

    for folders in (["out"], ["all/2", "all/0", "all/1"], ["all"]):
        merged = report(sandloop, *folders, "--csv", "rows.csv")
        for field in whole.keys() - {"timings"}:
            assert merged[field] == whole[field], field
        assert merged["notes"] == []
        assert (sandloop.folder / folders[0] / "report.html").exists()
        rows = read_csv(sandloop.folder / "rows.csv")
        assert "".join(row["task"] + row["sample"] for row in rows) == "a0a1b0b13031d0d1e0e1"

    part = sandloop("report", "all/0", "all/2", "--json")
    assert json.loads(part.stdout)["shards"] == {"count": 3, "absent": [1]}
    assert "1 of 3 shards is absent, and not in the score: 1." in part.stderr


@pytest.mark.parametrize(
    ("task", "other", "cause"),
    [
        ("b", {"sha256": {"job": "x", "tasks": "t"}}, "differ in the job"),
        ("b", {"sha256": {"job": "j", "tasks": "x"}}, "differ in the tasks"),
        ("b", {"sha256": {"job": "j", "tasks": "t", "samples": "x"}}, "differ in the samples"),
        ("b", {"sha256": {"job": "j", "tasks": "t", "copy": "x"}}, "files that it copies in"),
        ("b", {"shard": {"index": 0, "count": 2}}, "both are shard 0/2"),
        ("b", {"shard": {"index": 1, "count": 3}}, "splits into 2 and 3 shards"),
        ("b", {"shard": None}, "two is a whole run"),
        ("b", {"streamed": True}, "from stdin"),
        ("b", {"format": 2}, "later version"),
        ("a", {}, "both have the task a"),
    ],
)
def test_folders_that_do_not_belong_together_are_refused(sandloop, task, other, cause):
    store(sandloop, "one", [line("a")], shard={"index": 0, "count": 2})
    store(sandloop, "two", [line(task)], **{"shard": {"index": 1, "count": 2}, **other})
    assert cause in sandloop("report", "one", "two", status=2).stderr
    assert not list(sandloop.folder.glob("*/report*"))


def test_a_killed_and_resumed_run_counts_each_attempt_once(sandloop):
    lines = [
        line("a", "error"),
        line("b", "timeout", starved=True),
        line("c", "error"),
        line("a", stdout="again"),
    ]
    journal = store(sandloop, "run", lines, unrun=[line("d")]) / "results.jsonl"
    journal.write_text(f"damaged\n{journal.read_text()}{json.dumps(line('d'))[:50]}")

    summary = report(sandloop, "run", "--junit", "junit.xml")
    counts = [summary[name] for name in ("planned", "passed", "timeout", "error", "missing")]
    assert (counts, summary["pass_at_k"]) == ([4, 1, 1, 1, 2], {"1": 0.5})
    for note, part in zip(summary["notes"], ["3 of 4", "Damaged", "for a core"], strict=True):
        assert part in note

    (suite,) = ElementTree.parse(sandloop.folder / "junit.xml").getroot()
    assert [suite.get(name) for name in ("tests", "failures", "errors", "skipped")] == list("4111")
    assert [(case.get("name"), case[0].tag) for case in suite] == [
        ("a#0", "system-out"),
        ("b#0", "failure"),
        ("c#0", "error"),
        ("d#0", "skipped"),
    ]


def test_a_run_that_is_still_going(sandloop):
    tasks = [{"id": "quick", "s": 0}, {"id": "slow", "s": 600}]
    write_job(sandloop, {"tasks": tasks, "run": ["sleep", "{{s}}"]})
    journal = sandloop.folder / "out/results.jsonl"
    with sandloop.start("run", "job.yaml", "--out", "out") as run:
        try:
            wait_until(lambda: journal.exists() and journal.read_bytes().endswith(b"\n"))
            summary = report(sandloop, "out")
        finally:
            run.kill()
    assert (summary["planned"], summary["passed"], summary["missing"]) == (2, 1, 1)


def test_variants_are_scored_apart(sandloop):
    run = run_job(
        sandloop, {"run": "true", "matrix": {"yes": {"run": "true"}, "no": {"run": "false"}}}
    )
    assert report(sandloop, "out", "--junit", "junit.xml")["variants"] == run.summary["variants"]
    suites = ElementTree.parse(sandloop.folder / "junit.xml").getroot()
    assert [(suite.get("name"), suite.get("failures")) for suite in suites] == [
        ("job.yes", "0"),
        ("job.no", "1"),
    ]


def test_output_stays_text(sandloop):
    sandloop.write("tasks.jsonl", jsonl([{"id": HOSTILE}]))
    job = {
        "tasks": "tasks.jsonl",
        "files": {"text": "{{id}}"},
        "run": r"cat text; printf '@\0\377\357\277\277' >&2; exit 1",
        "k": [1, 2],  # so that the summary quotes the id
    }
    run_job(sandloop, job)
    for profile in ("human", "agent", "ci"):
        done = sandloop(
            "report",
            "out",
            "--csv",
            "a.csv",
            "--junit",
            "a.xml",
            "-o",
            "::error::\x1b",
            "--profile",
            profile,
        )
        assert not [
            part for part in ("\x1b", "\x9b", "\n::") if part in f"\n{done.stdout}\n{done.stderr}"
        ]

    (row,) = read_csv(sandloop.folder / "a.csv")
    assert row["task"] == row["stdout"] == f"'{SHOWN}"
    assert row["stderr"] == "'@\\x00\ufffd\ufffd"
    assert row["cause"].startswith("'@")

    case = ElementTree.parse(sandloop.folder / "a.xml").find("testsuite/testcase")
    assert (case.get("name"), case.findtext("system-out")) == (f"{SHOWN}#0", SHOWN)
    assert case.findtext("system-err") == "@\\x00\ufffd\ufffd"


def test_human_eval_results_repeat_the_samples(sandloop):
    run_scripts(sandloop, "--limit", "3")
    sandloop("report", "out", "--human-eval", "results.jsonl")
    rows = read_rows(sandloop.folder / "results.jsonl")
    assert rows[0] == {**SAMPLES[0], "result": "failed: 5", "passed": False}
    assert rows[1] == {**SAMPLES[1], "result": "passed", "passed": True}
    assert rows[2]["result"].startswith("failed: ")
    assert "3" in rows[2]["result"]
    assert [row["passed"] for row in rows[3:]] == [True, True, False, None, None, None, None]
    assert rows[-1]["result"] == "not run"

    (sandloop.folder / "samples.jsonl").rename(sandloop.folder / "moved.jsonl")
    sandloop.write("other.gz", gzip.compress(jsonl(SAMPLES[::-1]).encode()))
    again = ["report", "out", "--human-eval", "again.jsonl"]
    assert "--samples FILE" in sandloop(*again, status=2).stderr
    assert "SHA-256 differs" in sandloop(*again, "--samples", "other.gz", status=2).stderr
    assert not list(sandloop.folder.glob("again*"))
    sandloop(*again, "--samples", "moved.jsonl")
    assert read_rows(sandloop.folder / "again.jsonl") == rows


def test_each_variant_has_its_own_samples(sandloop):
    for name in ("true", "false"):
        sandloop.write(f"{name}.jsonl", jsonl([{"id": "t", "code": name}]))
    matrix = {"good": {"samples": "true.jsonl"}, "bad": {"samples": "false.jsonl"}}
    run_job(sandloop, {"run": ["env", "{{code}}"], "repeat": 2, "matrix": matrix})
    export = ["report", "out", "--human-eval"]
    assert "one of: good, bad" in sandloop(*export, "rows", status=2).stderr
    assert "belongs to the run" in sandloop(*export, "false.jsonl", status=2).stderr
    sandloop(*export, "rows", "--variant", "bad")
    rows = read_rows(sandloop.folder / "rows")
    assert [(row["code"], row["passed"]) for row in rows] == [("false", False)] * 2


def test_samples_from_stdin(sandloop):
    rows = jsonl(SAMPLES) + "not a row\n"
    run = run_job(sandloop, SCRIPTS, "--samples", "-", stdin=rows, status=None).summary
    summary = report(sandloop, "out", "--csv", "rows.csv")
    assert (summary["attempts"], summary["error"], summary["pass_at_k"]) == (
        11,
        1,
        run["pass_at_k"],
    )
    assert len(read_csv(sandloop.folder / "rows.csv")) == 10


@pytest.mark.parametrize(
    ("args", "status", "cause"),
    [
        (["nowhere"], 2, "nowhere/run.json"),
        (["run", "--csv", "./run/results.jsonl"], 2, "belongs to the run"),
        (["run", "--csv", "x", "--junit", "x"], 2, "two formats"),
        (["run", "--human-eval", "x"], 2, "had none"),
        (["run", "--variant", "x"], 2, "only for --human-eval"),
        (["run", "-o", "nowhere/x.html"], 4, "write nowhere/x.html"),
        (["run", "-o", "/dev/full"], 1, "No space left"),
    ],
)
def test_mistakes_are_named_and_change_nothing(sandloop, args, status, cause):
    def files():
        return {path: path.read_bytes() for path in sandloop.folder.rglob("*") if path.is_file()}

    store(sandloop, "run", [line("a")])
    before = files()
    assert cause in sandloop("report", *args, status=status).stderr
    assert files() == before


def test_human_eval_results_follow_a_variants_own_id_field(sandloop):
    sandloop.write("samples.jsonl", jsonl([{"key": "a"}]))
    job = {"tasks": [{"key": "a"}], "samples": "samples.jsonl", "run": "true"}
    run_job(sandloop, {**job, "matrix": {"only": {"id": "key"}}})
    sandloop("report", "out", "--human-eval", "rows.jsonl")
    assert json.loads((sandloop.folder / "rows.jsonl").read_text())["passed"] is True


def test_a_folder_of_format_1_is_reported_and_compared(sandloop):
    shutil.copytree(REPO / "tests/data/run-format-1/out", sandloop.folder / "out")
    flags = ["--csv", "rows.csv", "--junit", "cases.xml", "--json"]
    summary = json.loads(sandloop("report", "out", *flags).stdout)
    stored = json.loads((sandloop.folder / "out/summary.json").read_text())
    for name, variant in stored["variants"].items():
        assert summary["variants"][name]["pass_at_k"] == variant["pass_at_k"]
    assert len(list(ElementTree.parse(sandloop.folder / "cases.xml").iter("testcase"))) == 8
    (comparison,) = json.loads(sandloop("compare", "out", "--json").stdout)["comparisons"]
    assert (comparison["paired"], comparison["pass_at_k"]["1"]["difference"]) == (2, -0.25)
