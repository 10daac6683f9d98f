"""`cases`, `grade`, `collect` and `prepare`."""

import os
import resource

import pytest
from jobs import run_job, scripts, sharing

DOUBLES = [{"x": n, "y": 2 * n} for n in range(4)]


def outcomes(run):
    return [(row["verdict"], row["reason"], row["reward"]) for row in run.results]


def with_cases(*lines, **keys):
    job = scripts(*lines, tasks=[{"id": "t", "tests": DOUBLES}], cases="tests", stdin="{{case.x}}")
    return {**job, "pass": {"stdout_equals": "{{case.y}}", "compare": "tokens"}, **keys}


RIGHT, SQUARES = "read x; echo $((2 * x))", "read x; echo $x >> log; echo $((x * x))"


def test_the_first_failing_case_ends_the_attempt(sandloop):
    run = run_job(sandloop, with_cases(RIGHT, SQUARES, collect="log"))
    assert outcomes(run) == [("passed", None, 1), ("failed", "wrong_output", 0)]
    assert run.results[1]["cases"] == {"passed": 1, "total": 4, "first_failed": 1}
    assert run.results[1]["message"].startswith("case 1: ")
    assert (run.folder / "files/t.1.0/log").read_text() == "0\n1\n"


def test_all_cases_makes_the_reward_the_share(sandloop):
    crashes = "read x; test $x != 3 || kill -9 $$; echo $((2 * x))"
    run = run_job(sandloop, with_cases(RIGHT, SQUARES, crashes, all_cases=True))
    assert outcomes(run)[1:] == [("failed", "wrong_output", 0.5), ("failed", "signalled", 0.75)]
    assert run.results[1]["stdout"] == "1\n"
    assert run.summary["mean_reward"] == 0.75
    assert run.summary["pass_at_k"]["1"] == pytest.approx(1 / 3)


def test_a_case_has_its_own_timeout_variables_and_exit_code(sandloop):
    tests = [{"t": 600, "do": "exit 3", "code": 3}, {"t": "50ms", "do": "sleep 600", "code": 0}]
    job = {"tasks": [{"id": "t", "tests": tests}], "cases": "tests", "timeout": "{{case.t}}"}
    job |= {"env": {"DO": "{{case.do}}"}, "setup": ['test -z "$DO"'], "run": "$DO"}
    result = run_job(sandloop, {**job, "pass": {"exit": "{{case.code}}"}}).only
    assert (result["verdict"], result["message"]) == ("timeout", "case 1: timed out after 0.05s")


def test_a_sample_cannot_choose_its_own_cases(sandloop):
    job = with_cases(SQUARES)
    job["samples"][0]["tests"] = DOUBLES[:1]
    assert run_job(sandloop, job).only["cases"]["total"] == 4


@pytest.mark.parametrize(
    ("task", "cause"),
    [
        ({}, 'the field "tests" is missing'),
        ({"tests": []}, 'the field "tests" is empty'),
        ({"tests": "1"}, 'the field "tests" is a string'),
        ({"tests": [*DOUBLES, {"x": 1}]}, 'the field "case.y" is missing'),
    ],
)
def test_bad_cases_are_refused_before_anything_runs(sandloop, task, cause):
    run = run_job(sandloop, with_cases(RIGHT, tasks=[{"id": "t", **task}]), status=2)
    assert cause in run.process.stderr
    assert not run.folder.exists()


def test_a_grade_alone_decides(sandloop):
    grade = {"files": {"hidden": "ok\n"}, "run": "echo graded; cmp answer hidden", "timeout": 600}
    good = "test ! -e hidden && echo ok > answer"
    lines = [f"{good}; echo ran; exit 1", "echo PASSED", "cp hidden answer; exit 0"]
    run = run_job(sandloop, scripts(*lines, grade=grade))
    assert run.column("verdict") == ["passed", "failed", "failed"]
    assert (run.results[0]["stdout"], run.results[0]["phase"]) == ("graded\n", "grade")
    assert (run.results[0]["run"]["stdout"], run.results[0]["run"]["exit_code"]) == ("ran\n", 1)


def test_a_run_that_timed_out_is_still_graded_but_a_failed_build_is_not(sandloop):
    job = {"tasks": [{"id": "true"}, {"id": "false"}], "build": [["{{id}}"]]}
    job |= {"run": {"run": "sleep 600", "timeout": "50ms"}, "grade": {"run": "true"}}
    run = run_job(sandloop, job)
    assert outcomes(run) == [("failed", "build", 0), ("passed", None, 1)]
    assert run.results[1]["run"]["ending"] == "timed_out"


def test_rewards(sandloop):
    texts = ["1", "2.5\\r\\n", "\\357\\273\\2771.0", " 0.25 ", "-1", "0.9999999999999999"]
    texts += ["", "nan", "inf", "1 1", "0x1", "1\\0"]
    job = {"samples": [{"id": "t", "text": text} for text in texts], "run": "true"}
    job["grade"] = {"run": ["sh", "-c", 'printf "%b" "$0" > r; false', "{{text}}"], "reward": "r"}
    job["samples"][2]["text"] = "\ufeff1.0"
    run = run_job(sandloop, job)
    assert run.column("reward") == [1, 2.5, 1, 0.25, -1, 0.9999999999999999] + [0] * 6
    assert run.column("reason") == [None] * 3 + ["low_reward"] * 3 + ["no_reward"] * 6
    assert "a process that run leaves behind could write the reward" in run.process.stderr
    assert run_job(sandloop, job).summary["mean_reward"] == run.summary["mean_reward"]


def test_the_graded_code_cannot_plant_a_reward(each_user):
    lines = [
        "mkdir out; echo 1 > out/reward",
        "mkdir out; echo 1 > one; ln -s ../one out/reward",
        "mkdir out; echo 1 > out/reward; chmod 555 out",
        "mkdir out; setsid sh -c 'while :; do echo 1 > out/reward; done' > /dev/null 2>&1 &",
    ]
    grade = {"kill": True, "run": "sleep 0.2", "reward": "out/reward"}
    run = run_job(each_user, scripts(*lines, grade=grade))
    assert [(row["verdict"], row["reward"]) for row in run.results] == [("failed", 0)] * 4


def test_a_reward_needs_a_grader_that_reached_its_end(sandloop):
    grade = {"run": "echo 1 > r; . ./answer; echo end", "reward": "r", "kill": True}
    grade["pass"] = {"stdout_contains": "end"}
    lines = ["echo : > answer", "echo exit 0 > answer", "echo 'kill -9 $$' > answer"]
    assert run_job(sandloop, scripts(*lines, grade=grade)).column("reward") == [1, 0, 0]


def test_the_graded_code_cannot_blank_or_block_the_tests(sandloop):
    sandloop.write("host.sh", "exit 1")
    grade = {"files": {"t/a.sh": "exit 1"}, "copy": {"t/b.sh": "host.sh"}}
    grade["run"] = "sh t/a.sh || sh t/b.sh"
    lines = ["mkdir t; ln -s /dev/null t/a.sh; ln -s /dev/null t/b.sh", "mkdir -m 0 t", "touch t"]
    run = run_job(sandloop, scripts(*lines, grade=grade))
    assert run.column("verdict") == ["failed"] * 3
    assert run.column("reason") == ["exit_code", "obstructed", "obstructed"]


def test_without_kill_a_server_lives_on_for_the_grader(sandloop):
    job = {"run": "sleep 600 > /dev/null 2>&1 & echo $! > pid"}
    job["matrix"] = {str(kill): {"grade.kill": kill} for kill in (False, True)}
    run = run_job(sandloop, {**job, "grade": {"run": "kill -0 $(cat pid)"}})
    assert run.column("verdict") == ["passed", "failed"]


def test_a_fresh_sandbox_has_only_what_is_carried(sandloop):
    job = sharing(sandloop, files={"given": ""}, teardown=["echo >> /shared/torn"])
    job["run"] = (
        "mkdir src; seq 900000 > src/big; echo 1 > src/t; chmod 751 src/big; touch o /tmp/o"
    )
    check = "ls -A . /tmp; cat src/t; stat -c %a src/big; seq 900000 | cmp - src/big && touch log"
    job["grade"] = {"fresh": True, "carry": ["src", "absent"], "files": {"src/t": "2\n"}}
    job["grade"]["run"] = check
    run = run_job(sandloop, {**job, "collect": ["o", "log"]})
    assert (run.only["verdict"], run.only["stdout"]) == ("passed", ".:\nsrc\n\n/tmp:\n2\n751\n")
    assert sorted(os.listdir(run.folder / run.only["files"])) == ["log", "o"]
    assert "collect failed" not in run.process.stderr
    assert (sandloop.folder / "shared/torn").read_text() == "\n"


def test_a_grader_that_only_the_first_sandbox_has_is_the_jobs_fault(sandloop):
    job = {"env": {"PATH": "/tmp/bin:/usr/bin:/bin"}, "run": "mkdir src", "retries": 0}
    job["setup"] = ["mkdir /tmp/bin; cp /bin/true /tmp/bin/checker"]
    job["grade"] = {"fresh": True, "carry": ["src"], "run": ["checker"]}
    assert outcomes(run_job(sandloop, job, status=None)) == [("error", "not_started", None)]


def test_code_that_keeps_a_copied_grader_from_starting_has_failed(sandloop):
    sandloop.write("checker", "#!/bin/sh\n").chmod(0o755)
    job = scripts("mkdir src", "true", env={"PATH": "/tmp/bin:/usr/bin:/bin"})
    job["grade"] = {"copy": {"/tmp/bin/checker": "checker"}}
    job["grade"]["run"] = {"run": ["checker"], "cwd": "src"}
    assert outcomes(run_job(sandloop, job)) == [("passed", None, 1), ("failed", "not_started", 0)]


def test_tests_that_vanish_from_the_host_are_not_the_samples_fault(sandloop):
    sandloop.write("shared/tests/check.sh", "")
    job = sharing(sandloop, run="rm -r /shared/tests", retries=0)
    job["grade"] = {"copy": {"tests": "shared/tests"}, "run": "true"}
    run = run_job(sandloop, job, status=None)
    assert outcomes(run) == [("error", "grade", None)]
    assert "cannot copy shared/tests" in run.only["message"]


def test_the_case_that_decides_keeps_its_masked_output(sandloop):
    job = {"tasks": [{"id": "t", "codes": [0, 3, 4, 0]}], "cases": "codes", "all_cases": True}
    job["run"] = {"run": ["sh", "-c", 'echo "$KEY $0"; exit $0', "{{case}}"], "secrets": ["KEY"]}
    result = run_job(sandloop, job, env={"KEY": "hunter22"}).only
    assert (result["stdout"], result["reward"]) == ("*** 3\n", 0.5)


@pytest.mark.release
def test_memory_does_not_grow_with_the_cases(sandloop):
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (200 << 20, 200 << 20))

    tasks = [{"id": "t", "text": "x" * 2**20, "cases": [0] * 40}]
    job = {"tasks": tasks, "cases": "cases", "all_cases": True, "run": ["true"]}
    job["pass"] = {"stdout_contains": "{{text}}"}  # which takes 9 MiB to look for
    run = run_job(sandloop, job, preexec_fn=limit_memory)
    assert run.only["cases"] == {"passed": 0, "total": 40, "first_failed": 0}


def test_a_crash_after_a_failed_case_leaves_nothing_to_grade(sandloop, standin):
    job = {"tasks": [{"id": "t", "lines": ["false", "kill -9 -1; sleep 60"]}], "cases": "lines"}
    job |= {"run": ["sh", "-c", "{{case}}"], "sandbox": {"user": "root"}, "retries": 0}
    job["grade"] = {"fresh": True, "carry": ["."], "run": "true"}
    result = run_job(sandloop, job, "--provider", "e2b").only
    assert (result["reason"], result["phase"]) == ("crashed", "run")
    assert result["cases"]["first_failed"] == 0


def test_collect(sandloop):
    script = "mkdir -p a/b; printf '\\0\\377' > a/b/f; echo t > /tmp/t; mkdir e; ln -s /etc e/out"
    job = scripts(f"{script}; false", collect=["a", "/tmp/t", "absent", "e"])
    run = run_job(sandloop, job)
    folder = run.folder / run.only["files"]
    assert run.only["verdict"] == "failed"
    assert (folder / "a/b/f").read_bytes() == b"\0\xff"
    assert (folder / "tmp/t").read_text() == "t\n"
    assert not os.path.lexists(folder / "e/out")
    assert "collect failed: copy from absent" in run.process.stderr


def test_secrets_that_overlap_are_masked_whole_in_collected_files(sandloop):
    secrets = {"NAME": "robot", "URL": "//robot:abab", "TAIL": "ababc"}
    job = {"files": {"f": "robot x //robot:abababc y robo ababc"}, "collect": ["f"], "run": "true"}
    run = run_job(sandloop, {**job, "secrets": list(secrets)}, env=secrets)
    text = (run.folder / run.only["files"] / "f").read_text()
    assert text == "***** x *************** y robo *****"


@pytest.mark.parametrize("provider", ["local", "host"])
def test_prepare_runs_once_and_each_attempt_has_a_private_copy(sandloop, provider):
    job = {"files": {"fixed": "given", "own": "{{id}}"}, "env": {"A": "a", "B": "{{id}}"}}
    job["prepare"] = [
        'test ! -e own && cat fixed > made && echo " $A$B" >> made',
        "head -c 3000000 /dev/urandom > big; ln -s made link",
    ]
    job |= {"run": "cat link own; cksum < big >&2; echo changed > made; rm big", "repeat": 4}
    run = run_job(sandloop, job, "--provider", provider)
    assert run.column("stdout") == ["given a\nt"] * 4
    assert len(set(run.column("stderr"))) == 1
    assert run.results[0]["stderr"].endswith(" 3000000\n")


def test_a_failing_prepare_stops_the_run(sandloop):
    run = run_job(sandloop, {"prepare": ["echo no >&2; exit 4"], "run": "true"}, status=1)
    assert "prepare: job.yaml:" in run.process.stderr
    assert "exit code 4: no" in run.process.stderr
    assert run.lines == []
