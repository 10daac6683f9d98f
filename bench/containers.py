"""Containers beside docker-py, aiodocker and the docker command, on a busybox image made by import.

Each contender times its own work, so neither starting Python nor connecting is counted.
"""

import functools
import os
import subprocess
import sys
import time
from collections.abc import Sequence

from measure import REPO, Command, Comparison, Contest, Sample, Setting, Target, UnavailableError
from tools import PROGRAMS, SANDLOOP, self_timed

sys.path.append(str(REPO / "tests/servers"))
import engines

OWN_WORK = PROGRAMS / "container_work"
PEERS_WORK: Command = [REPO / "build/venv/bin/python", REPO / "bench/container_peers.py"]
PEERS = ("docker-py", "aiodocker")
BYTES = 1_000_000_000


def set_up_engine(setting: Setting) -> tuple[engines.Engine, dict[str, str]]:
    engine = engines.Engine("docker", engines.DOCKER_SOCKET)
    if not engine.answers():
        raise UnavailableError(f"no Docker engine answers at {engine.path}")
    setting.exits.callback(engine.clean_up)
    return engine, {**os.environ, **engine.env, "SANDLOOP_CACHE": str(setting.folder)}


def prepare_work(workload: str, count: int, setting: Setting) -> Contest:
    engine, env = set_up_engine(setting)
    words = [workload, engine.busybox(), str(count), str(setting.jobs)]

    def work(*program: str | os.PathLike[str]) -> Sample:
        return self_timed([*map(str, program), *words], env=env)

    contenders = {peer: functools.partial(work, *PEERS_WORK, peer) for peer in PEERS}
    return Contest({"sandloop": functools.partial(work, OWN_WORK), **contenders}, count, count)


def drain(command: Sequence[str], env: dict[str, str]) -> Sample:
    """From the first byte to the last, so that starting and removing the container do not count."""
    with subprocess.Popen(
        command, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
    ) as run:
        assert run.stdout
        total = len(os.read(run.stdout.fileno(), 1))
        start = end = time.perf_counter()
        with open(os.devnull, "wb") as nowhere:
            while moved := os.splice(run.stdout.fileno(), nowhere.fileno(), 1 << 20):
                total, end = total + moved, time.perf_counter()
    return Sample(end - start, total)


def prepare_output(setting: Setting) -> Contest:
    engine, env = set_up_engine(setting)
    source = ["dd", "if=/dev/zero", "bs=1000000", f"count={BYTES // 1_000_000}", "status=none"]
    own = [str(SANDLOOP), "exec", "--provider=docker", "--image", engine.busybox()]
    theirs = ["docker", "run", "--rm", "--network=none", "--log-driver=none", engine.busybox()]
    commands = {
        "sandloop": own,
        "engine mode": [*own, "--set=sandbox.exec=engine"],
        "docker": theirs,
    }
    contenders = {
        n: functools.partial(drain, [*words, *source], env) for n, words in commands.items()
    }
    return Contest(contenders, BYTES, BYTES / 1e6)


def beside_peers(name: str, summary: str, unit: str, count: int, speed: float) -> Comparison:
    prepare = functools.partial(prepare_work, name, count)
    return Comparison(f"docker-{name}", summary, unit, prepare, [Target(p, speed) for p in PEERS])


COMPARISONS = [
    beside_peers("command", "a command's round trip in a container", "commands", 50, 20),
    beside_peers("attempt", "create, 20 files, 20 commands, a read, destroy", "attempts", 4, 3),
    beside_peers("lifecycle", "create and destroy a container", "containers", 20, 1 / 1.2),
    Comparison(
        "docker-output",
        "pass on 1 GB of a container's output",
        "MB",
        prepare_output,
        [Target("docker", 0.8), Target("docker", 1, subject="engine mode")],
    ),
]
