"""Vercel's own Python SDK against the stand-in, and sandloop's requests against the SDK's."""

import re
import subprocess
from datetime import timedelta

import pytest
from conftest import wait_until
from standin import Fault, Rule

pytestmark = pytest.mark.release  # little C runs here, so once is enough


@pytest.fixture
def sdk(vercel, monkeypatch):
    monkeypatch.setenv("VERCEL_TELEMETRY_DISABLED", "1")
    module = pytest.importorskip("vercel.sandbox.sync")
    options = module.SandboxServiceOptions(base_url=vercel.url)
    with pytest.importorskip("vercel.api").session(service_options=[options]):
        yield module


def test_commands(sdk, vercel):
    with sdk.create_sandbox(env={"A": "a"}) as box:
        script = "echo $A$B $PWD; echo err >&2; exit 3"
        done = box.run_process(
            "sh", ["-c", script], env={"B": "b"}, cwd="/tmp", capture_output=True
        )
        assert (done.returncode, done.stdout, done.stderr) == (3, "ab /tmp\n", "err\n")
        assert box.run_process("cat", input="in", capture_output=True).stdout == "in"
        assert box.run_process("sleep", ["600"], kill_after=0.1).returncode == 137
        sleeper = box.create_process("sleep", ["600"])
        sleeper.terminate()
        assert sleeper.wait() == 143
    assert not vercel.alive()


def test_output_is_not_exact_but_files_are(sdk):
    everything = bytes(range(256))
    with sdk.create_sandbox() as box:
        assert box.run_process("printf", [r"a\377"], capture_output=True).stdout == "a\ufffd"
        box.fs.write_bytes("new/a b", everything)
        assert box.fs.read_bytes("new/a b") == everything
        with pytest.raises(sdk.SandboxPathNotFoundError):
            box.fs.read_bytes("absent")


def test_a_log_is_replayed_and_stdin_has_offsets(sdk, vercel):
    vercel.rules += [
        Rule(Fault.DROP_REPLY, path="/stdin", body="data", times=1),
        Rule(Fault.CUT, path="/logs", times=1, after_bytes=10),
    ]
    with sdk.create_sandbox() as box:
        process = box.create_process("cat", stdin=subprocess.PIPE)
        assert process.communicate(b"once") == ("once", "")
    assert all(rule.fired for rule in vercel.rules)


def test_names_lists_and_lifetimes(sdk, vercel):
    vercel.settings.page_size = 2
    boxes = [sdk.create_sandbox(name=f"n{n}", tags={"odd": str(n % 2)}) for n in range(5)]
    with pytest.raises(sdk.SandboxApiError, match="already exists") as refusal:
        sdk.create_sandbox(name="n0")
    assert refusal.value.status_code == 400
    query = sdk.SandboxQueryByName(name_prefix="n", tag=sdk.TagFilter(key="odd", value="0"))
    assert [box.name for box in sdk.query_sandboxes(query=query)] == ["n0", "n2", "n4"]
    assert sdk.get_sandbox(name="n1").persistent

    for _ in range(2):
        session = boxes[0].extend_execution_time_limit(60)
    assert session.execution_time_limit == timedelta(minutes=7)
    sdk.create_sandbox(execution_time_limit=0.1)
    wait_until(lambda: vercel.sandboxes[-1].state == "expired")


def outline(request):
    """A request's route, and the names of all that it says."""
    route = re.sub(r"(sbx_|cmd_|sandloop-)\w+", "ID", request.path)
    body = request.json() if "json" in request.header("content-type") else {}
    return f"{request.method} {route}", {*request.query, *body}


def test_sandloop_says_nothing_that_the_sdk_does_not(sandloop, sdk, vercel):
    vercel.rules.append(Rule(Fault.DROP_REPLY, "POST", "/v3/", times=1))  # so it looks by name
    vercel.settings.expires = False
    keys = ["cpus=1", "image=custom:v1", 'network.allow=["a.test", "10.0.0.1"]']
    flags = [f"--set=sandbox.{key}" for key in keys]
    env = {"SANDLOOP_VERCEL_LEASE": "6s", "SANDLOOP_RETRY_DELAY": "10ms"}
    with sandloop.start("exec", "--provider=vercel", *flags, "cat", stdin=-1, env=env) as process:
        wait_until(lambda: vercel.calls("POST", "/extend-timeout"))
        process.communicate()
    ours, asked = list(vercel.requests), vercel.sandboxes[-1].asked

    subnets = sdk.NetworkPolicySubnets(allow=["10.0.0.1/32"])
    box = sdk.create_sandbox(
        name="sandloop-sdk",
        image="custom:v1",
        execution_time_limit=600,
        resources=sdk.SandboxResources(vcpus=1),
        persistent=False,
        tags=asked["tags"],
        network_policy=sdk.NetworkPolicy.custom(allow={"a.test": ()}, subnets=subnets),
    )
    assert vercel.sandboxes[-1].asked == asked | {"name": "sandloop-sdk", "timeout": 600_000}
    box.fs.write_bytes("a", b"a")
    box.run_process("cat", ["-"], cwd="/", sudo=True, input="a")
    box.extend_execution_time_limit(1).refresh()
    sdk.get_sandbox(name=box.name)
    query = sdk.SandboxQueryByName(name_prefix="s", tag=sdk.TagFilter(key="a", value="b"))
    list(sdk.query_sandboxes(query=query, page_size=1))
    box.destroy()

    theirs = {}
    for route, names in map(outline, vercel.requests[len(ours) :]):
        theirs.setdefault(route, set()).update(names)
    assert {route for route, _ in map(outline, ours)} == theirs.keys()
    for route, names in map(outline, ours):
        assert names <= theirs[route], route
