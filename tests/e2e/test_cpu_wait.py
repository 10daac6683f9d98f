"""How long a command that timed out had waited for a core. Each test keeps to one core."""

import json
import os
import subprocess

SPINNERS = """
import os, time
os.fork(), os.fork()
while True:
    until = time.process_time() + 0.01
    while time.process_time() < until:
        pass
    os.write(1, b".")
"""


def one_core():
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])


def run(sandloop, *words):
    done = sandloop("exec", "--json", "--timeout=1", *words, status=None, preexec_fn=one_core)
    return json.loads(done.stdout)


def test_another_program_makes_it_wait(sandloop):
    spin = ["sh", "-c", "while [ $((n += 1)) -lt 20000 ]; do :; done; echo; while :; do :; done"]
    with subprocess.Popen(spin, stdout=subprocess.DEVNULL, preexec_fn=one_core) as rival:
        try:
            result = run(sandloop, *spin)
        finally:
            rival.kill()
    assert result["cpu_wait_ms"] > 0 or not result["stdout"]  # or it was killed before it had spun
    assert result["cpu_wait_ms"] <= result["duration_ms"]


def test_its_own_processes_do_not(sandloop):
    result = run(sandloop, "python3", "-c", SPINNERS)
    cpu_ms = 10 * len(result["stdout"])
    assert result["ending"] == "timed_out"
    assert result["cpu_wait_ms"] <= result["duration_ms"] - cpu_ms + 150  # ticks are coarse
