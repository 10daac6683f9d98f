"""The official E2B SDK against the stand-in, which shows that the stand-in speaks E2B."""

import io
import os

import pytest
from conftest import processes_with, wait_until
from e2b_standin import Fault, Rule

e2b = pytest.importorskip("e2b")
pytestmark = pytest.mark.release  # no C runs here, so once is enough

Sandbox = e2b.Sandbox
real_users = pytest.mark.skipif(os.getuid() != 0, reason="only root can give it two users")


@pytest.fixture(autouse=True)
def _only_the_standin(standin):
    """No test may leave the SDK with its default URLs."""


@pytest.fixture
def box(standin):
    return Sandbox.create()


def all_pages(paginator):
    pages = []
    while paginator.has_next:
        pages.append(paginator.next_items())
    return pages


def test_create_describe_and_kill(standin):
    box = Sandbox.create(timeout=100, metadata={"run": "r1"}, envs={"A": "1"})
    info = box.get_info()
    assert (info.metadata, info.state, info.envd_version) == ({"run": "r1"}, "running", "0.6.13")
    assert (info.end_at - info.started_at).total_seconds() == pytest.approx(100, abs=5)
    assert box.is_running()
    assert box.commands.run("echo $A$B", envs={"B": "2"}).stdout == "12\n"
    assert standin.url.startswith("https://127.0.0.1:")

    assert box.kill()
    assert not box.kill()
    assert not box.is_running()
    assert [each.state for each in standin.sandboxes] == ["killed"]


def test_refusals(standin):
    with pytest.raises(e2b.AuthenticationException):
        Sandbox.create(api_key="e2b_" + "f" * 40)
    with pytest.raises(e2b.SandboxException, match="not found"):
        Sandbox.create("absent")
    with pytest.raises(e2b.SandboxException, match="400"):
        Sandbox.create(timeout=3601)
    with pytest.raises(e2b.SandboxException, match="allowed domains"):
        Sandbox.create(network={"allow_out": ["example.test"]})
    assert not standin.sandboxes


def test_both_kinds_of_429(standin, box):
    standin.settings.max_sandboxes = 1
    with pytest.raises(e2b.RateLimitException, match=r"concurrent E2B sandboxes \(1\)"):
        Sandbox.create()
    box.pause()
    Sandbox.create()
    with pytest.raises(e2b.RateLimitException):
        box.connect()
    standin.settings.creates_per_second = 0
    with pytest.raises(e2b.RateLimitException, match="Rate limit exceeded"):
        Sandbox.create()


def test_commands(box):
    done = box.commands.run("pwd; id -un; echo e >&2")
    assert (done.stdout, done.stderr, done.exit_code) == ("/home/user\nuser\n", "e\n", 0)
    assert box.commands.run("pwd", cwd="/tmp").stdout == "/tmp\n"
    assert box.commands.run("python3 -c 'print(6 * 7)'").stdout == "42\n"
    assert len(box.commands.run("yes | head -c 5000000").stdout) == 5000000
    with pytest.raises(e2b.CommandExitException) as failure:
        box.commands.run("exit 3")
    assert (failure.value.exit_code, failure.value.error) == (3, "exit status 3")
    with pytest.raises(e2b.InvalidArgumentException):
        box.commands.run("true", cwd="/absent")
    with pytest.raises(e2b.AuthenticationException):
        box.commands.run("true", user="nobody")


@real_users
def test_users_are_real(box):
    box.commands.run("mkdir /workspace && touch /usr/local/bin/x", user="root")
    box.files.write("/workspace/mine", "x")
    assert box.commands.run("stat -c %U /workspace /workspace/mine").stdout == "root\nuser\n"
    with pytest.raises(e2b.CommandExitException, match="Permission denied"):
        box.commands.run("touch /workspace/other")


def test_sandboxes_are_apart_and_die_whole(box, tmp_path):
    marker = f"sleep 600.{os.getpid()}"
    box.files.write(str(tmp_path / "inside"), "x")
    box.commands.run(f"setsid sh -c '{marker}; :' >/dev/null 2>&1 &")
    assert not (tmp_path / "inside").exists()
    assert not Sandbox.create().files.exists(str(tmp_path / "inside"))
    assert box.commands.run("test -w /usr/bin || echo read-only", user="root").stdout
    wait_until(lambda: processes_with(marker))
    box.kill()
    assert not processes_with(marker)


def test_stdin(box):
    command = box.commands.run("cat", background=True, stdin=True)
    for piece in ("one ", "x" * 300000):
        box.commands.send_stdin(command.pid, piece)
    box.commands.close_stdin(command.pid)
    assert command.wait().stdout == "one " + "x" * 300000


def test_a_terminal(box):
    terminal, seen = box.pty.create(e2b.PtySize(rows=24, cols=80)), []
    box.pty.resize(terminal.pid, e2b.PtySize(rows=30, cols=100))
    box.pty.send_stdin(terminal.pid, b"stty size; exit\n")
    terminal.wait(on_pty=seen.append)
    assert b"30 100" in b"".join(seen)


def test_output_is_discarded_while_detached(standin, box):
    command = box.commands.run("read a; echo lost; read b; echo kept", background=True, stdin=True)
    process = standin.sandboxes[0].processes[0]
    command.disconnect()
    wait_until(lambda: not process.listeners)
    box.commands.send_stdin(command.pid, "\n")
    wait_until(lambda: process.discarded)
    assert [each.pid for each in box.commands.list()] == [command.pid]

    again = box.commands.connect(command.pid)
    box.commands.send_stdin(command.pid, "\n")
    assert again.wait().stdout == "kept\n"
    assert box.commands.list() == []


def test_an_exit_is_retained_for_a_while(standin, box):
    command = box.commands.run("echo gone", background=True)
    command.wait()
    assert box.commands.connect(command.pid).wait().stdout == ""
    standin.settings.exit_retention = 0
    with pytest.raises(e2b.NotFoundException):
        box.commands.connect(command.pid)


def test_the_end_waits_for_the_pipes(box):
    assert box.commands.run("echo early; (sleep 0.3; echo late) &").stdout == "early\nlate\n"


def test_a_signal_reaches_one_pid(box):
    command = box.commands.run("sleep 600 & echo $$ $! >/tmp/pids; wait", background=True)
    wait_until(lambda: box.files.exists("/tmp/pids") and box.files.read("/tmp/pids"))
    parent, child = map(int, box.files.read("/tmp/pids").split())
    assert parent == command.pid
    assert command.kill()
    with pytest.raises(e2b.CommandExitException) as failure:
        command.wait()
    assert (failure.value.exit_code, failure.value.error) == (-1, "signal: killed")
    assert box.commands.run(f"kill -0 {child}").exit_code == 0


def test_a_deadline_kills_the_process(standin, box):
    box.commands.run("true")  # or the deadline would have to cover a handshake
    with pytest.raises(e2b.TimeoutException):
        box.commands.run("sleep 600", timeout=1)
    processes = standin.sandboxes[0].processes
    wait_until(lambda: len(processes) == 2 and processes[1].end)
    assert processes[1].end["status"] == "signal: killed"


def test_files(box):
    data = bytes(range(256)) * 5000 + b"\r\n"
    assert box.files.write("new dir/a b", data).path == "/home/user/new dir/a b"
    box.files.write("~/stream", io.BytesIO(data))
    box.files.write("packed", data, gzip=True)
    box.files.write_files([{"path": f"/tmp/{name}", "data": name} for name in ("x", "y/é")])
    for path in ("new dir/a b", "stream", "packed"):
        assert box.files.read(path, format="bytes") == data
    assert box.files.read("/tmp/y/é") == "y/é"

    info = box.files.get_info("stream")
    assert (info.size, info.mode, info.owner, info.type) == (
        len(data),
        0o644,
        "user",
        e2b.FileType.FILE,
    )
    assert [each.path for each in box.files.list("/tmp", depth=2)] == [
        "/tmp/x",
        "/tmp/y",
        "/tmp/y/é",
    ]
    assert box.files.make_dir("a/b")
    assert not box.files.make_dir("a/b")
    assert box.files.list("a/b") == []
    assert box.files.rename("stream", "a/c").path == "/home/user/a/c"
    box.files.remove("a")
    assert not box.files.exists("a")
    with pytest.raises(e2b.NotFoundException):
        box.files.read("a/c")
    with pytest.raises(e2b.InvalidArgumentException):
        box.files.read("/tmp")


def test_listing_with_pages_and_filters():
    awkward = {"k": "a b&c=d%20+"}
    boxes = [Sandbox.create(metadata=awkward | {"n": str(n)}) for n in range(5)]
    Sandbox.create()
    boxes[0].pause()
    newest_first = [box.sandbox_id for box in reversed(boxes)]

    def ids(limit=None, **query):
        pages = all_pages(Sandbox.list(e2b.SandboxQuery(**query), limit=limit))
        return [[each.sandbox_id for each in page] for page in pages]

    assert ids(2, metadata=awkward) == [newest_first[:2], newest_first[2:4], newest_first[4:]]
    assert ids(metadata=awkward | {"n": "4"}) == [newest_first[:1]]
    assert ids(state=[e2b.SandboxState.PAUSED]) == [newest_first[4:]]


def test_a_sandbox_is_not_listed_while_it_starts(standin):
    standin.settings.start_seconds = 600
    standin.settings.gateway_seconds = 0.1
    with pytest.raises(ValueError, match="Expecting value"):  # the gateway's 504 is not JSON
        Sandbox.create()
    standin.settings.gateway_seconds = None
    wait_until(standin.alive)
    assert all_pages(Sandbox.list()) == [[]]


def test_pause_and_resume(box):
    command = box.commands.run("read a; echo $a", background=True, stdin=True)
    box.pause()
    assert box.get_info().state == "paused"
    assert not box.is_running()
    with pytest.raises(e2b.NotFoundException):
        box.set_timeout(10)

    resumed = Sandbox.connect(box.sandbox_id)
    again = resumed.commands.connect(command.pid)
    resumed.commands.send_stdin(command.pid, "alive\n")
    assert again.wait().stdout == "alive\n"


def test_expiry(standin, box):
    pausing = Sandbox.create(timeout=1, lifecycle={"on_timeout": "pause"})
    box.set_timeout(1)
    wait_until(lambda: [each.state for each in standin.sandboxes] == ["expired", "paused"])
    assert pausing.get_info().state == "paused"
    with pytest.raises(e2b.NotFoundException):
        box.get_info()


def test_snapshots(box):
    box.files.write("note", "before")
    plain, named = box.create_snapshot(), box.create_snapshot(name="kept")
    box.files.write("note", "after")
    assert named.snapshot_id == "team/kept:default"
    for snapshot in (plain, named):
        assert Sandbox.create(snapshot.snapshot_id).files.read("note") == "before"
    assert all_pages(box.list_snapshots(limit=1)) == [[named], [plain]]
    assert Sandbox.delete_snapshot(named.snapshot_id)
    assert not Sandbox.delete_snapshot(named.snapshot_id)


def test_a_template_build(standin, tmp_path):
    (tmp_path / "tree/deep").mkdir(parents=True)
    (tmp_path / "tree/deep/file").write_text("copied\n")
    (tmp_path / "tool").write_text("#!/bin/sh\necho tool\n")
    template = (
        e2b.Template(file_context_path=tmp_path)
        .from_image("debian:12")
        .set_workdir("/home/user/app")
        .set_envs({"AT_BUILD": "yes"})
        .copy("tree", "tree")
        .copy("tool", "/usr/local/bin/", user="root", mode=0o755)
        .run_cmd("echo $AT_BUILD >built; touch /tmp/gone; seq 250")
    )
    logs = []
    e2b.Template.build(template, "mine:v1", cpu_count=4, on_build_logs=logs.append)
    lines = [entry.message for entry in logs if entry.message.startswith("[stdout]")]
    assert lines == [f"[stdout]: {n}" for n in range(1, 251)]

    assert e2b.Template.exists("mine")
    e2b.Template.assign_tags("mine:v1", ["stable"])
    assert [each.tag for each in e2b.Template.get_tags("mine")] == ["v1", "stable"]
    box = Sandbox.create("mine:stable")
    shown = box.commands.run("cat built tree/deep/file; tool; ls /tmp; echo $AT_BUILD").stdout
    assert shown == "yes\ncopied\ntool\n\n"
    assert box.get_info().cpu_count == 4

    e2b.Template.build(template, "mine:v2")
    assert sum(each.method == "PUT" for each in standin.requests) == 2


def test_a_template_build_that_fails():
    with pytest.raises(e2b.BuildException, match="exit status 7"):
        e2b.Template.build(e2b.Template().from_template("base").run_cmd("exit 7"), "broken")
    with pytest.raises(e2b.SandboxException, match="not found"):
        Sandbox.create("broken")


def test_bytewise_replies_change_nothing(standin):
    standin.rules.append(Rule(Fault.BYTEWISE))
    assert Sandbox.create().commands.run("echo o; echo e >&2").stdout == "o\n"
