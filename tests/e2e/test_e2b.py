"""The `e2b` provider against the stand-in, over TLS: what it does, and what it says on the wire."""

import json
import os
import re
from collections import Counter

import pytest
from conftest import REPO, conformance_flags, sized, wait_until
from e2b_standin import TRANSIENT, Fault, Rule
from e2b_support import CREATE, START, account, creates, run, shell  # noqa: F401
from jobs import Run, jsonl


@pytest.mark.release  # it moves half a gigabyte
@pytest.mark.skipif(os.getuid() != 0, reason="only root can give the stand-in two users")
def test_the_conformance_suite_passes(sandloop, standin):
    words = ["e2b", "--json", *conformance_flags()]
    report = json.loads(sandloop("provider", "check", *words, timeout=600).stdout)
    refused = {check["needs"] for check in report["checks"] if check["verdict"] != "passed"}
    assert (report["failed"], refused) == (0, {"memory", "processes", "disk"})
    assert standin.url.startswith("https:")
    assert not standin.alive()


@pytest.mark.published
def test_cruxeval_keeps_its_verdicts_through_faults_and_a_quota(sandloop, standin, data):
    folder = data / "cruxeval"
    stride = sized(8, 40)
    samples = (folder / "output_samples.jsonl").read_text().splitlines()[::stride]
    expected = (folder / "output_expected.jsonl").read_text().splitlines()[::stride]
    published, seen = {}, Counter()
    for row in map(json.loads, expected):
        published[row["id"], seen[row["id"]]] = "passed" if row["passed"] else "failed"
        seen[row["id"]] += 1
    sandloop.write("samples.jsonl", jsonl(map(json.loads, samples)))
    standin.settings.max_sandboxes = 20
    standin.rules.append(Rule(TRANSIENT, chance=0.1, retry_after="0"))

    words = (REPO / "examples/cruxeval/job.yaml", "--provider", "e2b", "--out", "out")
    inputs = ("--tasks", folder / "cruxeval.jsonl", "--samples", "samples.jsonl")
    process = sandloop("run", *words, *inputs, "--set=timeout=60", status=None, timeout=1100)
    results = Run(process, sandloop.folder / "out").results
    errors = [row for row in results if row["verdict"] == "error"]
    graded = {(row["task"], row["sample"]): row["verdict"] for row in results if not row["error"]}
    assert len(results) == 8000 // stride
    assert len(errors) <= 10
    assert all(row["error"]["code"] and row["error"]["message"] for row in errors)
    assert graded.items() <= published.items()
    faulted = sum(bool(each.fault) for each in standin.requests) / len(standin.requests)
    assert faulted == pytest.approx(0.1, abs=sized(0.02, 0.05))
    assert not standin.alive()


@pytest.mark.parametrize("variable", ["E2B_API_URL", "E2B_SANDBOX_URL"])
@pytest.mark.parametrize(
    ("certificate", "why"),
    [("wrong-host", "another host"), ("expired", "has expired"), ("stranger", "trusted CA")],
)
def test_a_bad_certificate_is_refused(sandloop, standin, start_standin, variable, certificate, why):
    impostor = start_standin(certificate=certificate)
    stderr = shell(sandloop, "true", env={variable: impostor.url}, status=125).stderr
    assert "E5002" in stderr
    assert why in stderr
    assert not impostor.requests
    assert len(creates(standin)) <= 1
    assert not standin.alive()


def test_requests_match_the_sdks_field_by_field(sandloop, standin):
    e2b = pytest.importorskip("e2b")
    hosts = ["pypi.test", "10.0.0.0/8"]
    # A lost reply makes it list, and a short lease makes it renew.
    standin.settings.expires = False
    standin.rules.append(Rule(Fault.DROP_REPLY, **CREATE, times=1))
    flags = ("--set", f"sandbox.network.allow={json.dumps(hosts)}", "--set", "sandbox.metadata.a=b")
    words = ("exec", "--provider", "e2b", *flags, "cat")
    with sandloop.start(*words, stdin=-1, env={"SANDLOOP_E2B_LEASE": "6s"}) as process:
        wait_until(lambda: standin.calls("POST", "/timeout"))
        process.communicate()
    count = len(standin.requests)
    ours = {shape(request): request for request in standin.requests}
    ours["GET /v2/sandboxes"] = next(r for r in standin.requests if "metadata" in r.query)
    metadata = ours["POST /sandboxes"].json()["metadata"]
    start = ours["POST /process.Process/Start"].json()["process"]
    key, _, token = ours["GET /v2/sandboxes"].query["metadata"].partition("=")

    network = {"allow_out": hosts, "deny_out": ["0.0.0.0/0"], "allow_public_traffic": False}
    box = e2b.Sandbox.create(timeout=6, metadata=metadata, network=network)
    box.set_timeout(6)
    box.files.write(start["args"][2], b"guest", user="root", gzip=True)
    command = box.commands.run("cat", background=True, stdin=True, user="root", cwd="/", timeout=0)
    box.commands.send_stdin(command.pid, "input")
    command.disconnect()
    e2b.Sandbox.list(e2b.SandboxQuery(metadata={key: token})).next_items()
    box.kill()
    theirs = {shape(request): request for request in standin.requests[count:]}

    assert ours.keys() == theirs.keys()
    assert metadata["a"] == "b"
    for name, request in ours.items():
        assert fields(request) == fields(theirs[name]), name


def shape(request):
    return f"{request.method} {re.sub('/i[a-z0-9]{20}', '/ID', request.path)}"


def leaves(value, path=""):
    if not isinstance(value, dict):
        return {path: value}
    pairs = (leaves(member, f"{path}.{key}").items() for key, member in value.items())
    return {key: leaf for each in pairs for key, leaf in each}


def fields(request):
    """All that a request says. Where a value is bound to differ, only its type counts."""
    transport = ("user-agent", "accept", "accept-encoding", "content-length", "transfer-encoding")
    transport += ("connect-timeout-ms",)  # sandloop keeps its deadlines itself
    telemetry = ("lang", "lang_version", "package_version", "publisher", "sdk_runtime", "system")
    varying = ("e2b-sandbox-id", "x-access-token", "body.process.pid", "body.input.stdin")
    varying += ("body.process.cmd", "body.process.args")
    found = {key.lower(): value for key, value in request.head.headers}
    found |= leaves(request.query, "query")
    if "json" in request.header("content-type"):
        found |= leaves(request.json(), "body")
    return {
        key: type(value) if key in varying else value
        for key, value in found.items()
        if key not in transport + telemetry and value != "identity"  # the default encoding
    }


@pytest.mark.parametrize(
    ("keys", "internet", "public"),
    [
        ([], False, False),
        (["network=none"], False, False),
        (["network=all"], True, False),
        (["options.public_ports=true"], False, True),
    ],
)
def test_the_network_is_closed_unless_it_is_opened(sandloop, standin, keys, internet, public):
    shell(sandloop, "true", *(word for key in keys for word in ("--set", f"sandbox.{key}")))
    asked = standin.sandboxes[0].asked
    assert (asked["secure"], asked["allow_internet_access"]) == (True, internet)
    assert asked["network"] == {"allowPublicTraffic": public}


@pytest.mark.parametrize("limit", ["memory=1G", "cpus=2"])
def test_cpu_and_memory_belong_to_the_template(sandloop, standin, limit):
    stderr = run(sandloop, {"run": "true"}, "--set", f"sandbox.{limit}", status=2).process.stderr
    assert "E3004" in stderr
    assert "template build" in stderr
    assert not creates(standin)


@pytest.mark.parametrize(
    ("env", "status", "code"),
    [
        ({"E2B_API_KEY": None}, 3, "E1003"),
        ({"E2B_API_KEY": "e2b_ffff"}, 3, "E1001"),
        ({"E2B_API_KEY": "e2b_ff\nX-Other: 1"}, 3, "E1001"),
        ({"E2B_DEBUG": "True"}, 2, "E8002"),
        ({"SANDLOOP_E2B_LEASE": "soon"}, 2, "E8002"),
    ],
)
def test_bad_settings_stop_a_run_at_once(sandloop, standin, env, status, code):
    job = {"run": "true", "repeat": 50}
    assert code in run(sandloop, job, env=env, status=status).process.stderr
    assert len(standin.requests) <= 1


def test_white_space_around_a_key_is_ignored(sandloop, standin):
    key = f" {standin.settings.api_key}\r\n"
    assert shell(sandloop, "echo ok", env={"E2B_API_KEY": key}).stdout == "ok\n"


def test_an_unknown_template_is_not_tried_again(sandloop, standin):
    assert "E2001" in run(sandloop, {"run": "true"}, "--image", "absent", status=4).process.stderr
    assert len(creates(standin)) == 1


def test_an_old_envd_gets_the_guest_in_a_form(sandloop, standin):
    standin.settings.envd_version = "0.4.10"
    assert shell(sandloop, "echo ok").stdout == "ok\n"
    assert standin.calls("POST", "/files")[0].header("content-type").startswith("multipart/")


def test_secrets_stay_where_they_belong(sandloop, standin):
    key = standin.settings.api_key
    echo = json.dumps({"message": f"trouble with {key}"})
    standin.rules += [
        Rule(Fault.ERROR_BEFORE, **CREATE, times=1, status=500, text=echo),
        Rule(Fault.ERROR_BEFORE, path=START, skip=1, times=1, status=401),
    ]
    job = {"run": "env; cat /proc/[0-9]*/cmdline | tr '\\0' ' '", "repeat": 2}
    done = run(sandloop, job, "--jobs", 1, "--profile", "ci", status=1)
    stored = "".join(path.read_text() for path in done.folder.rglob("*") if path.is_file())
    assert sorted(done.column("verdict")) == ["error", "passed"]
    assert "E9001" in stored
    for secret in (key, *(box.token for box in standin.sandboxes)):
        assert secret not in stored + done.process.stdout + done.process.stderr
    for request in standin.requests:
        assert bool(request.header("x-api-key")) != bool(request.header("x-access-token"))
        assert key.encode() not in request.body


def test_connections_are_reused_and_sessions_resumed(sandloop, standin):
    run(sandloop, {"run": "true", "repeat": 10}, "--jobs", 1)
    assert standin.connections <= 12  # each sandbox's stream ends with it
    assert standin.connections - standin.resumed_sessions == 2
    assert len(standin.requests) == 1 + 10 * 6
