"""The `e2b` provider when the service misbehaves, or its owner dies."""

import itertools
import json
import random
import resource
import signal
import threading

import pytest
from conftest import wait_until
from e2b_standin import TRANSIENT, Fault, Rule
from e2b_support import CREATE, SEND_INPUT, START, account, creates, run, shell  # noqa: F401
from jobs import Run, write_job

ONCE = "echo x >>n; for i in 1 2 3 4 5 6; do echo $i; sleep 0.1; done; cat n"
ONCE_OUTPUT = "1\n2\n3\n4\n5\n6\nx\n"


def start_run(sandloop, job, *flags):
    write_job(sandloop, {"retries": 0} | job)
    return sandloop.start("run", "job.yaml", "--provider", "e2b", "--out", "out", *flags, text=True)


def are_running(standin, count):
    """Whether that many commands have made the file `up`."""
    return sum((box.machine.root / "workspace/up").exists() for box in standin.sandboxes) >= count


# ---- Long commands run once ----


def test_a_command_outlasts_the_gateways_limit(sandloop, standin):
    standin.rules.append(Rule(Fault.GATEWAY_TIMEOUT, path=START, times=1, seconds=0.1))
    standin.rules.append(Rule(Fault.CUT, path=START, times=3, seconds=0.2))
    assert shell(sandloop, ONCE).stdout == ONCE_OUTPUT
    assert len(standin.calls("POST", "/Start")) > 2


def test_no_byte_is_lost_or_repeated(sandloop, standin):
    noise = random.Random(1).randbytes(6 << 20)
    passing = [fault for fault in TRANSIENT if fault is not Fault.RATE_LIMIT]
    standin.rules += [
        Rule(passing, path="/process", chance=0.25),
        Rule(Fault.CUT, path=START, after_bytes=500_000),
    ]
    assert shell(sandloop, "cat", stdin=noise, text=False).stdout == noise
    assert len(standin.calls("POST", "/Start")) > 16


def test_silence_outlasts_every_timeout_and_a_lease_many_failed_renewals(sandloop, standin):
    env = {"SANDLOOP_E2B_LEASE": "4s", "SANDLOOP_E2B_REQUEST_TIMEOUT": "1s"}
    env |= {"SANDLOOP_E2B_OUTAGE_TIMEOUT": "5s", "SANDLOOP_E2B_LANDING_TIME": "60s"}
    env |= {"SANDLOOP_RETRY_DELAY": "10ms"}
    standin.settings.expires = False
    standin.rules.append(Rule([Fault.RESET_BEFORE, Fault.ERROR_BEFORE], path="/timeout$", times=10))
    words = ("exec", "--provider", "e2b", "--", "sh", "-c", "sleep 5.2; cat")
    with sandloop.start(*words, stdin=-1, env=env) as process:
        wait_until(lambda: len(standin.calls("POST", "/timeout")) > 10)
        assert (process.communicate(b"awake")[0], process.returncode) == (b"awake", 0)
    renewals = standin.calls("POST", "/timeout")
    assert min(b.time - a.time for a, b in itertools.pairwise(renewals)) < 1  # a period is 1.3 s
    assert {request.json()["timeout"] for request in renewals} == {4}


@pytest.mark.parametrize("fault", [Fault.STALL_REPLY, Fault.STALL_BODY])
def test_calls_that_hang_are_made_again(sandloop, standin, fault):
    standin.rules += [Rule(fault, path=path, times=1) for path in ("^/files", START, SEND_INPUT)]
    env = {"SANDLOOP_E2B_REQUEST_TIMEOUT": "0.5s", "SANDLOOP_E2B_LANDING_TIME": "60s"}
    assert shell(sandloop, "echo x >>n; cat n", env=env).stdout == "x\n"


# ---- Verdicts ----


def test_an_outage_is_not_charged_to_the_command(sandloop, standin):
    """The command starts late, and its ending is heard late, by more than its limits."""
    standin.rules += [
        Rule(Fault.RATE_LIMIT, path=SEND_INPUT, skip=1, times=1, retry_after="2"),
        Rule(Fault.CUT, path=START, times=1, seconds=2.2),
        Rule(Fault.RATE_LIMIT, path=START, times=1, retry_after="2"),
    ]
    job = {"run": "sleep 0.4; cat", "stdin": "ok", "timeout": "1.8s", "idle_timeout": "1.8s"}
    result = run(sandloop, job).only
    assert (result["verdict"], result["stdout"]) == ("passed", "ok")


def test_an_outage_gives_the_command_no_more_time(sandloop, standin):
    def is_rerun():  # as a timeout on a starved machine is
        return len(creates(standin)) > 1

    standin.rules.append(Rule(Fault.DELAY, path=SEND_INPUT, skip=2, seconds=0, until=is_rerun))
    assert run(sandloop, {"run": "sleep 15", "timeout": "0.2s"}).only["verdict"] == "timeout"


def test_a_stall_that_holds_up_output_is_no_timeout(sandloop, standin):
    """The call that starts the command hangs, and acknowledgements wait behind it."""
    standin.rules.append(Rule(Fault.STALL_REPLY, path=SEND_INPUT, skip=1))
    job = {"run": "head -c 3000000 /dev/zero", "timeout": "2.2s"}
    assert run(sandloop, job, status=1).only["error"]["code"] == "E3005"


def test_a_cut_does_not_excuse_a_loop_that_had_all_its_input(sandloop, standin):
    standin.rules.append(Rule(Fault.CUT, path=START, times=1, seconds=0.7))
    job = {"run": "cat; sleep 600", "stdin": "input", "timeout": "1.2s"}
    assert run(sandloop, job).only["verdict"] == "timeout"


def test_a_command_may_empty_tmp(sandloop, standin):
    standin.rules.append(Rule(Fault.CUT, path=START, times=1, after_bytes=50_000))
    script = "find /tmp -mindepth 1 -delete; head -c 99999 /dev/zero"
    assert run(sandloop, {"run": script, "sandbox": {"user": "root"}}).only["verdict"] == "passed"
    assert len(standin.calls("POST", "/files")) == 2


def test_a_lasting_outage_is_an_error(sandloop, standin):
    standin.rules.append(Rule(Fault.RESET_BEFORE, path=SEND_INPUT, skip=1))
    env = {"SANDLOOP_E2B_OUTAGE_TIMEOUT": "0.3s"}
    result = run(sandloop, {"run": "true", "timeout": "0.1s"}, env=env, status=1).only
    assert (result["verdict"], result["error"]["code"]) == ("error", "E3005")
    assert not standin.alive()


def test_a_sandbox_that_expires_is_an_error(sandloop, standin):
    standin.rules.append(Rule(Fault.RESET_BEFORE, path="/timeout$"))
    with start_run(sandloop, {"run": "touch up; sleep 600"}) as process:
        wait_until(lambda: are_running(standin, 1))
        standin.perform(standin.fleet.expire(standin.sandboxes[0]))
        process.communicate()
    result = Run(process, sandloop.folder / "out").only
    assert process.returncode == 1
    assert result["verdict"] == "error"
    assert "lifetime ended" in result["error"]["message"]


def test_the_proxy_alone_cannot_declare_a_sandbox_gone(sandloop, standin):
    gone = json.dumps({"message": "The sandbox was not found", "code": 502})
    standin.rules.append(Rule(Fault.ERROR_BEFORE, path="/process", times=3, status=502, text=gone))
    assert shell(sandloop, "echo ok").stdout == "ok\n"
    assert len(creates(standin)) == 1


def test_code_that_kills_the_guest_has_failed(sandloop, standin):
    result = run(sandloop, {"run": "kill -9 -1; sleep 60", "sandbox": {"user": "root"}}).only
    assert (result["verdict"], result["reason"]) == ("failed", "crashed")


# ---- No leaked or doubled sandboxes ----


def test_an_interrupt_leaves_none_running_or_being_created(sandloop, standin, monkeypatch):
    monkeypatch.setenv("SANDLOOP_E2B_LANDING_TIME", "10m")  # half are held while the rest start
    interrupted = threading.Event()
    standin.rules.append(Rule(Fault.DELAY, **CREATE, skip=20, seconds=0, until=interrupted.is_set))
    with start_run(sandloop, {"run": "touch up; sleep 600", "repeat": 40}, "--jobs", 40) as process:
        wait_until(lambda: len(creates(standin)) == 40 and are_running(standin, 20))
        process.send_signal(signal.SIGINT)
        wait_until(lambda: standin.fleet.states["killed"] > 0)
        interrupted.set()
        process.communicate()
    assert process.returncode == 130
    assert [box.state for box in standin.sandboxes] == ["killed"] * 40


def test_a_create_whose_reply_is_cut_is_destroyed_first(sandloop, standin):
    standin.rules.append(Rule(Fault.CUT, **CREATE, times=1))
    assert shell(sandloop, "echo ok").stdout == "ok\n"
    assert [box.state for box in standin.sandboxes] == ["killed", "killed"]
    assert standin.fleet.most_live == 1


def test_a_sandbox_that_appears_late_is_destroyed_while_the_next_runs(sandloop, standin):
    def is_next_running():
        return are_running(standin, 1)

    standin.rules.append(Rule(Fault.LATE, **CREATE, times=1, seconds=0, until=is_next_running))
    words = ("exec", "--provider", "e2b", "--", "sh", "-c", "touch up; cat")
    with sandloop.start(*words, stdin=-1, env={"SANDLOOP_E2B_LANDING_TIME": "10m"}) as process:
        wait_until(lambda: [box.state for box in standin.sandboxes] == ["running", "killed"])
        assert process.communicate(b"ok")[0] == b"ok"
    assert [box.state for box in standin.sandboxes] == ["killed", "killed"]


# ---- Descriptors and pools ----


def test_more_jobs_than_descriptors_queue(sandloop, standin):
    def few_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))

    job = {"run": "sleep 0.3", "repeat": 70}
    done = run(sandloop, job, "--jobs", 70, preexec_fn=few_descriptors)
    assert done.summary["passed"] == 70
    assert len(creates(standin)) == 70


def test_open_streams_do_not_hold_up_a_kill(sandloop, standin):
    """More streams than calls may be under way, and then a sandbox that ends at once."""

    def few_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))

    tasks = [{"id": number, "seconds": 600 if number < 30 else 0} for number in range(31)]
    write_job(sandloop, {"tasks": tasks, "run": ["sleep", "{{seconds}}"]})
    words = ("run", "job.yaml", "--provider", "e2b")
    with sandloop.start(*words, preexec_fn=few_descriptors) as process:
        wait_until(lambda: standin.fleet.states["killed"] == 1 and standin.proxy.streams == 30)
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert not standin.alive()


# ---- Rate limits ----


def test_a_quota_is_found_with_few_refusals(sandloop, standin):
    standin.settings.max_sandboxes = 15
    done = run(sandloop, {"run": "sleep 0.1", "repeat": 200}, "--jobs", 200)
    assert done.summary["passed"] == 200
    assert standin.fleet.most_live == 15
    assert len(creates(standin)) < 400


def test_retry_after_pauses_every_create_and_no_burst_follows(sandloop, standin):
    standin.rules.append(Rule(Fault.RATE_LIMIT, **CREATE, times=3, retry_after="2"))
    assert run(sandloop, {"run": "true", "repeat": 3}).summary["passed"] == 3
    refused = [request.time for request in creates(standin) if request.fault]
    served = [request.time for request in creates(standin) if not request.fault]
    assert served[0] >= refused[0] + 2
    assert served[-1] >= refused[0] + 2 + 1  # a burst would begin within a second of the pause


def test_a_rate_is_settled_at(sandloop, standin):
    standin.settings.creates_per_second = 10
    assert run(sandloop, {"run": "true", "repeat": 30}).summary["passed"] == 30
    assert len(creates(standin)) < 60


def test_a_throttle_in_front_of_envd_is_never_an_error(sandloop, standin):
    standin.rules.append(
        Rule(Fault.ERROR_BEFORE, path="/process", times=5, status=429, text="slow")
    )
    assert run(sandloop, {"run": "true"}).only["verdict"] == "passed"
    assert not standin.alive()
