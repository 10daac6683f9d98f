"""The package in a whole process: the blocking twins, threads, signals, fork and exit."""

import asyncio
import inspect
import pickle
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import unquote, urlparse

import pytest
import sandloop
from conftest import HANG_SECONDS, REPO, wait_until
from py_support import run_python, runs, sleeper, start_python, until
from sandloop import blocking


def public(thing):
    return {name for name in dir(thing) if not name.startswith("_")}


@pytest.mark.parametrize("name", ["Sandbox", "Provider", "Job"])
def test_a_twin_has_the_same_methods_and_signatures(name):
    original, twin = getattr(sandloop, name), getattr(blocking, name)
    assert public(twin) == public(original)
    for method in filter(lambda each: callable(getattr(original, each)), public(original)):
        assert inspect.iscoroutinefunction(getattr(original, method))
        assert not inspect.iscoroutinefunction(getattr(twin, method))
        assert inspect.signature(getattr(twin, method)) == inspect.signature(
            getattr(original, method)
        )


def test_threads_share_a_blocking_sandbox():
    with blocking.Provider() as provider, blocking.Sandbox(provider) as box:
        with ThreadPoolExecutor(8) as pool:
            echoed = pool.map(lambda n: int(box.exec(f"echo {n}").stdout), range(100))
        assert list(echoed) == list(range(100))
        box.exec("echo a; echo b", on_line=lambda _, line: box.write_file(line, ""))
        assert [entry.name for entry in box.list_folder()] == ["a", "b"]


def test_a_blocking_call_refuses_a_coroutine_function():
    async def listen(chunk):
        pass

    with blocking.Sandbox() as box, pytest.raises(TypeError, match="plain function"):
        box.exec("echo", on_stdout=listen)


def test_a_blocking_calls_callback_may_run_a_loop():
    async def give_up():
        async with sandloop.Sandbox() as box:
            with pytest.raises(asyncio.TimeoutError):
                await asyncio.wait_for(box.exec("sleep 600"), 0.01)

    with blocking.Sandbox() as box:
        assert box.exec("echo", on_line=lambda *_: asyncio.run(give_up())).ok


def test_blocking_jobs(tmp_path):
    assert blocking.run_job(REPO / "examples/chat/job.yaml", out=tmp_path).passed == 2
    with blocking.Job(REPO / "examples/trainer/job.yaml") as job:
        samples = [{"program": f"print({n})", "cases": [{"x": 0, "y": 1}]} for n in range(3)]
        assert [result.reward for result in job.submit_all(samples)] == [0, 1, 0]


def test_a_blocking_call_works_where_a_loop_is_running():
    source = """
        import asyncio, sandloop
        async def cell():
            with sandloop.blocking.Sandbox() as box:
                print(box.exec("echo hi").stdout, end="")
        asyncio.run(cell())
    """
    assert run_python(source) == "hi\n"


BLOCKED = """
    import sandloop
    with sandloop.blocking.Sandbox() as box:
        box.exec(input())
"""
AWAITING = """
    import asyncio, sandloop
    async def main():
        async with sandloop.Sandbox() as box:
            await box.exec(input())
    asyncio.run(main())
"""


@pytest.mark.parametrize("source", [BLOCKED, AWAITING], ids=["blocking", "asyncio"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=lambda each: each.name)
def test_nothing_outlives_an_interrupted_process(source, number):
    command = sleeper()
    source = "\n    import signal; signal.signal(2, signal.default_int_handler)" + source
    with start_python(source) as process:
        print(*command, file=process.stdin, flush=True)
        wait_until(lambda: runs(command))
        process.send_signal(number)
        errors = process.communicate(timeout=HANG_SECONDS)[1]
    assert process.returncode == -number
    if number == signal.SIGINT:
        assert errors.endswith("KeyboardInterrupt\n")
        assert not runs(command)
    wait_until(lambda: not runs(command))


def test_what_is_open_at_exit_is_destroyed(standin):
    source = """
        import sandloop
        box = sandloop.blocking.Sandbox("e2b")
        box.open()
        print(box.id)
    """
    assert run_python(source)
    assert (len(standin.sandboxes), standin.alive()) == (1, [])


def test_daemon_threads_end_quietly_at_exit_and_open_no_more(standin):
    source = """
        import atexit, threading
        atexit.register(lambda: [thread.join() for thread in threads])  # it runs after ours
        import sandloop
        running = threading.Barrier(4)
        def work():
            while True:
                try:
                    with sandloop.blocking.Sandbox("e2b") as box:
                        box.exec("echo; sleep 600", on_line=lambda *_: running.wait())
                except Exception as error:
                    print(error)
        threads = [threading.Thread(target=work, daemon=True) for _ in range(3)]
        for thread in threads:
            thread.start()
        running.wait()
    """
    assert run_python(source) == ""
    assert (len(standin.sandboxes), standin.alive()) == (3, [])


def test_a_loop_that_is_closed_midway_takes_its_sandboxes_with_it():
    source = """
        import asyncio, gc, sys, sandloop
        async def main():
            async with sandloop.Sandbox() as box:
                await box.exec(f"echo; {sys.argv[1]}", on_line=lambda *_: loop.stop())
        loop = asyncio.new_event_loop()
        loop.set_exception_handler(lambda *_: None)  # it would say that tasks were pending
        task = loop.create_task(main())
        loop.run_forever()
        input()
        loop.close()
        del task
        gc.collect()
        input()
    """
    command = sleeper()
    with start_python(source, " ".join(command)) as process:
        wait_until(lambda: runs(command))
        print(file=process.stdin, flush=True)
        wait_until(lambda: not runs(command))
        assert process.communicate("\n", timeout=HANG_SECONDS) == ("", "")


def test_time_limits_hold_while_the_event_loop_is_blocked():
    async def block_the_loop(command):
        async with sandloop.Sandbox() as box:
            script = f"{' '.join(command)} & until test -e stop; do echo; sleep 0.01; done; wait"
            task = asyncio.create_task(box.exec(script, idle_timeout=5))
            await until(lambda: runs(command) or task.done())  # a stall may end it unseen
            await box.write_file("stop", "")
            wait_until(lambda: not runs(command))
            return (await task).ending

    assert asyncio.run(block_the_loop(sleeper())) == "idle"


def test_a_forked_child_has_its_own_sandboxes_and_leaves_its_parents_alone():
    source = """
        import os, sys, sandloop
        from sandloop.blocking import Sandbox
        with Sandbox() as box:
            box.write_file("mine", "parent")
            if os.fork() == 0:
                try:
                    box.exec("true")
                except RuntimeError as error:
                    print("fork()" in str(error))
                with Sandbox() as own:
                    print(own.exists("mine"))
                sys.exit()
            os.wait()
            print(box.read_text("mine"))
            reading, writing = os.pipe()
            if os.fork() == 0:  # it holds copies of the descriptors while the parent closes
                os.close(writing)
                os.read(reading, 1)
                os._exit(0)
        print("closed")
    """
    assert run_python(source).split() == ["True", "False", "parent", "closed"]


def test_a_forked_child_exits_cleanly_after_its_parent_has_used_libuvs_threads(tmp_path):
    source = """
        import os, sys, sandloop
        sandloop.blocking.run_job(sys.argv[1], out=sys.argv[2], limit=1)
        if os.fork() == 0:
            sys.exit(7)
        print(os.waitstatus_to_exitcode(os.wait()[1]))
    """
    assert run_python(source, REPO / "examples/chat/job.yaml", tmp_path) == "7\n"


FAMILIES = {
    "0": sandloop.GeneralError,
    "1": sandloop.AuthenticationError,
    "2": sandloop.CreationError,
    "3": sandloop.ExecutionError,
    "4": sandloop.FileError,
    "5": sandloop.NetworkError,
    "6": sandloop.KeptSandboxError,
    "7": sandloop.RepositoryError,
    "8": sandloop.ProviderError,
    "9": sandloop.GuestError,
}


def test_every_code_has_its_family_a_suggestion_and_a_page_and_can_be_pickled():
    table = (REPO / "include/sandloop/error_codes.h").read_text()
    codes = [f"E{int(number):04}" for number in re.findall(r"X\(SL_\w+, (\d+),", table)]
    assert len(codes) > 50
    for code in codes:
        error = pickle.loads(pickle.dumps(sandloop.SandloopError.from_code(code, "why")))
        url = urlparse(error.docs_url)
        assert isinstance(error, FAMILIES[code[1]])
        assert (error.code, error.message) == (code, "why")
        assert str(error) == f"{code}: why\n  help: {error.suggestion}"
        assert error.suggestion in table
        assert f'id="{url.fragment}"' in Path(unquote(url.path)).read_text()


def test_a_users_test_can_raise_one():
    assert str(sandloop.SandboxLostError("gone")).startswith("E3005: gone\n  help: Try again")
    assert (sandloop.FileError("a").code, sandloop.SandloopError().code) == ("E4000", "E0000")


def test_a_message_cannot_drive_the_terminal():
    with blocking.Sandbox() as box, pytest.raises(FileNotFoundError) as raised:
        box.read_text("\x1b[2J\u202e")
    assert r"\x1b[2J\u202e" in str(raised.value)


def test_a_sandbox_cannot_be_sent_to_another_process():
    with pytest.raises(TypeError, match="belongs to its process"):
        pickle.dumps(sandloop.Sandbox())


def test_calls_leave_no_memory_behind(monkeypatch):
    """The C heap is counted by ASan's allocator where that is loaded, and otherwise by glibc's."""
    monkeypatch.setenv("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0")  # it counts those as in use
    source = """
        import asyncio, ctypes, gc, sandloop
        class Info(ctypes.Structure):
            _fields_ = [(f"n{at}", ctypes.c_size_t) for at in range(10)]
        libc = ctypes.CDLL(None)
        libc.mallinfo2.restype = Info
        heap = getattr(libc, "__sanitizer_get_current_allocated_bytes", lambda: libc.mallinfo2().n7)

        async def settled_heap(box):  # late frames take a buffer for a moment, on another thread
            await box.exists("missing")
            gc.collect()
            return heap()

        async def work(box):
            for _ in range(200):
                await box.exec("echo", on_line=lambda *_: None)
                await asyncio.gather(box.read_bytes("missing"), return_exceptions=True)
                task = asyncio.create_task(box.list_folder("/etc"))
                await asyncio.sleep(0)
                task.cancel()
                await asyncio.wait([task])
            return min([await settled_heap(box) for _ in range(5)])

        async def main():
            async with sandloop.Sandbox() as box:
                early = await work(box)
                print(await work(box) - early)
        asyncio.run(main())
    """
    assert int(run_python(source)) < 200 * 32
