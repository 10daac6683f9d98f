"""The warm parent: out of every attempt's reach, replaced when it dies, and honest about it."""

import contextlib
import json
import os
import signal
from pathlib import Path

import pytest
from conftest import wait_until
from local_support import INSIST_ON_WARM, WARM
from test_local_limits import descendants, is_alive
from test_warm import run_job

ONE_TASK = {"tasks": [{"id": "a"}], "run": ["python3", "-c", "print('ran')"]}

# It looks through all its memory for a word that it never spells out.
SEARCH = """import ctypes, re
word = re.compile(b"hu" + b"sh-([a-z]+)")
found = set()
for line in open("/proc/self/maps").readlines():
    span, rights = line.split()[:2]
    start, end = (int(number, 16) for number in span.split("-"))
    if rights.startswith("rw"):
        with open("/proc/self/mem", "rb", 0) as memory:
            memory.seek(start)
            try: found.update(word.findall(memory.read(end - start)))
            except OSError: pass
print(*sorted({name[:3].decode() for name in found}))"""


def test_no_attempt_has_anothers_data_or_the_hosts_in_its_memory(each_user):
    names = ["one", "two", "six", "ten"]
    job = WARM | {
        "tasks": [{"id": name, "word": f"hush-{name}"} for name in names],
        "files": {"main.py": f"# {{{{word}}}}\n{INSIST_ON_WARM}input()\n{SEARCH}"},
        "run": ["python3", "main.py", "{{word}}"],
        "env": {"WORD": "{{word}}"},
        "stdin": "{{word}}\n",
    }
    results, _ = run_job(each_user, "out", job, env={"API_KEY": "hush-key"})
    assert [results[name, 0]["stdout"].split() for name in names] == [[name] for name in names]


def test_what_an_attempt_changes_in_a_module_is_its_own(sandloop):
    program = INSIST_ON_WARM + "import colorsys; print(hasattr(colorsys, 'a')); colorsys.a = 1"
    job = WARM | {"tasks": [{"id": "a"}], "repeat": 6, "run": ["python3", "-c", program]}
    assert {line["stdout"] for line in run_job(sandloop, "out", job)[0].values()} == {"False\n"}


def with_module(user, source):
    """A job that preloads a module with this source."""
    user.write("modules/mine.py", source)
    return ONE_TASK | {
        "sandbox": {"mounts": ["modules:/modules"]},
        "env": {"PYTHONPATH": "/modules"},
        "preload": ["mine"],
    }


def test_the_parent_is_in_a_sandbox_too(each_user):
    secret = each_user.write("secret", "")
    source = f"""import os, socket
print("only once")
SEEN = [sorted(os.environ), os.path.exists("{secret}"), socket.if_nameindex(), os.getpid(),
        os.access("/modules", os.W_OK), "Seccomp:\\t2" in open("/proc/self/status").read()]"""
    job = with_module(each_user, source) | {"warm": True}
    job["run"] = ["python3", "-c", "import json, mine; print(json.dumps(mine.SEEN))"]
    results, _ = run_job(each_user, "out", job, env={"API_KEY": "hush"})
    variables = ["HOME", "LANG", "PATH", "PYTHONPATH", "USER"]
    assert json.loads(results["a", 0]["stdout"]) == [variables, False, [[1, "lo"]], 2, False, True]


def test_a_slow_fork_is_waited_for(sandloop):
    source = "import os, time; os.register_at_fork(after_in_child=lambda: time.sleep(2.1))"
    job = with_module(sandloop, source) | {"warm": True}
    job["run"] = ["python3", "-c", "import sys; print('mine' in sys.modules)"]
    assert run_job(sandloop, "out", job)[0]["a", 0]["stdout"] == "True\n"


def status_of(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {name[:-1]: values for name, *values in map(str.split, lines)}


def find_parent(process):
    """The pids of the one Python that is just one namespace deep, and of its own parent."""
    for pid in descendants(process.pid):
        with contextlib.suppress(OSError):
            status = status_of(pid)
            depth = len(status["NSpid"]) - len(status_of("self")["NSpid"])
            if status["Name"] == ["python3"] and depth == 1 and is_alive(pid):
                return pid, int(*status["PPid"])
    return None


@pytest.mark.parametrize("victim", [0, 1], ids=["interpreter", "its_sandbox"])
def test_a_parent_that_dies_costs_no_verdict(each_user, victim):
    """Attempts are under way when it dies, and they go on until one is warm again."""
    program = """import os, sys, time
open(f"/gate/at-{sys.argv[1]}", "w")
while not os.path.exists("/gate/open"): time.sleep(0.01)
print("colorsys" in sys.modules)"""
    gate = each_user.write("gate/kept", "").parent
    job = WARM | {
        "run": ["python3", "-c", program, "{{id}}"],
        "sandbox": {"mounts": ["gate:/gate:rw"]},
    }
    words = ("run", each_user.write("job.yaml", json.dumps(job)), "--samples", "-", "--jobs", 2)

    with each_user.start(*words, stdin=-1, text=True, bufsize=1) as process:

        def submit(name):
            process.stdin.write(json.dumps({"id": name}) + "\n")

        def answer():
            result = json.loads(process.stdout.readline())
            assert result["verdict"] == "passed", result
            return result["stdout"]

        try:
            submit("a")
            submit("b")
            wait_until(lambda: len(list(gate.glob("at-*"))) == 2)
            first = find_parent(process)
            os.kill(first[victim], signal.SIGKILL)
            wait_until(lambda: not is_alive(first[0]))
            (gate / "open").touch()
            assert [answer(), answer()] == ["True\n"] * 2
            wait_until(lambda: submit("later") or answer() == "True\n")
            assert find_parent(process) != first
            process.stdin.close()
            assert process.wait() == 0
        finally:
            process.kill()


def test_a_stuck_parent_is_passed_over_takes_the_blame_for_a_timeout_and_is_replaced(sandloop):
    job = WARM | {
        "tasks": [{"id": "patient", "limit": 100}, {"id": "hasty", "limit": 1}],
        "run": ["python3", "-c", "{{code}}"],
        "timeout": "{{limit}}",
    }
    path = sandloop.write("job.yaml", json.dumps(job))

    with sandloop.start("run", path, "--samples", "-", "--jobs", 2, stdin=-1, text=True) as process:

        def submit(name, code):
            print(json.dumps({"id": name, "code": code}), file=process.stdin, flush=True)

        try:
            submit("patient", INSIST_ON_WARM)
            assert json.loads(process.stdout.readline())["verdict"] == "passed"
            stuck, _ = find_parent(process)
            os.kill(stuck, signal.SIGSTOP)
            wait_until(lambda: status_of(stuck)["State"][0] == "T")
            submit("hasty", "import time; time.sleep(600)")  # alone, so it meets the stuck one
            lines = [json.loads(process.stdout.readline())]
            submit("patient", "pass")
            lines += [json.loads(process.stdout.readline())]
            wait_until(lambda: (find_parent(process) or [stuck])[0] != stuck)
            assert "started cold" in process.communicate()[1]
        finally:
            process.kill()
    seen = {line["task"]: (line["verdict"], line["starved"]) for line in lines}
    assert seen == {"patient": ("passed", False), "hasty": ("timeout", True)}


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"run": "python3 -c 'print(\"ran\")'"}, "not a list"),
        ({"run": ["echo", "ran"]}, "does not start with python3"),
        ({"run": ["python3", "-ic", "print('ran')"]}, "an option"),
        ({"run": ["python3", "main"], "files": {"main": "print('ran')"}}, "end in .py"),
        ({"env": {"PYTHONPATH": "{{id}}"}}, "PYTHONPATH, which has a field"),
        ({"sandbox": {"provider": "host"}}, "host provider"),
        ({"preload": ["nowhere"]}, "No module named 'nowhere'"),
        ("import threading; threading.Timer(600, int).start()", "started a thread"),
        ("kept = open('/tmp/shared', 'w')", "keeps /tmp/shared open"),
        ("import mmap; kept = mmap.mmap(-1, 1)", "shared memory"),
    ],
)
def test_true_refuses_and_auto_runs_cold_and_both_say_why(sandloop, keys, reason):
    job = with_module(sandloop, keys) if isinstance(keys, str) else ONE_TASK | keys
    results, stderr = run_job(sandloop, "auto", job | {"warm": "auto", "repeat": 3})
    assert [line["stdout"] for line in results.values()] == ["ran\n"] * 3
    assert (stderr.count("running cold"), reason in stderr) == (1, True), stderr

    path = sandloop.write("true.yaml", json.dumps(job | {"warm": True}))
    assert reason in sandloop("run", path, "--out", "true", status=2).stderr


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"warm": "often"}, "auto"),
        ({"preload": ["numpy"]}, "Add warm: auto"),
        ({"warm": True, "preload": "numpy, scipy"}, "not the name of a module"),
        ({"warm": True, "preload": ["{{id}}"]}, "once for all tasks"),
        ({"warm": True, "run": ["python9", "a.py"]}, "python9: No such file"),
    ],
)
def test_mistakes_are_named(sandloop, keys, message):
    path = sandloop.write("job.yaml", json.dumps(ONE_TASK | keys))
    assert message in sandloop("run", path, "--out", "out", status=2).stderr


def test_more_kinds_of_sandbox_than_parents_are_kept(sandloop):
    job = WARM | {
        "tasks": [{"id": f"t{number}"} for number in range(12)],
        "run": ["python3", "-c", INSIST_ON_WARM + "import os; print(os.getcwd())"],
        "sandbox": {"workdir": "/{{id}}"},
    }
    results, _ = run_job(sandloop, "out", job)
    assert [line["stdout"] for line in results.values()] == [f"/{name}\n" for name, _ in results]
