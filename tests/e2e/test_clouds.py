"""The `vercel` and `daytona` providers against their stand-ins, over TLS."""

import base64
import itertools
import json
import os
import random
import threading

import pytest
from conftest import HANG_SECONDS, REPO, conformance_flags, sized, wait_until
from jobs import Run, jsonl
from remotes import CLOUDS, remote_fixture
from standin import Fault

cloud = remote_fixture("vercel", "daytona")
any_cloud = remote_fixture(*CLOUDS)
on_e2b = remote_fixture("e2b")
on_vercel = remote_fixture("vercel")
on_daytona = remote_fixture("daytona")

KEYS = {"vercel": "VERCEL_TOKEN", "daytona": "DAYTONA_API_KEY"}
IMAGES = {"vercel": "custom:v1", "daytona": "python:3.12"}
PASSING = ("RESET_BEFORE", "RESET_AFTER", "DROP_REPLY", "ERROR_BEFORE", "ERROR_AFTER", "CUT")

needs_root = pytest.mark.skipif(os.getuid() != 0, reason="only root can give a stand-in two users")


@pytest.mark.release  # it moves half a gigabyte
@needs_root
def test_the_conformance_suite_passes(cloud):
    words = [cloud.name, "--json", *conformance_flags()]
    report = json.loads(cloud("provider", "check", *words, timeout=600).stdout)
    refused = {check["needs"] for check in report["checks"] if check["verdict"] != "passed"}
    assert (report["failed"], refused) == (0, {"memory", "processes", "disk"})


@pytest.mark.published
def test_cruxeval_gives_the_published_verdicts(cloud, data):
    folder = data / "cruxeval"
    samples, expected = (
        [json.loads(line) for line in (folder / name).read_text().splitlines()[:: sized(16, 80)]]
        for name in ("output_samples.jsonl", "output_expected.jsonl")
    )
    cloud.sandloop.write("samples.jsonl", jsonl(samples))
    cloud.settings.max_sandboxes = 16
    for step in ("upload", "output", "input"):
        cloud.fail(step, *PASSING, chance=0.05)
    inputs = ("--tasks", folder / "cruxeval.jsonl", "--samples", "samples.jsonl", "--out", "out")
    process = cloud(
        "run",
        REPO / "examples/cruxeval/job.yaml",
        *cloud.flags,
        *inputs,
        "--set=retries=0",
        "--set=timeout=60",
        timeout=1100,
    )
    results = Run(process, cloud.sandloop.folder / "out").results
    published = {row["id"]: "passed" if row["passed"] else "failed" for row in expected}
    assert len(published) == sized(500, 100)
    assert {row["task"]: row["verdict"] for row in results} == published


# ---- Output is exact, and commands run once ----


def test_no_byte_is_lost_or_repeated(cloud):
    noise = random.Random(1).randbytes(2 << 20)
    cloud.fail("input", *PASSING, "LATE", chance=0.25, seconds=0.02)
    cloud.fail("output", "CUT", after_bytes=500_000)
    assert cloud.shell("cat", stdin=noise, text=False).stdout == noise
    assert len(cloud.calls("output")) > 4


@pytest.mark.parametrize(
    "harm",
    [lambda _: b"", lambda data: data * 2, bytes.swapcase, lambda data: data[: len(data) // 2]],
    ids=["lost", "repeated", "changed", "cut"],
)
def test_a_damaged_log_changes_nothing(cloud, harm):
    noise, pieces = random.Random(2).randbytes(400_000), itertools.count()
    cloud.settings.damage = lambda data: harm(data) if next(pieces) in (3, 7) else data
    cloud.hurry("2s")  # a line that is lost last is missed at the next heartbeat
    assert cloud.shell("cat", stdin=noise, text=False).stdout == noise
    assert len(cloud.calls("output")) > 1


@pytest.mark.parametrize("step", ["upload", "start", "input"])
def test_any_call_may_be_repeated(any_cloud, step):
    faults = ("GATEWAY_TIMEOUT", "RESET_AFTER", "ERROR_AFTER", "LATE", "RATE_LIMIT")
    running = threading.Event()  # the late call lands on a guest that is in use
    options = {"times": 1, "seconds": 0.05, "until": running.is_set, "retry_after": "0"}
    skipped = int(step == "input")  # so that the faults hit the command's start
    rules = [any_cloud.fail(step, fault, skip=skipped, **options) for fault in faults]
    with any_cloud.hold("echo x >>n; echo up; cat; cat n") as process:
        running.set()
        for number in range(len(rules)):  # each is one more call
            process.stdin.write(b"%d\n" % number)
            assert process.stdout.readline() == b"%d\n" % number
        wait_until(
            lambda: all(call.handled for call in any_cloud.records if call.fault is Fault.LATE)
        )
        assert process.communicate()[0] == b"x\n"
    assert all(rule.fired for rule in rules)
    assert len(any_cloud.calls("create")) == 1


def test_an_upload_that_lands_late_has_another_file_than_the_running_guest(on_e2b):
    running = threading.Event()
    on_e2b.fail("upload", "LATE", times=1, seconds=0, until=running.is_set)
    with on_e2b.hold() as process:
        running.set()
        wait_until(lambda: all(call.handled for call in on_e2b.calls("upload")))
        assert process.communicate(b"still here")[0] == b"still here"
    assert len({call.target for call in on_e2b.calls("upload")}) == len(on_e2b.calls("upload")) > 1


def test_a_silent_stream_is_replaced_and_a_quiet_one_has_heartbeats(cloud):
    cloud.hurry("0.5s")
    cloud.fail("output", "STALL_BODY", times=1)
    with cloud.hold() as process:
        boxes = cloud.server.sandboxes

        def heartbeats(log):
            return sum(len(data) == len("@12345678\n") for _, data in log)

        wait_until(lambda: any(heartbeats(each.log) > 1 for each in boxes[-1].processes))
        assert process.communicate(b"still here")[0] == b"still here"


def test_a_stream_of_other_words_is_replaced(cloud):
    cloud.hurry("0.5s")
    cloud.settings.damage = lambda data: data if len(cloud.calls("output")) > 1 else b"noise\n"
    assert cloud.shell("echo ok").stdout == "ok\n"


def test_input_that_is_refused_goes_to_a_new_connection(cloud):
    rules = [cloud.refuse("input", status, skip=1, times=1) for status in (400, 404, 410)]
    with cloud.hold() as process:
        while not all(rule.fired for rule in rules):
            process.stdin.write(b"more\n")
            assert process.stdout.readline() == b"more\n"
        process.communicate()
    assert (process.returncode, len(cloud.calls("create"))) == (0, 1)


def test_a_long_log_is_left_for_a_new_one(cloud):
    assert cloud.shell("head -c 13000000 /dev/zero", text=False).stdout == bytes(13_000_000)
    assert len(cloud.calls("output")) == 2


# ---- Verdicts ----


def test_endless_output_is_a_timeout(cloud):
    job = {
        "run": "yes",
        "timeout": "1s",
        "retries": 2,
    }  # a stall of the machine is rightly an error
    result = cloud.run(job).only
    assert (result["verdict"], result["reason"]) == ("timeout", "timed_out")


def test_a_command_may_empty_tmp(cloud):
    cloud.fail("output", "CUT", times=1, after_bytes=50_000)
    done = cloud.shell("find /tmp -mindepth 1 -delete; head -c 99999 /dev/zero", "user=root")
    assert (len(done.stdout), len(cloud.calls("upload"))) == (99999, 2)


def test_code_that_kills_the_guest_has_failed(cloud):
    result = cloud.run({"run": "kill -9 -1; sleep 60", "sandbox": {"user": "root"}}).only
    assert (result["verdict"], result["reason"]) == ("failed", "crashed")


def test_a_sandbox_that_is_stopped_is_an_error(cloud):
    with cloud.hold() as process:
        cloud.server.perform(cloud.server.fleet.expire(cloud.server.sandboxes[0]))
        assert process.wait() == 125
        assert b"lifetime ended" in process.stderr.read()


# ---- Lifetimes ----


def test_a_ttl_is_the_far_sides_to_keep(cloud):
    cloud.shell("true", "ttl=90s")
    asked = cloud.server.sandboxes[0].asked
    assert (asked.get("timeout"), asked.get("ttlMinutes")) in ((90_000, None), (None, 2))
    assert (asked.get("persistent"), asked.get("autoDeleteInterval")) in ((False, None), (None, 0))


# ---- Options and settings ----


@pytest.mark.parametrize(
    ("keys", "is_open"), [([], False), (["network=none"], False), (["network=all"], True)]
)
def test_the_network_is_closed_unless_it_is_opened(cloud, keys, is_open):
    cloud.shell("true", *keys)
    asked = cloud.server.sandboxes[0].asked
    closed = asked.get("networkBlockAll") or asked.get("networkPolicy") == {"mode": "deny-all"}
    assert closed is not is_open


def test_what_cannot_be_enforced_is_refused(cloud):
    own = {
        "vercel": {"metadata={a: b, c: d}": "one key"},
        "daytona": {
            "cpus=2": "need an image",
            "options.disk_gib=1.5": "whole number",
            'network.allow=["::1"]': "IPv4",
            'network.allow=["a.test,b.test"]': "IPv4",
            f"network.allow={json.dumps([f'{n}.test' for n in range(11)])}": "10 domains",
        },
    }
    common = {"memory=1G": "GiB", "cpus=1.5": "whole CPUs", 'image="a\\nRUN b"': "one word"}
    for key, words in (common | own[cloud.name]).items():
        assert words in cloud.shell("true", key, status=125).stderr, key
    assert not cloud.calls("create")


def test_an_allowed_host_with_a_port_is_refused(any_cloud):
    said = any_cloud.shell("true", 'network.allow=["a.test:443"]', status=125).stderr
    assert "no port" in said
    assert not any_cloud.calls("create")


@needs_root
def test_an_image_runs_as_an_ordinary_user(cloud):
    assert cloud.shell("id -u", f"image={IMAGES[cloud.name]}", "cpus=2").stdout == "1000\n"


def test_an_unknown_image_is_not_tried_again(cloud):
    assert "E2001" in cloud.run({"run": "true"}, "--image", "absent", status=4).process.stderr
    assert len(cloud.calls("create")) == 1


@pytest.mark.parametrize(("key", "code"), [(None, "E1003"), ("wrong", "E1001"), ("a\nb", "E1001")])
def test_a_bad_key_stops_a_run_at_once(cloud, key, code):
    cloud.env[KEYS[cloud.name]] = key
    assert code in cloud.run({"run": "true", "repeat": 50}, status=3).process.stderr
    assert len(cloud.records) <= 1


def test_the_key_reaches_no_sandbox_and_no_record(cloud):
    key = cloud.settings.api_key
    cloud.refuse("create", 500, times=1, text=json.dumps({"error": {"message": f"bad {key}"}}))
    done = cloud.run({"run": "env; cat /proc/[0-9]*/cmdline"}, "--profile", "ci")
    stored = "".join(path.read_text() for path in done.folder.rglob("*") if path.is_file())
    assert key not in stored + done.process.stdout + done.process.stderr
    assert not any(key.encode() in request.body for request in cloud.records)


# ---- Vercel ----


def test_an_oidc_token_names_its_team_and_project(on_vercel):
    settings = on_vercel.settings
    claims = json.dumps({"owner_id": settings.team, "project_id": settings.project, "a": "???>>>"})
    settings.api_key = f"e30.{base64.urlsafe_b64encode(claims.encode()).decode().strip('=')}.c2ln"
    on_vercel.env |= {"VERCEL_TEAM_ID": None, "VERCEL_PROJECT_ID": None}
    assert "VERCEL_TEAM_ID" in on_vercel.shell("true", status=125).stderr
    on_vercel.env["VERCEL_OIDC_TOKEN"] = "rubbish"
    assert "not a JWT" in on_vercel.shell("true", status=125).stderr
    on_vercel.env["VERCEL_OIDC_TOKEN"] = settings.api_key
    assert on_vercel.shell("echo ok").stdout == "ok\n"
    on_vercel.env["VERCEL_PROJECT_ID"] = "prj_other"
    on_vercel.shell("true", status=None)
    assert any("prj_other" in call.target for call in on_vercel.records)


def test_a_renewal_that_is_repeated_adds_its_time_once(on_vercel):
    on_vercel.set(lease="4.5s")
    on_vercel.settings.expires = False
    on_vercel.fail("renew", "DROP_REPLY")

    def looks():
        return [
            call for call in list(on_vercel.records) if call.method == "GET" and "sbx_" in call.path
        ]

    with on_vercel.hold() as process:
        wait_until(lambda: len(looks()) >= 3)
        process.communicate()
    age = looks()[-1].time - on_vercel.records[0].time  # which came before the create was sent
    assert 4.5 < on_vercel.server.sandboxes[0].timeout_ms / 1000 < age + 4.5 + 1.4


def test_a_guest_that_vercel_cannot_find_is_uploaded_again(on_vercel):
    on_vercel.fail("output", "CUT", times=1, after_bytes=50_000)
    on_vercel.refuse("start", 400, times=1)
    assert len(on_vercel.shell("head -c 99999 /dev/zero").stdout) == 99999
    assert len(on_vercel.calls("upload")) == 2


def test_a_session_that_is_pending_is_waited_for(on_vercel):
    on_vercel.settings.answers_early, on_vercel.settings.start_seconds = True, 0.1
    assert on_vercel.shell("echo ok").stdout == "ok\n"


def test_a_stream_that_vercel_loses_is_not_a_lost_sandbox(on_vercel):
    text = json.dumps({"error": {"code": "sandbox_stream_closed", "message": "closed"}})
    on_vercel.refuse("start", 410, times=2, text=text)
    assert on_vercel.shell("echo ok").stdout == "ok\n"
    assert len(on_vercel.calls("create")) == 1


# ---- Daytona ----


def test_a_log_that_is_refused_is_asked_for_again(on_daytona):
    for fault in ("ERROR_BEFORE", "RESET_AFTER", "RATE_LIMIT"):
        on_daytona.fail("output", fault, times=1, retry_after="0")
    assert on_daytona.shell("echo x >>n; cat n").stdout == "x\n"
    assert len(on_daytona.calls("output")) == 4


def test_a_sandbox_that_failed_to_start_is_destroyed(on_daytona):
    on_daytona.settings.failed_starts = 2
    assert on_daytona.shell("echo ok").stdout == "ok\n"
    assert [box.state for box in on_daytona.server.sandboxes] == ["killed"] * 3


def test_a_new_sandbox_is_found_before_it_is_listed(on_daytona):
    on_daytona.settings.list_lag = 600
    on_daytona.fail("create", "DROP_REPLY", times=1)
    on_daytona.shell("true")
    assert on_daytona.server.fleet.most_live == 1


def test_a_sandbox_that_is_starting_is_deleted_once_it_can_be(on_daytona):
    on_daytona.settings.start_seconds = 1
    with on_daytona.start({"run": "sleep 600"}, "--image", "python:3.12") as process:
        wait_until(on_daytona.alive)
        process.terminate()
        process.communicate()
    assert on_daytona.calls("destroy")[-1].status == 200


def test_a_network_policy_that_is_dropped_is_refused(on_daytona):
    on_daytona.settings.fixed_network = True
    assert "network=all" in on_daytona.shell("true", status=125).stderr
    assert not on_daytona.calls("upload")
    on_daytona.shell("true", "network=all")


def test_the_key_does_not_go_to_a_toolbox_without_tls(on_daytona):
    on_daytona.settings.toolbox_url = on_daytona.server.url.replace("https:", "http:")
    assert "toolboxProxyUrl" in on_daytona.shell("true", status=125).stderr


def test_an_unknown_snapshot_is_named(on_daytona):
    assert "E2001" in on_daytona.shell("true", "options.snapshot=absent", status=125).stderr


def test_a_toolbox_that_is_not_root_tries_sudo(on_daytona):
    on_daytona.settings.toolbox_is_root = False
    sudo = on_daytona.server.root / ".usr-local/bin/sudo"
    sudo.write_text('#!/bin/sh\necho "sudo: a warning" >&2; shift; VIA=sudo exec "$@"\n')
    sudo.chmod(0o755)
    assert on_daytona.shell("echo $VIA", "workdir=/tmp/w").stdout == "sudo\n"
    sudo.write_text("#!/bin/sh\nexit 1\n")
    assert on_daytona.shell("echo $VIA", "workdir=/tmp/w").stdout == "\n"


def test_a_first_connection_that_ends_after_a_warning_is_made_again(on_daytona):
    chmod = on_daytona.server.root / ".usr-local/bin/chmod"
    chmod.write_text('#!/bin/sh\nmkdir /tmp/once && echo warning && exit 1\n/bin/chmod "$@"\n')
    chmod.chmod(0o755)
    assert on_daytona.shell("echo ok").stdout == "ok\n"
    assert (len(on_daytona.calls("create")), len(on_daytona.calls("upload"))) == (1, 2)


def test_a_guest_that_cannot_run_is_explained(on_daytona):
    chmod = on_daytona.server.root / ".usr-local/bin/chmod"
    chmod.write_text("#!/bin/sh\n")
    chmod.chmod(0o755)
    assert "Permission denied" in on_daytona.shell("true", status=125).stderr
    assert len(on_daytona.calls("create")) == 1


@pytest.mark.parametrize(("is_full", "words"), [(True, "filled its disk"), (False, "E3005")])
def test_a_log_that_fails_for_a_full_disk_is_the_codes_doing(on_daytona, is_full, words):
    """The stand-in shares this machine's disk, so a link to /dev/full plays the full one."""
    on_daytona.set(outage_timeout="10m" if is_full else "1s")
    on_daytona.fail("output", "CUT", after_bytes=5000)
    with on_daytona.hold() as process:
        (box,) = on_daytona.server.sandboxes
        if is_full:
            (box.machine.root / "tmp/.sandloop-room").symlink_to("/dev/full")
        on_daytona.fail("start", "ERROR_BEFORE")
        process.stdin.write(bytes(10_000))  # its echo is cut
        process.wait(HANG_SECONDS)
        complaint = process.stderr.read().decode()
    assert words in complaint
    assert ("E3005" in complaint) != is_full
