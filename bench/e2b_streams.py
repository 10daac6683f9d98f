"""Many E2B attempts at once, each with its output stream open, beside the official async SDK.

An attempt creates a sandbox, writes a file, runs a command and kills the sandbox, over TLS, against
a simulator. The seconds are the client's CPU time. What a client takes to run a single attempt is
subtracted from its CPU time and, for the comparison, from its memory.
"""

import json
import resource
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from measure import REPO, BenchError, Command, Comparison, Contest, Sample, Setting, Target, timed
from tools import PLAIN_ENVIRONMENT, PROGRAMS, SANDLOOP

BENCH = REPO / "bench"
PYTHON = REPO / "build/venv/bin/python"
SOURCE = "# stands for a program and its tests\n" * 30
KEY = "e2b_" + "0" * 40

# Given a number of attempts and the environment, it says how many passed.
Client = Callable[[int, dict[str, str]], int]


def set_up(folder: Path, attempts: int) -> None:
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if most < attempts * 3 // 2 + 1000:
        raise BenchError(f"{attempts} attempts need more descriptors than {most}: see --attempts")
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    timed([sys.executable, REPO / "tests/servers/certificates.py", folder])
    (folder / "main.py").write_text(SOURCE)


def run(folder: Path, client: Client, protocol: str, attempts: int) -> Sample:
    words: Command = [PYTHON, BENCH / "e2b_simulator.py", folder, str(attempts), protocol]
    with subprocess.Popen(
        words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as server:
        assert server.stdout
        if not (url := server.stdout.readline().strip()):
            raise BenchError("the simulator did not start")
        environment = PLAIN_ENVIRONMENT | {
            "E2B_API_URL": url,
            "E2B_SANDBOX_URL": url,
            "E2B_API_KEY": KEY,
            "SSL_CERT_FILE": str(folder / "ca.pem"),
            "LD_PRELOAD": str(PROGRAMS / "libmeter.so"),
            "METER_FILE": str(folder / "meter"),
        }
        passed = client(attempts, environment)
        counts = json.loads(server.communicate()[0])
    cpu, peak, stall = (folder / "meter").read_text().split()
    return Sample(float(cpu), {passed, *counts.values()}, int(peak), stall_seconds=float(stall))


def prepare(setting: Setting) -> Contest:
    folder = setting.folder

    def sandloop(attempts: int, environment: dict[str, str]) -> int:
        job = {
            "tasks": [{"id": "only"}],
            "repeat": attempts,
            "sandbox": {"provider": "e2b"},
            "files": {"main.py": SOURCE},
            "run": ["python3", "main.py"],
            "timeout": "1h",
            "pass": {"stdout_contains": "done"},
        }
        (folder / "job.yaml").write_text(json.dumps(job))
        flags: Command = ["--jobs", str(attempts), "--out", folder / "run", "--json"]
        _, summary = timed([SANDLOOP, "run", folder / "job.yaml", *flags], env=environment)
        shutil.rmtree(folder / "run")
        return int(json.loads(summary)["passed"])

    def sdk(attempts: int, environment: dict[str, str]) -> int:
        words: Command = [PYTHON, BENCH / "e2b_sdk.py", str(attempts), folder / "main.py"]
        return int(timed(words, env=environment)[1])

    def contend(client: Client, protocol: str) -> Sample:
        one, many = (run(folder, client, protocol, count) for count in (1, setting.attempts))
        return replace(many, seconds=many.seconds - one.seconds, idle_bytes=one.peak_bytes or 0)

    set_up(folder, setting.attempts)
    contenders = {
        "sandloop": lambda: contend(sandloop, "http/1.1"),
        "SDK on HTTP/2": lambda: contend(sdk, "h2"),
        "SDK on HTTP/1.1": lambda: contend(sdk, "http/1.1"),
    }
    return Contest(contenders, expected={setting.attempts}, units=setting.attempts)


E2B = Comparison(
    "e2b",
    "hold many E2B attempts open at once (seconds are the client's CPU time)",
    "attempts",
    prepare,
    [Target(peer, speed=5, memory=0.5) for peer in ("SDK on HTTP/2", "SDK on HTTP/1.1")],
    most_bytes=1_000_000_000,
    once=True,
)
