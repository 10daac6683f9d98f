"""Daytona's own Python SDK against the stand-in, and sandloop's requests against the SDK's."""

import asyncio
import gc
import re

import pytest
from conftest import wait_until
from daytona_standin import DaytonaStandIn
from standin.fixture import put_in_force

SDK_NOISE = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::ResourceWarning")
pytestmark = [pytest.mark.release, SDK_NOISE]  # little C runs here, so a release build will do


@pytest.fixture
def daytona(start_standin, monkeypatch):
    """Without TLS, as the SDK's clients have roots of their own."""
    return put_in_force(start_standin(kind=DaytonaStandIn, certificate=None), monkeypatch)


@pytest.fixture
def sdk():
    yield pytest.importorskip("daytona")
    gc.collect()  # it never closes its sockets


@pytest.fixture
def client(sdk, daytona, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)  # it reads .env
    address = {"api_url": daytona.url, "api_key": daytona.settings.api_key}
    return sdk.Daytona(
        sdk.DaytonaConfig(**address, otel_enabled=False, use_deprecated_polling=True)
    )


def test_one_shot_output_is_merged_and_not_exact(sdk, client):
    box = client.create()
    done = box.process.exec(r"printf '%s\377' $A; pwd >&2; exit 3", cwd="/tmp", env={"A": "a"})
    assert (done.exit_code, done.result) == (3, "a\ufffd/tmp\n")
    with pytest.raises(sdk.DaytonaError, match="timeout"):
        box.process.exec("echo lost; sleep 600", timeout=1)


def test_a_session_is_one_shell_and_keeps_lines(sdk, client):
    shell = client.create().process
    shell.create_session("s")
    with pytest.raises(sdk.DaytonaConflictError):
        shell.create_session("s")

    def run(text, **options):
        return shell.execute_session_command(
            "s", sdk.SessionExecuteRequest(command=text, **options)
        )

    run("cd /tmp; export A=a")
    done = run(r"printf '%s\0%s' $A $PWD; echo err >&2; false")
    assert (done.exit_code, done.stdout, done.stderr) == (1, "a/tmp\n", "err\n")
    assert shell.get_session_command("s", run("exit 3").cmd_id).exit_code is None

    name, heard = run("read a; echo got $a >&2", run_async=True).cmd_id, {"out": [], "err": []}
    shell.send_session_command_input("s", name, "it")
    follow = shell.get_session_command_logs_async
    asyncio.run(follow("s", name, heard["out"].append, heard["err"].append))
    assert ("".join(heard["out"]), "".join(heard["err"])) == ("it\n", "got it\n")
    with pytest.raises(sdk.DaytonaError, match="completed"):
        shell.send_session_command_input("s", name, "late")
    shell.delete_session("s")


def test_files_are_exact(sdk, client):
    files, everything = client.create().fs, bytes(range(256)) + b"\r\n"
    files.upload_file(everything, "new/a b")
    assert files.download_file("new/a b") == everything
    with pytest.raises(sdk.DaytonaError):
        files.download_file("absent")


def test_names_lists_quotas_and_lifetimes(sdk, client, daytona):
    def create(name, **more):
        return client.create(sdk.CreateSandboxFromSnapshotParams(name=name, **more))

    daytona.settings.page_size = 2
    boxes = [create(f"n{n}", labels={"odd": str(n % 2)}) for n in range(5)]
    found = client.list(sdk.ListSandboxesQuery(labels={"odd": "0"}))
    assert sorted(box.name for box in found) == ["n0", "n2", "n4"]
    with pytest.raises(sdk.DaytonaConflictError):
        create("n0")
    daytona.settings.max_sandboxes = 5
    with pytest.raises(sdk.DaytonaError, match="Total CPU limit"):
        create("n0")

    boxes[0].delete()
    with pytest.raises(sdk.DaytonaNotFoundError):
        client.get("n0")
    daytona.settings.minute = 0.05
    boxes[1].set_ttl(1)
    wait_until(lambda: daytona.sandboxes[1].state == "expired")


def route(request):
    path = re.sub(r"/(session|command|sandbox|toolbox)/[^/]+", r"/\1/ID", request.path)
    return f"{request.method} {path}"


def names(request):
    return {*request.query, *(request.json() if "json" in request.header("content-type") else ())}


def test_sandloop_says_nothing_that_the_sdk_does_not(sandloop, sdk, client, daytona):
    keys = ["cpus=2", "image=python:3.12", "options.memory_gib=4", "options.disk_gib=5"]
    flags = [f"--set=sandbox.{key}" for key in [*keys, 'network.allow=["a.test", "10.0.0.1"]']]
    env = {"SANDLOOP_DAYTONA_LEASE": "1s", "SANDLOOP_RETRY_DELAY": "50ms"}
    with sandloop.start("exec", "--provider=daytona", *flags, "cat", stdin=-1, env=env) as process:
        wait_until(lambda: daytona.calls("POST", "/ttl/1"))
        process.communicate()
    ours, asked = list(daytona.requests), daytona.sandboxes[-1].asked

    order = sdk.CreateSandboxFromImageParams(
        name="theirs",
        image="python:3.12",
        resources=sdk.Resources(cpu=2, memory=4, disk=5),
        labels=dict(asked["labels"]),
        public=False,
        ttl_minutes=1,
        auto_stop_interval=2,
        auto_delete_interval=0,
        network_block_all=False,
        network_allow_list="10.0.0.1/32",
        domain_allow_list="a.test",
    )
    box = client.create(order)
    theirs = daytona.sandboxes[-1].asked
    assert (asked | {"name": "theirs", "labels": theirs["labels"]}).items() <= theirs.items()

    box.set_ttl(1)
    box.fs._api_client.upload_file(path="/tmp/a", file=b"a")  # its wrapper uses the bulk route
    box.process.create_session("s")
    command = sdk.SessionExecuteRequest(command="read a", run_async=True, suppress_input_echo=True)
    name = box.process.execute_session_command("s", command).cmd_id
    box.process.send_session_command_input("s", name, "a")
    asyncio.run(box.process.get_session_command_logs_async("s", name, print, print))
    list(client.list(sdk.ListSandboxesQuery(name="t", labels={"a": "b"}, limit=1)))
    client.get(box.id).delete()

    known = {}
    for request in daytona.requests[len(ours) :]:
        known.setdefault(route(request), set()).update(names(request))
    for request in ours:
        assert names(request) <= known[route(request)], route(request)
