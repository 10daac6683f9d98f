"""The real engine behind a proxy that misbehaves: nothing leaks, hangs or bends a score."""

import collections
import json
import re
import resource
import signal
import time

import pytest
from conftest import sized, wait_until
from containers import spare_the_last_look
from fault_proxy import TRANSIENT, Fault, Reply, Rule

CREATE = "/containers/create"


def count(proxy, method, path):
    return sum(r.method == method and bool(re.search(path, r.target)) for r in proxy.records)


def edit_json(**changes):
    def rewrite(reply):
        return Reply(reply.status, json.dumps({**json.loads(reply.body), **changes}).encode())

    return rewrite


class Census:
    """Counts each attempt's containers whenever a create has gone through."""

    def __init__(self, engine):
        self.engine = engine
        self.most = 0

    def __call__(self, record):
        if record.forwarded and CREATE in record.target:
            attempts = [c["Labels"]["sandloop.attempt"] for c in self.engine.containers()]
            self.most = max([self.most, *collections.Counter(attempts).values()])


def run_through_faults(docker, attempts, mode):
    census = Census(docker.engine)
    rules = [
        Rule([*TRANSIENT, Fault.FORWARD_LATE], path=CREATE, chance=1 / 3, seconds=0.05),
        Rule(TRANSIENT, path="/(containers|exec|events)", chance=1 / 3),
    ]
    for rule in rules:
        rule.retry_after = "0"
    job = docker.job(
        attempts, "cat a", files={"a": "{{id}}"}, **{"pass": {"stdout_equals": "{{id}}"}}
    )
    with docker.proxy(*rules, seed=7, on_record=census) as proxy:
        spare_the_last_look(proxy)
        docker("run", job, *docker.flags(mode), "--jobs=6", status=None, timeout=1000)

    verdicts = collections.Counter(result["verdict"] for result in docker.results())
    print(verdicts, count(proxy, "POST", CREATE), "creates")
    assert verdicts["passed"] + verdicts["error"] == attempts
    assert census.most == 1
    assert not docker.engine.containers()
    return verdicts, count(proxy, "POST", CREATE)


@pytest.mark.release
def test_many_creates_with_a_third_of_the_calls_faulted(docker):
    verdicts, creates = run_through_faults(docker, sized(200, 50), "exec=guest")
    assert creates >= sized(300, 55)
    assert verdicts["passed"] > sized(130, 20)


def test_faults_never_become_failures(docker, mode):
    run_through_faults(docker, 16, mode)


def test_a_destroy_that_conflicts_twice_is_retried(docker):
    never_started = Rule(Fault.ERROR_BEFORE, path="/attach", times=1)  # or it would remove itself
    refusal = Rule(Fault.REPLACE, "DELETE", times=2, reply=Reply(409, b'{"message":"no"}'))
    ended = Rule(Fault.REPLACE, path="/wait", reply=Reply(200, b'{"Error":{"Message":"busy"}}'))
    with docker.proxy(never_started, refusal, ended) as proxy:
        docker("run", docker.job(1), *docker.flags())
    assert [r.status for r in proxy.records if r.method == "DELETE"] == [None, None, 204, 204]


@pytest.mark.release
@pytest.mark.parametrize(
    ("stall", "step", "named"),
    [
        (Fault.STALL_BODY, "/info", "/info"),
        (Fault.STALL_BODY, CREATE, CREATE),
        (Fault.STALL_REPLY, "/attach", "/attach"),
        (Fault.STALL_BODY, "/attach", "the guest did not answer"),
        (Fault.STALL_REPLY, "/start", "/start"),
    ],
)
def test_a_stall_in_a_create_ends_on_time_and_is_named(docker, stall, step, named):
    """Only the last try stalls, so that it can have the time to reach the step."""
    first, failures = ("/_ping", 2) if step == "/info" else (CREATE, 3)
    earlier, last = Rule(Fault.ERROR_BEFORE, path=first, times=failures), Rule(stall, path=step)
    with docker.proxy(earlier, last):
        done = docker.shell("true", env={"SANDLOOP_CREATE_TIMEOUT": "7s"}, status=125)
    assert last.fired == 1
    assert named in done.stderr.partition("sandloop: error")[2]


@pytest.mark.parametrize(
    ("method", "path", "reason"),
    [("PUT", "/archive", "files"), ("POST", r"/exec/\w+/start", "run")],
)
def test_a_stall_in_an_attempt_is_an_error_and_frees_its_slot(docker, method, path, reason):
    files = {"a": "a"} if reason == "files" else {}
    with docker.proxy(
        Rule(Fault.STALL_BODY if method != "PUT" else Fault.STALL_REPLY, method, path)
    ) as proxy:
        flags = [*docker.flags("exec=engine"), "--jobs=1"]
        env = {"SANDLOOP_CALL_TIMEOUT": "3s", "SANDLOOP_FILE_TIMEOUT": "2s"}
        docker("run", docker.job(2, files=files), *flags, env=env, status=None)
    assert [(r["verdict"], r["reason"]) for r in docker.results()] == [("error", reason)] * 2
    assert count(proxy, "DELETE", "/containers/") >= 2
    docker.await_none_left()  # a busy engine takes longer than the calls were given


def test_a_stalled_destroy_ends_on_time(docker):
    with docker.proxy(Rule(Fault.STALL_REPLY, "DELETE", times=1)):
        env = {"SANDLOOP_CALL_TIMEOUT": "2s"}
        done = docker("run", docker.job(2), *docker.flags(), env=env, status=None)
    assert [result["verdict"] for result in docker.results()] == ["passed"] * 2
    # The last look for it has the same short time, which a busy engine may miss.
    assert done.returncode == 0 or "sandboxes may be left" in done.stderr, done.stderr
    docker.await_none_left()


def test_a_status_that_comes_late_is_waited_for(docker):
    unknown = Reply(200, b'{"Running":false,"ExitCode":null}')
    with docker.proxy(Rule(Fault.REPLACE, "GET", "/exec/", times=2, reply=unknown)):
        docker.shell("kill -TERM $PPID", "exec=engine", status=143)  # so only the engine knows


def test_a_stream_that_ends_early_and_cleanly_is_no_result(docker):
    class CutStream(Reply):
        def encode(self, *_):
            head = b"HTTP/1.1 101 UPGRADED\r\nUpgrade: tcp\r\nConnection: Upgrade\r\n\r\n"
            return head + b"\1\0\0\0\0\0\0\x0799\npart"

    cut = Rule(Fault.REPLACE_AFTER, "POST", r"/exec/\w+/start", reply=CutStream())
    finished = Rule(Fault.REPLACE, "GET", "/exec/", reply=Reply(200, b'{"ExitCode":0}'))
    with docker.proxy(cut, finished):
        done = docker.shell("echo partial", "exec=engine", status=125)
    assert (done.stdout, "before its output did" in done.stderr) == ("part", True)


def test_containers_queue_when_descriptors_are_short(docker, mode):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))

    docker("run", docker.job(20), *docker.flags(mode), "--jobs=20", preexec_fn=limit)
    assert [result["verdict"] for result in docker.results()] == ["passed"] * 20


def test_a_command_whose_start_is_in_doubt_is_not_sent_again(docker):
    with docker.proxy(Rule(Fault.RESET_AFTER, "POST", r"/exec/\w+/start")) as proxy:
        docker.shell("true", "exec=engine", status=125)
    assert count(proxy, "POST", r"/exec/\w+/start") == 1


def test_split_bytes_change_nothing(docker, mode):
    text = "".join(f"line {n}\n" for n in range(3000))
    with docker.proxy(Rule(Fault.SPLIT)):
        done = docker.shell("cat; echo end >&2", mode, stdin=text)
    assert (done.stdout, done.stderr) == (text, "end\n")


def test_a_cut_stream_is_an_error_and_not_a_failure(docker, mode):
    with docker.proxy():
        process = docker.hold(mode)
    with process:
        assert process.wait() == 125
        assert b"E3005" in process.stderr.read()
    docker.await_none_left()


def test_a_limit_that_the_engine_drops_is_an_error(docker):
    warning = "Your kernel does not support memory limit capabilities. Limitation discarded."
    with docker.proxy(Rule(Fault.REWRITE, path=CREATE, rewrite=edit_json(Warnings=[warning]))):
        assert "dropped a limit" in docker.shell("true", "memory=1G", status=125).stderr
    with docker.proxy(Rule(Fault.REWRITE, path="/info", rewrite=edit_json(PidsLimit=False))):
        assert "E3004" in docker.shell("true", "processes=9", status=125).stderr
        docker.shell("true")


def test_podman_on_cgroup_v2_is_given_the_limits_that_it_denies_having(podman):
    deny = edit_json(CgroupVersion="2", CpuCfsQuota=False, SwapLimit=False)
    with podman.proxy(Rule(Fault.REWRITE, path="/info", rewrite=deny)) as proxy:
        podman.shell("true", "cpus=1")
    (create,) = [json.loads(r.body)["HostConfig"] for r in proxy.records if CREATE in r.target]
    assert (create["NanoCpus"], create["MemorySwap"]) == (10**9, create["Memory"])


def test_an_engine_that_cannot_see_our_files_gets_a_copy_of_the_guest(docker):
    missing = Reply(400, b'{"message":"bind source path does not exist: /c/sandloop-guest-1"}')
    with docker.proxy(Rule(Fault.REPLACE, path=CREATE, times=1, reply=missing)) as proxy:
        assert docker.shell("echo ok").stdout == "ok\n"
    assert count(proxy, "PUT", "/archive") == 1


@pytest.mark.release
def test_an_interrupt_leaves_none_in_engine_mode(docker):
    job = docker.job(60, "sleep 600")
    with docker.start("run", job, *docker.flags("exec=engine"), "--jobs=40") as process:
        wait_until(lambda: sum(c["State"] == "running" for c in docker.engine.containers()) >= 15)
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert process.returncode == 130
    assert not docker.engine.containers()


def test_after_kill_9_running_containers_go_unaided(docker, mode):
    with docker.start(
        "run", docker.job(4, "sleep 600"), *docker.flags(mode), "--jobs=4"
    ) as process:
        wait_until(lambda: sum(c["State"] == "running" for c in docker.engine.containers()) == 4)
        process.kill()
    killed = time.monotonic()
    docker.await_none_left()
    print(f"gone after {time.monotonic() - killed:.1f} s")


@pytest.mark.whole_engine
def test_gc_removes_only_what_a_dead_owner_left(docker):
    with (
        docker.proxy(Rule(Fault.STALL_REPLY, path=CREATE)),
        docker.start("exec", *docker.flags(), "true") as doomed,
    ):
        wait_until(docker.engine.containers)
        doomed.kill()
    docker.env.update(docker.engine.env)
    (abandoned,) = docker.engine.containers()
    # As if made from an image that was committed from the abandoned one.
    config = {"Image": docker.engine.busybox(), "Cmd": ["true"], "Labels": abandoned["Labels"]}
    stranger = docker.engine.call("POST", "/containers/create", config)["Id"]

    with docker.hold():
        listed = docker("list", "--provider=docker", "--json").stdout
        assert [word in listed for word in (abandoned["Id"], '"alive"', stranger)] == [1, 1, 0]
        assert abandoned["Id"][:12] in docker("gc", "--provider=docker", "--dry-run").stdout
        assert len(docker.engine.containers()) == 3
        docker("gc", "--provider=docker")
        assert sorted(c["State"] for c in docker.engine.containers()) == ["created", "running"]
    assert [container["Id"] for container in docker.engine.containers()] == [stranger]
    docker.engine.remove_containers()


def test_a_secret_reaches_only_its_command(docker, mode):
    secret = "made-up-8f3a9c1e"
    run = {"run": 'echo "is $TOKEN"; exit 1', "secrets": ["TOKEN"]}
    job = docker.job(1, run, setup=['[ -z "$TOKEN" ]'], secrets=["TOKEN"])
    with docker.proxy(Rule(Fault.ERROR_AFTER, path=CREATE, times=1)) as proxy:
        done = docker("run", job, *docker.flags(mode), env={"TOKEN": secret})
    stored = [f.read_text() for f in (docker.sandloop.folder / "runs").rglob("*") if f.is_file()]
    assert secret not in "".join([done.stdout, done.stderr, *stored])
    assert docker.results()[0]["stdout"].startswith("is ")
    assert not any(secret.encode() in r.body for r in proxy.records if CREATE in r.target)
