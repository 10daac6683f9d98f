"""The asyncio Sandbox."""

import asyncio
import contextlib
import errno
import gc
import logging
import os
import threading

import anyio
import pytest
import sandloop
from conftest import wait_until
from py_support import descriptor_count, on_asyncio, runs, sleeper, until
from sandloop import Provider, Sandbox
from sandloop._calls import ENDED
from standin.faults import Fault, Rule

pytestmark = on_asyncio


@pytest.fixture
async def box():
    async with Sandbox() as opened:
        yield opened


async def test_a_command_gets_its_arguments_input_and_surroundings(box):
    await box.write_file("sub/é.txt", "one\r\n")
    result = await box.exec(
        ["sh", "-c", 'cat é.txt -; echo "$1$N$B$T" >&2; exit 3', "-", "$(x) '"],
        stdin=b"\xff\0",
        env={"N": 7, "B": b"b", "T": True},
        cwd="sub",
    )
    assert (result.stdout_bytes, result.stdout) == (b"one\r\n\xff\0", "one\r\n\ufffd\0")
    assert (result.ending, result.exit_code, result.ok) == ("exited", 3, False)
    assert result.stderr == "$(x) '7btrue\n"
    assert (box.workdir, "files" in box.capabilities) == ("/workspace", True)


@pytest.mark.parametrize(
    ("command", "options", "expected"),
    [
        ("kill -TERM $$", {}, {"ending": "signalled", "signal": 15, "exit_code": None}),
        ("exit 137", {}, {"ending": "exited", "signal": None, "exit_code": 137}),
        ("sleep 600", {"timeout": 0.05}, {"ending": "timed_out"}),
        ("sleep 600", {"idle_timeout": "50ms", "timeout": None}, {"ending": "idle"}),
        ("while :; do :; done", {"cpu_time": 0.05}, {"ending": "cpu_time"}),
        (["nothing"], {}, {"obstacle": "program", "start_errno": errno.ENOENT}),
        ("true", {"cwd": "nowhere"}, {"ending": "not_started", "obstacle": "cwd"}),
        ("echo a; echo b >&2", {"merge_stderr": True}, {"stdout": "a\nb\n", "stderr": ""}),
        ("test -t 1 && echo yes", {"terminal": True}, {"stdout": "yes\r\n"}),
        ("printf 123456789", {"capture": 4}, {"stdout": "1289", "stdout_dropped": 5}),
        ("printf 123456789 >&2", {"capture": 4, "capture_tail": 4}, {"stderr": "6789"}),
    ],
)
async def test_endings_and_options(box, command, options, expected):
    result = await box.exec(command, **options)
    assert {name: getattr(result, name) for name in expected} == expected


async def test_check_raises_with_the_output_so_far(box):
    with pytest.raises(sandloop.CommandFailedError) as failed:
        await box.exec("echo partial; exit 2", check=True)
    assert (failed.value.code, failed.value.result.stdout) == ("E3002", "partial\n")
    with pytest.raises(TimeoutError) as timed_out:
        await box.exec("sleep 600", timeout=0.05, check=True)
    assert (timed_out.value.code, timed_out.value.result.ending) == ("E3001", "timed_out")


async def test_output_is_live_ordered_and_heard_by_the_calling_task(box):
    heard = []

    async def on_line(stream, line):
        assert (asyncio.current_task(), threading.current_thread()) == caller
        heard.append((stream, line))
        await box.write_file(f"{line}.heard", "")

    caller = (asyncio.current_task(), threading.current_thread())
    wait = "w() { until [ -e $1.heard ]; do sleep 0.01; done; }"
    await box.exec(f"{wait}; echo a; w a; echo b >&2; w b; printf c", on_line=on_line, check=True)
    assert heard == [("stdout", "a"), ("stderr", "b"), ("stdout", "c")]


async def test_a_slow_callback_holds_the_command_back_and_loses_nothing(box):
    data, chunks = os.urandom(20_000_000), []

    async def on_stdout(chunk):
        if not chunks:
            await asyncio.sleep(0.5)
            assert not await box.exists("done")
        chunks.append(chunk)

    await box.write_file("data", data)
    await box.exec("cat data; touch done", on_stdout=on_stdout, check=True)
    assert b"".join(chunks) == data


async def test_a_callback_that_raises_kills_the_command(box):
    command = sleeper()
    with pytest.raises(ZeroDivisionError):
        await box.exec(f"{' '.join(command)} & yes >&2", on_stderr=lambda _: 1 / 0)
    assert not runs(command)
    assert (await box.exec("true")).ok


async def test_files(box, tmp_path):
    await box.write_file("a/run", b"#!/bin/sh\necho ran", mode=0o755)
    with pytest.raises(ValueError, match="mode"):
        await box.write_file("a/run", "", mode=0)
    await box.exec("ln -s run a/link; mkdir a/sub; printf '\\377' > a/sub/$(printf '\\376')")
    assert (await box.exec(["a/run"])).stdout == "ran\n"
    listed = [(entry.name, entry.kind) for entry in await box.list_folder("a")]
    assert listed == [("link", "link"), ("run", "file"), ("sub", "folder")]
    [odd] = await box.list_folder("a/sub")
    assert (odd.size, await box.read_bytes(f"a/sub/{odd.name}")) == (1, b"\xff")
    with pytest.raises(UnicodeDecodeError):
        await box.read_text(f"a/sub/{odd.name}")

    await box.copy_out("a", tmp_path / "out")
    await box.remove("a")
    assert not await box.exists("a")
    await box.copy_in(tmp_path / "out", "b")
    saved = await box.checkpoint("b")
    async with Sandbox() as other:
        await other.restore(saved)
        assert await other.read_text("b/link") == "#!/bin/sh\necho ran"


@pytest.mark.parametrize(
    ("path", "ours", "builtin"),
    [
        ("missing", sandloop.PathNotFoundError, FileNotFoundError),
        ("/etc", sandloop.PathIsFolderError, IsADirectoryError),
        ("locked", sandloop.PathDeniedError, PermissionError),
        ("large", sandloop.FileTooLargeError, OSError),
    ],
)
async def test_file_errors_are_also_the_usual_ones(box, path, ours, builtin):
    await box.exec("touch locked; chmod 0 locked; seq 100 > large")
    with pytest.raises(ours, match=path) as raised:
        await box.read_bytes(path, max_size=10)
    assert isinstance(raised.value, builtin)


async def test_options_are_enforced(tmp_path):
    (tmp_path / "in").write_text("mounted")
    options = {"memory": "64MB", "disk": 1 << 20, "workdir": "/w", "mounts": [f"{tmp_path}:/m"]}
    async with Sandbox("local", **options) as box:
        assert (await box.exec("pwd; cat /m/in; touch /m/out")).stdout == "/w\nmounted"
        assert (await box.exec(["tail", "/dev/zero"])).ending == "out_of_memory"
        with pytest.raises(sandloop.FileError, match="E4005"):
            await box.write_file("big", bytes(2 << 20))
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"provider": "lokal"}, sandloop.ProviderError, "lokal"),
        ({"cpus": 1}, sandloop.UnsupportedError, "cpus"),
        ({"memory": "much"}, sandloop.InvalidArgumentError, "memory"),
        ({"memory": 0}, ValueError, "memory: it must be above zero"),
        ({"ttl": -1}, ValueError, "ttl"),
        ({"network": "some"}, ValueError, "unknown network"),
        ({"mounts": ["/tmp"]}, ValueError, "not a mount"),
        ({"network": {"allow": ["a"]}}, ValueError, "a list of hosts"),
        ({"metadata": {"a=b": "c"}}, sandloop.InvalidArgumentError, "'a' has = in its name"),
        ({"metadata": {"a": ["b"]}}, TypeError, "a must be text"),
        ({"metadata": {1: "b"}}, TypeError, "name must be str"),
        ({"options": ["a=b"]}, TypeError, "expected a mapping"),
        ({"user": 0}, TypeError, "not int"),
        ({"workdir": "/a\0b"}, ValueError, "null byte"),
    ],
)
async def test_bad_options_are_refused(options, error, words):
    with pytest.raises(error, match=words):
        await Sandbox(**options).open()


async def test_it_must_be_open():
    box = Sandbox()
    with pytest.raises(sandloop.ClosedError, match="not open"):
        await box.exec("true")
    async with box:
        with pytest.raises(ValueError, match="open already"):
            await box.open()
    await box.close()
    with pytest.raises(sandloop.ClosedError):
        await box.exists("a")


async def test_cancelling_a_command_kills_it_and_no_other(box):
    doomed, spared = sleeper(), sleeper()
    tasks = [asyncio.create_task(box.exec(command)) for command in (doomed, spared)]
    await until(lambda: runs(doomed) and runs(spared))
    tasks[0].cancel()
    with pytest.raises(asyncio.CancelledError):
        await tasks[0]
    assert (runs(doomed), runs(spared)) == (False, True)
    await box.kill_all()
    assert (await tasks[1]).ending == "cancelled"


async def leave_a_server_and_wait(command):
    async with Sandbox() as box:
        await box.exec(f"{' '.join(command)} &")
        await box.exec("sleep 600")


async def test_cancelling_a_task_cleans_up_whenever_it_comes_and_however_often():
    async with Provider():  # so that the first count has the thread's own descriptors
        pass
    gc.collect()
    before, command = descriptor_count(), sleeper()
    for turns in range(60):
        task = asyncio.create_task(leave_a_server_and_wait(command))
        await asyncio.sleep(turns**2 / 50_000)
        while task.cancel():
            await asyncio.sleep(0)
        assert task.cancelled()
        assert not runs(command)
    del task
    gc.collect()
    await until(lambda: descriptor_count() <= before)


async def test_a_cancel_scope_of_anyio_waits_for_the_clean_up():
    command = sleeper()
    async with anyio.create_task_group() as group:
        group.start_soon(leave_a_server_and_wait, command)
        await until(lambda: runs(command))
        group.cancel_scope.cancel()
    assert not runs(command)


async def test_closing_ends_what_still_uses_it():
    command = sleeper()
    async with Provider("local") as provider:
        assert (provider.name, "memory" in provider.capabilities) == ("local", True)
        box = Sandbox(provider)
        await box.open()
        task = asyncio.create_task(box.exec(command))
        await until(lambda: runs(command))
    assert not runs(command)
    for use in task, box.exec("true"), Sandbox(provider).open():
        with pytest.raises(sandloop.ClosedError):
            await use
    await box.close()


async def test_a_second_close_waits_too(standin):
    box = Sandbox("e2b")
    await box.open()
    first = asyncio.create_task(box.close())
    await asyncio.sleep(0)
    await box.close()
    assert not standin.alive()
    await first


async def test_closing_ends_an_open_that_is_under_way():
    box = Sandbox()
    opening = asyncio.create_task(box.open())
    await asyncio.sleep(0)
    await box.close()
    await box.open()
    with pytest.raises(sandloop.ClosedError):
        await opening
    assert (await box.exec("true")).ok
    await box.close()


async def test_a_cancellation_is_not_lost_behind_a_callbacks_exception(box):
    def fail(_):
        asyncio.current_task().cancel()
        raise KeyError

    async def handle_and_go_on():
        with contextlib.suppress(KeyError):
            await box.exec("echo; sleep 600", on_stdout=fail)
        await asyncio.sleep(0)  # it comes here if the clean-up was too quick to need a wait

    task = asyncio.create_task(handle_and_go_on())
    await asyncio.wait([task])
    assert task.cancelled()


async def test_one_that_is_forgotten_is_destroyed():
    command, box = sleeper(), Sandbox()
    await box.open()
    await box.exec(f"{' '.join(command)} &")
    await until(lambda: runs(command))
    del box
    await until(lambda: not runs(command))


async def test_many_at_once_and_from_other_loops():
    async def attempt(provider, number):
        async with Sandbox(provider) as box:
            await box.write_file("n", str(number))
            return int((await box.exec(["cat", "n"])).stdout)

    async def hundred(provider):
        return await asyncio.gather(*(attempt(provider, number) for number in range(100)))

    async with Provider() as provider:
        elsewhere = asyncio.to_thread(asyncio.run, hundred(provider))
        assert await asyncio.gather(hundred(provider), elsewhere) == [list(range(100))] * 2


async def test_a_kept_one_can_be_entered(binary):
    async with Sandbox(keepable=True) as box:
        await box.write_file("note", "still here")
        kept = await box.keep()
    words = [binary, "kept", "enter", kept, "--", "cat", "note"]
    assert (await anyio.run_process(words)).stdout == b"still here"
    async with Sandbox() as box:
        with pytest.raises(ValueError, match="not keepable"):
            await box.keep()


async def test_a_keep_that_is_cancelled_too_late_tells_the_id(binary, caplog):
    async with Sandbox(keepable=True) as box:
        call, task = box._call, asyncio.create_task(box.keep())
        await asyncio.sleep(0)
        wait_until(lambda: call.look()[0] == ENDED)  # which the blocked loop does not hear
        task.cancel()
        await asyncio.wait([task])
    [warning] = caplog.records
    assert task.cancelled()
    assert warning.args[0].encode() in (await anyio.run_process([binary, "kept", "list"])).stdout


async def test_a_cloud_and_its_warnings(standin, caplog):
    standin.rules.append(Rule(Fault.DROP_REPLY, method="POST", path="/sandboxes$", times=1))
    async with Provider("e2b", {"retry_delay": "10ms"}) as provider, Sandbox(provider) as box:
        assert [sandbox.id for sandbox in standin.alive()] == [box.id]
        assert (await box.exec("echo far")).stdout == "far\n"
    assert not standin.alive()
    assert ("sandloop", logging.WARNING) in [record[:2] for record in caplog.record_tuples]
