"""For tests of the Python package. CMakeLists.txt says where they import it from."""

import asyncio
import random
import subprocess
import sys
import textwrap
from pathlib import Path

import engines
import pytest
from conftest import HANG_SECONDS, processes_with

on_asyncio = [pytest.mark.anyio, pytest.mark.parametrize("anyio_backend", ["asyncio"], ids=[""])]


def sleeper():
    """A command that never ends, and that no other process has in its command line."""
    return ["sleep", str(random.SystemRandom().randrange(10**8, 10**9))]


def runs(command):
    return bool(processes_with("\0".join(command)))


async def until(condition):
    async def poll():
        while not condition():
            await asyncio.sleep(0.02)

    await asyncio.wait_for(poll(), HANG_SECONDS)


def start_python(source, *args, **options):
    checks = ["-W", "default", "-X", "faulthandler"]  # -X dev would also complain of a slow machine
    checks += ["-W", "ignore:This process"]  # from 3.12 on, of a fork beside any thread
    argv = [sys.executable, *checks, "-c", textwrap.dedent(source), *map(str, args)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(argv, text=True, **pipes, **options)


def run_python(source, *args, **options):
    """Its stdout. It must succeed, and warn of nothing."""
    with start_python(source, *args, **options) as process:
        out, err = process.communicate(timeout=HANG_SECONDS)
    assert (process.returncode, err) == (0, "")
    return out


def use_engine(on_engine, monkeypatch):
    """Point this process at the engine of a `docker` or `podman` fixture."""
    for name, value in on_engine.env.items():
        monkeypatch.setenv(name, str(value))


def tools_image(on_engine, *fillers, name="tools", changes=()):
    fillers = (engines.add_busybox, engines.add_tools, *fillers)
    return on_engine.engine.import_image(name, *fillers, changes=changes)


def descriptor_count():
    return len(list(Path("/proc/self/fd").iterdir()))
