"""Creating and destroying through faults, on every remote provider: none is doubled or left.

The fixtures fail any test that leaves a sandbox behind.
"""

import json
import signal

import pytest
from conftest import wait_until
from remotes import CLOUDS, remote_fixture

pytest_plugins = ["kube_standin.fixture"]

remote = remote_fixture(*CLOUDS, "kubernetes", "podman", "docker")
cloud = remote_fixture(*CLOUDS)

PASSING = ("DROP_REPLY", "RESET_BEFORE", "RESET_AFTER", "ERROR_BEFORE", "ERROR_AFTER")


# ---- Creates ----


def test_a_create_whose_reply_is_lost_is_destroyed_before_the_next(remote):
    census = remote.take_census()
    for fault in ("DROP_REPLY", "ERROR_AFTER"):
        remote.fail("create", fault, times=1)
    assert remote.shell("echo ok").stdout == "ok\n"
    assert remote.steps("create", "destroy")[:5] == ["create", "destroy"] * 2 + ["create"]
    assert (len(remote.calls("create")), census.most) == (3, 1)


def test_a_sandbox_that_appears_after_all_is_over_is_destroyed(remote):
    remote.wait_long_for_landings()
    remote.fail("create", "LATE", times=1, seconds=0.7)
    remote.refuse("create", 401)
    remote.shell("true", status=125)
    wait_until(lambda: remote.calls("create")[0].status)
    assert remote.calls("destroy")
    assert remote.calls("list")[-1].time - remote.calls("create")[0].time >= 0.59


def test_faults_double_no_sandbox_and_bend_no_score(remote):
    census = remote.take_census()
    remote.fail("create", *PASSING, chance=0.5, times=3)
    for step in ("list", "destroy"):
        remote.fail(step, *PASSING, skip=1, chance=0.3, times=2)
    done = remote.run({"run": "true", "repeat": 4}, "--jobs", 2, status=None)
    assert len(done.results) == 4
    assert {"passed"} <= set(done.column("verdict")) <= {"passed", "error"}
    assert census.most == 1


def test_a_key_that_is_revoked_stops_the_run(remote):
    remote.refuse("create", 401, skip=2)
    done = remote.run({"run": "sleep 600", "repeat": 500}, "--jobs", 12, status=3)
    assert ("E1001" if remote.name in CLOUDS else "E100") in done.process.stderr
    assert len(remote.calls("create")) < 20


# ---- Rate limits ----


def test_retry_after_is_honoured(remote):
    remote.fail("create", "RATE_LIMIT", times=1, retry_after="1")
    assert remote.run({"run": "true"}).only["verdict"] == "passed"
    refused, served = remote.calls("create")
    assert served.time - refused.time >= 0.99


def test_throttling_is_never_an_error(remote):
    remote.env["SANDLOOP_RETRY_DELAY"] = "5ms"
    remote.fail("create", "DROP_REPLY", times=1)  # so that it has to list, and to destroy
    rules = [remote.refuse(step, 429, times=4) for step in ("create", "list", "destroy")]
    assert remote.run({"run": "true"}).only["verdict"] == "passed"
    assert [rule.fired for rule in rules] == [4, 4, 4]


def test_a_full_quota_queues_attempts(cloud):
    cloud.settings.max_sandboxes = 3
    assert cloud.run({"run": "true", "repeat": 12}).summary["passed"] == 12
    assert cloud.server.fleet.most_live == 3


# ---- Destroys ----


def test_a_destroy_that_fails_is_tried_again(remote):
    remote.fail("create", "DROP_REPLY", times=1)  # a container that has run would remove itself
    first = remote.fail("destroy", "ERROR_BEFORE", times=2)
    remote.fail("destroy", "ERROR_BEFORE", skip=1, times=2)
    assert remote.run({"run": "true"}).only["verdict"] == "passed"
    assert first.fired == 2


@pytest.mark.whole_engine
def test_a_survivor_is_named_and_collected(remote):
    remote.fail("create", "DROP_REPLY", times=1)
    remote.fail("destroy", "ERROR_BEFORE")
    done = remote.run({"run": "true"}, status=1)
    (survivor,) = remote.alive()
    assert survivor.id in done.process.stderr
    assert survivor.id in json.dumps(done.summary)
    remote.rules.clear()
    remote("gc", "--provider", remote.name)


# ---- The owner's end ----


def test_an_interrupt_leaves_none_running_or_being_created(remote):
    remote.fail("create", "STALL_REPLY", skip=2, seconds=0.5)
    with remote.start({"run": "sleep 600", "repeat": 20}, "--jobs", 6) as process:
        wait_until(lambda: len(remote.alive()) > 2)
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert process.returncode == 130


def test_gc_removes_what_a_killed_run_left_and_nothing_else(cloud):
    cloud.settings.page_size = 2
    with cloud.start({"run": "sleep 600", "repeat": 5}) as process:
        wait_until(lambda: sum(bool(box.processes) for box in cloud.server.sandboxes) == 5)
        cloud("gc", "--provider", cloud.name)
        listed = cloud.listed()
        process.kill()
    assert {row["id"] for row in listed} == {box.id for box in cloud.alive()}
    assert [row["state"] for row in listed] == ["running"] * 5
    image = {"e2b": "base", "vercel": "vercel/sandbox/universal:latest", "daytona": ""}[cloud.name]
    assert {row["image"] or "" for row in listed} == {image}
    assert all(0 <= row["age_ms"] < 600_000 for row in listed)

    stranger = cloud.server.sandboxes[0]
    ours, stranger.metadata = stranger.metadata, {"team": "another"}
    cloud("gc", "--provider", cloud.name)
    assert cloud.server.alive() == [stranger]
    stranger.metadata = ours
    cloud("gc", "--provider", cloud.name)


def test_a_lease_is_renewed_and_ends_with_its_owner(cloud):
    cloud.set(lease="3s")
    cloud.settings.minute = 3  # Daytona's unit
    cloud.settings.expires = False
    lost = cloud.fail("renew", "DROP_REPLY", "ERROR_AFTER", times=2)
    with cloud.hold() as process:
        (box,) = cloud.server.sandboxes
        wait_until(lambda: lost.fired == 2 and box.end_at > box.started_at + 3.5)
        process.kill()
    cloud.settings.expires = True
    cloud.await_none_left()
    last = cloud.calls("renew")[-1].time - cloud.records[0].time  # before the create was sent
    assert box.state == "expired"
    assert box.end_at - box.started_at < last + 3 + 1.5  # about a lease after the last word
