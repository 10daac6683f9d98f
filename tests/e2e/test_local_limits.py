"""A `local` sandbox that runs wild fails alone, and none outlives sandloop."""

# ruff: noqa: F811
import contextlib
import json
import os
import shlex
import signal
import uuid
from pathlib import Path

import pytest
from conftest import processes_with, wait_until
from local_support import each_way, score, write_job  # noqa: F401

LIMITS = {"memory": "128M", "processes": 64, "disk": "16M"}


def python3(program):
    return f"exec python3 -c {shlex.quote(program)}"


def flood(child):
    """It ends by itself at 300 processes, in case the limit does not hold."""
    return python3(f"""import os
for count in range(300):
    try:
        if os.fork() == 0: break
    except OSError:
        print(count, flush=True)
        break
else:
    raise SystemExit(0)
{child}
""")


# What each does, and the verdict, the reason and a part of the output that it must get.
WILD = {
    "hog": (
        python3("import time; kept = b'x' * (512 << 20); time.sleep(600)"),
        ("failed", "out_of_memory", ""),
    ),
    "sleepers": (
        "for i in $(seq 300); do sleep 600 & done",
        ("failed", "exit_code", "fork"),
    ),
    "full_disk": (
        "head -c 64M /dev/zero >big",
        ("failed", "exit_code", "No space left"),
    ),
    "full_tmp": (
        "head -c 10M /dev/zero >/tmp/a; head -c 10M /dev/zero >/dev/shm/b",
        ("failed", "exit_code", "No space left"),
    ),
    "no_inodes": (
        "seq 20000 | xargs touch",
        ("failed", "exit_code", "No space left"),
    ),
}

# It needs memory, processes and disk of its own.
RIGHT = "head -c 8M /dev/zero >a; for i in $(seq 20); do sleep 0.3 & done; wait; " + python3(
    "kept = b'x' * (32 << 20)"
)


@pytest.fixture(params=["auto", "off"], ids=["any_cgroup", "no_cgroup"])
def cgroup(request):
    return {"SANDLOOP_CGROUP": request.param}


def test_each_fails_its_own_attempt_and_no_other(each_way, cgroup):
    scripts = {}
    for name, (script, _) in WILD.items():
        scripts |= {name: script, f"beside_{name}": RIGHT}
    results = score(each_way, scripts, "--jobs", len(scripts), env=cgroup, sandbox=LIMITS)

    for name, (_, (verdict, reason, complaint)) in WILD.items():
        assert (results[name]["verdict"], results[name]["reason"]) == (verdict, reason), name
        assert complaint in results[name]["stderr"]
        assert results[f"beside_{name}"]["verdict"] == "passed", results[f"beside_{name}"]


def test_a_spinning_flood_times_out_alone(each_way, cgroup):
    tasks = [{"id": "flood", "script": flood("while True: pass"), "timeout": 2}]
    tasks += [{"id": name, "script": RIGHT, "timeout": 60} for name in "abc"]
    limits = LIMITS | {"memory": "512M"}
    keys = {"tasks": tasks, "timeout": "{{timeout}}", "sandbox": limits}
    results = score(each_way, {}, "--jobs", len(tasks), env=cgroup, **keys)

    verdicts = {name: result["verdict"] for name, result in results.items()}
    assert verdicts == {"flood": "timeout", "a": "passed", "b": "passed", "c": "passed"}


def test_the_process_limit_is_exact_and_each_sandboxs_own(each_way):
    scripts = dict.fromkeys("abc", flood("import time; time.sleep(1)"))
    results = score(each_way, scripts, "--jobs", 3, sandbox={"processes": 20})
    assert [result["stdout"] for result in results.values()] == ["19\n"] * 3


def descendants(pid):
    found = []
    threads = []
    with contextlib.suppress(OSError):  # either may have just ended
        threads = list(Path(f"/proc/{pid}/task").iterdir())
    for thread in threads:
        with contextlib.suppress(OSError):
            for child in map(int, (thread / "children").read_text().split()):
                found += [child, *descendants(child)]
    return found


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def cgroups_of(pids):
    """The folders of the memory cgroups that sandloop has put them in."""
    lines = {line for pid in pids for line in Path(f"/proc/{pid}/cgroup").read_text().split()}
    places = (line.split(":", 2)[1:] for line in lines if "/sandloop-" in line)
    return [Path(f"/sys/fs/cgroup/{controller}{path}") for controller, path in places]


@pytest.mark.parametrize(
    ("provider", "each_way"),
    [("local", "cold"), ("local", "warm"), ("host", "cold")],
    indirect=["each_way"],
)
def test_nothing_survives_kill_9(each_way, provider):
    marker = f"600.{uuid.uuid4().int}"
    sleep = "sleep $MARKER"
    script = f"mkdir -p a/b; chmod 0 a; trap '' TERM HUP; (setsid {sleep} &); {sleep} & {sleep}"
    job = write_job(each_way, dict.fromkeys("abcdef", script), env={"MARKER": marker})
    temporary = each_way.write("tmp/kept", "").parent
    facts = json.loads(each_way("provider", "doctor", provider, "--json").stdout)["facts"]

    words = ("run", job, "--provider", provider, "--jobs", 4, "--out", "out")
    with each_way.start(*words, env={"TMPDIR": temporary}) as process:
        try:
            wait_until(lambda: len(processes_with(marker)) == 12)
            started = descendants(process.pid)
            cgroups = cgroups_of(processes_with(marker))
            assert set(processes_with(marker)) < set(started)
            owners = {os.stat(f"/proc/{pid}").st_uid for pid in processes_with(marker)}
            assert owners == {each_way.uid or (65534 if provider == "local" else 0)}
            assert len(os.listdir(temporary)) == (5 if provider == "host" else 1)
            assert sum(map(Path.exists, cgroups)) == 4 * ("cgroup" in facts.get("memory_limit", ""))
        finally:
            process.kill()

    wait_until(lambda: not any(map(is_alive, started)))
    assert os.listdir(temporary) == ["kept"]
    assert not any(map(Path.exists, cgroups))


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT], ids=["kill_9", "ctrl_c"])
def test_an_end_amid_creates_leaves_nothing(each_way, ending):
    """By then some sandboxes have been built ahead."""
    marker = uuid.uuid4().hex
    job = write_job(each_way, {"a": ""}, repeat=5000, run=["sh", "-c", "sleep 600 &", marker])
    journal = each_way.folder / "out/results.jsonl"
    with each_way.start("run", job, "--jobs", 16, "--out", "out") as process:
        try:
            wait_until(lambda: journal.exists() and journal.read_text().count("\n") > 8)
            started = descendants(process.pid)
            process.send_signal(ending)
            process.communicate()
        finally:
            process.kill()
    assert started
    wait_until(lambda: not any(map(is_alive, started)))
    assert processes_with(marker) == []
