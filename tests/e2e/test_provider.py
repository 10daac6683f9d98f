"""`sandloop provider`, and with it the conformance of `local` and `host`."""

import json

import pytest
from local_support import busybox_root


def verdicts(done):
    return {check["name"]: check["verdict"] for check in json.loads(done.stdout)["checks"]}


def not_passed(done):
    checks = json.loads(done.stdout)["checks"]
    assert len(checks) >= 50
    assert [check for check in checks if check["verdict"] == "failed"] == []
    return {check["needs"] for check in checks if check["verdict"] == "refused"}


def test_list(sandloop):
    rows = {row["name"]: row for row in json.loads(sandloop("provider", "list", "--json").stdout)}
    assert "memory" in rows["local"]["capabilities"]
    assert "memory" not in rows["host"]["capabilities"]
    assert rows["host"]["summary"] in sandloop("provider", "list").stdout


def test_doctor_tries_each_step(each_user):
    report = json.loads(each_user("provider", "doctor", "--json").stdout)
    assert (report["provider"], report["ok"]) == ("local", True)
    assert [step["name"] for step in report["steps"]] == ["open", "create", "exec", "destroy"]
    text = each_user("provider", "doctor").stdout
    assert report["facts"]
    assert all(f"{key}=" in text for key in report["facts"])


def test_doctor_stops_at_a_failure_and_advises(sandloop):
    done = sandloop("provider", "doctor", "host", "--set", "sandbox.disk=1G", status=2)
    assert done.stdout.splitlines()[-1].startswith("FAILED create a sandbox")
    assert "E3004" in done.stderr
    assert "help: " in done.stderr
    done = sandloop("provider", "doctor", "nowhere", "--json", status=4)
    assert json.loads(done.stdout)["steps"][0]["error"]["code"] == "E8001"


def test_local_conforms(each_user):
    done = each_user("provider", "check", "local", "--json", status=None, timeout=600)
    assert not_passed(done) == {"users"}
    assert done.returncode == 0


def test_host_conforms_and_leaves_nothing(sandloop):
    env = {"TMPDIR": sandloop.folder}
    done = sandloop("provider", "check", "host", "--json", env=env, status=None, timeout=600)
    assert not_passed(done) == {"users", "user", "workdir", "memory", "processes", "disk"}
    assert list(sandloop.folder.iterdir()) == []


@pytest.mark.release
def test_the_suite_needs_only_busybox(sandloop):
    rootfs = f"sandbox.rootfs={busybox_root(sandloop.folder)}"
    done = sandloop("provider", "check", "local", "--set", rootfs, "--json", status=None)
    assert not_passed(done) == {"users"}


def test_a_failed_check_says_why_and_fails_the_command(sandloop):
    only = "--only", "files.big", "--only", "command.argv"
    done = sandloop("provider", "check", "local", "--set", "sandbox.disk=1M", *only, status=1)
    assert "failed  files.big" in done.stdout
    assert "E4005" in done.stdout
    assert done.stdout.endswith("local: 1 passed, 0 refused as unsupported, 1 failed\n")


def test_only_takes_groups_and_refuses_unknown_names(sandloop):
    done = sandloop("provider", "check", "host", "--only", "sandbox", "--json")
    assert verdicts(done) == {
        "sandbox.user": "refused",
        "sandbox.workdir": "refused",
        "sandbox.fresh": "passed",
    }
    done = sandloop("provider", "check", "host", "--only", "files.lsit", status=2)
    assert '"files.list"' in done.stderr
