"""For tests of what is installed. They use the build that SANDLOOP is in, as it is."""

import json
import os
import re
import subprocess
from pathlib import Path

from conftest import HANG_SECONDS, REPO

BUILD = Path(os.environ.get("SANDLOOP", REPO / "build/sandloop")).parent
MINIMAL = REPO / "examples/embed/minimal.c"
GREETING = "hello from /workspace\n"
# In place of an example job's few seconds, which a stall could use up.
BY_CPU_TIME = ("--set", "timeout=10m", "--set", "cpu_time=2s")
# It calls libuv itself, and has names that are also inside the library.
HOST = """
#include <sandloop/sandloop.h>
#include <stdio.h>
#include <uv.h>

int llhttp_init = 1, llhttp_execute = 2, sl__buffer_append = 3;

int main(void)
{
    sl_runtime *runtime;

    if (sl_runtime_open(&runtime, uv_default_loop(), NULL) != SL_OK)
        return 1;
    puts(sl_provider_at(0)->name);
    sl_runtime_close(runtime, NULL, NULL);
    return uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}
"""


def output(*command, env=None, **options):
    """The stdout of a command that must succeed. `env` goes over the usual environment."""
    done = subprocess.run(
        list(map(str, command)),
        env=os.environ | {name: str(value) for name, value in (env or {}).items()},
        capture_output=True,
        text=True,
        timeout=HANG_SECONDS,
        **options,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(prefix, *options):
    output("cmake", "--install", BUILD, "--prefix", prefix, *options)
    return prefix


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def assert_scored_the_demo(summary):
    counts = [json.loads(summary)[verdict] for verdict in ("passed", "failed", "timeout", "error")]
    assert counts == [6, 5, 1, 0]


def commands():
    """The names that `sandloop --help` lists."""
    names = re.findall(
        r"^  ([a-z]+(?: [a-z]+)?) +[A-Z]", output(BUILD / "sandloop", "--help"), re.M
    )
    assert {"run", "provider install"} <= set(names)
    return names
