"""Plugins at work, and at their worst."""

import json
import os
import signal

import pytest
from agent_support import BUSY, Repo
from conftest import processes_with, wait_until
from jobs import run_job, scripts
from plugin_support import TEMPDIR
from torture import KINDS, Rack, torture

pytest_plugins = ["plugin_support"]

KEY = "hunter2-is-the-key"
CREDENTIALS = {"api_key": {"variables": ["MOODY_KEY", "MOODY_TOKEN"]}}
DIE = "print('last words', file=sys.stderr, flush=True); os._exit(3)"
HANG = "print('last words', file=sys.stderr, flush=True); time.sleep(600)"


def hold(sandloop, provider, marker, **options):
    script = f"sleep 600 {marker} & echo up; cat"
    process = sandloop.start(
        "exec", "--provider", provider, "sh", "-c", script, stdin=-1, **options
    )
    assert process.stdout.readline() == b"up\n", process.communicate()
    return process


def unique_number():
    return f"0.{os.getpid()}{int.from_bytes(os.urandom(4))}"


def test_the_example_conforms_and_leaves_nothing(sandloop, tempdir):
    done = sandloop("provider", "check", "tempdir", "--json", status=None, timeout=600)
    checks = json.loads(done.stdout)["checks"]
    assert [check for check in checks if check["verdict"] == "failed"] == []
    assert sum(check["verdict"] == "passed" for check in checks) >= 50
    assert list(tempdir.iterdir()) == []
    assert len((TEMPDIR / "tempdir.py").read_text().splitlines()) < 150


def test_a_minimal_one_has_shell_files_and_code(sandloop, moody):
    moody.install()
    row = json.loads(sandloop("provider", "list", "--json").stdout)[-1]
    assert (row["name"], row["capabilities"]) == ("moody", ["shell", "files", "code"])
    assert "E3004" in moody.shell("true", "--set=sandbox.memory=1G", status=125).stderr
    assert "E3004" in sandloop("template", "build", "codex", "--provider=moody", status=2).stderr

    earlier = len(moody.requests("initialize"))
    job = scripts("cat given", "exit 1", "kill -9 -1; kill -9 $PPID", files={"given": "{{id}}"})
    run = run_job(sandloop, job, "--provider=Moody")
    assert run.column("verdict") == ["passed", "failed", "failed"]
    assert run.results[0]["stdout"] == "t"
    assert run.manifest["provider"]["facts"]["plugin"] == row["plugin"]["sha256"]
    assert (len(moody.requests("initialize")) - earlier, moody.alive()) == (1, [])


def test_what_it_declares_reaches_it(moody):
    moody.install(capabilities=["memory", "cpus", "image", "block_network"], options=["region"])
    keys = ["cpus=1.5", "image=i:1", "options.region=eu", "metadata.team=a=b"]
    moody.shell("true", *(f"--set=sandbox.{key}" for key in keys))
    (order,) = moody.requests("create")
    assert (order["cpus"], order["image"], order["options"]) == (1.5, "i:1", {"region": "eu"})
    assert (order["memory_bytes"], order["network"], order["disk_bytes"]) == (2**31, "none", None)
    assert order["labels"]["team"] == "a=b"
    assert "E8004" in moody.shell("true", "--set=sandbox.options.zone=1", status=125).stderr


@pytest.mark.parametrize(
    ("capabilities", "strategy"), [(["mounts"], "head"), ([], "merge-to-head")]
)
def test_an_agent(sandloop, moody, capabilities, strategy):
    moody.install(capabilities=capabilities)
    repo = Repo(sandloop, ["--provider=moody"])
    assert repo.agent(BUSY).json["strategy"] == strategy
    assert (repo.read("a.txt"), repo.read("b.txt")) == ("fixed\n", "b\nmore\n")
    assert bool(moody.requests("create")[0]["mounts"]) == bool(capabilities)
    if capabilities:
        assert repo.git("log", "-1", "--format=%s") == "Fix a"
    else:
        repo.assert_has_busy_work("main")
        assert "head" in repo.agent("true", "--strategy=head", status=2).error["message"]
    assert (repo.sessions(), moody.alive()) == ([], [])


def test_credentials(sandloop, moody):
    moody.install(credentials=CREDENTIALS)
    error = moody.error()
    assert error["code"] == "E1003"
    assert "api_key is missing: set MOODY_KEY or MOODY_TOKEN" in error["message"]

    env = {"MOODY_TOKEN": KEY}
    assert KEY not in moody.shell("env; cat /proc/*/cmdline", env=env, status=None).stdout
    assert moody.requests("initialize")[0]["settings"]["api_key"] == KEY
    shown = json.loads(sandloop("config", "--json", env=env).stdout)["providers"]["moody"]
    assert (shown["api_key"]["value"], shown["api_key"]["source"]) == ("***", "MOODY_TOKEN")


@pytest.mark.parametrize(
    ("method", "statement", "shown"),
    [
        ("create", f"refuse('bad key {KEY}', suggestion='{KEY}')", "bad key ***"),
        ("create", f"sys.exit('bad key {KEY}')", "bad key ***"),
        ("create", f"print('x' * 90 + '{KEY}')", "x***"),
        ("exec", f"reply['result']['command'] += ['--key={KEY}']", "api_key in a command line"),
    ],
)
def test_a_credential_is_never_shown(moody, method, statement, shown):
    moody.install(credentials=CREDENTIALS)
    moody.script(**{method: [statement]})
    said = moody.shell("true", env={"MOODY_KEY": KEY}, status=125).stderr
    assert shown in said
    assert KEY[:7] not in said


@pytest.mark.parametrize(
    ("method", "statement", "code", "part"),
    [
        ("initialize", "reply['result']['protocol'] = 2", "E8013", "protocol 2"),
        ("initialize", "reply['result'] = 7", "E8020", "lacks `protocol`"),
        ("initialize", DIE, "E8021", "status 3; its stderr: last words"),
        ("create", DIE, "E8021", "status 3; its stderr: last words"),
        ("create", f"os.fork() or time.sleep(600); {DIE}", "E8021", "status 3"),
        ("create", "print('hello')", "E8020", "`hello`"),
        ("create", "reply['id'] = 99", "E8020", "answers no request"),
        ("create", "while True: print('x' * 9999, end='')", "E8020", "more than 4 MiB"),
        ("create", "refuse('no such', code='E2001')", "E2001", "no such"),
        ("create", "refuse(code='E3006')", "E8000", "no"),
        ("create", "reply['error'] = {'message': 'half made'}", "E8000", "half made"),
        ("create", "reply['result']['workdir'] = 'here'", "E8020", "relative"),
        ("exec", "reply['result'] = {}", "E8020", "no command"),
        ("exec", "reply['result']['command'] = 'ls'", "E8020", "a list of strings"),
        ("exec", "reply['result']['command'] = ['no-such']", "E8002", "no-such"),
    ],
)
def test_one_that_misbehaves(moody, method, statement, code, part):
    moody.install()
    moody.script(**{method: [statement]})
    error = moody.error()
    assert (error["code"], part in error["message"]) == (code, True), error
    assert moody.alive() == []
    wait_until(lambda: not processes_with(str(moody.home)))


def test_one_that_hangs(moody):
    moody.install()
    moody.script(destroy=[HANG])
    moody.shell("true", env={"SANDLOOP_CALL_TIMEOUT": "10s"})
    assert len(moody.requests("initialize")) == 2

    moody.script(initialize=[HANG])
    env = {"SANDLOOP_CREATE_TIMEOUT": "500ms"}
    said = moody.sandloop("provider", "doctor", "moody", env=env, status=5).stderr
    assert "E8022" in said or len(moody.requests("initialize")) == 2  # no time was left to ask it
    wait_until(lambda: not processes_with(str(moody.home)))


def test_a_sandbox_that_resists_is_named(moody):
    moody.install()
    moody.script(destroy=["refuse('busy', fault='rejected')"] * 3)
    said = moody.shell("true").stderr
    assert f"{moody.requests('create')[0]['id']} may be left: the plugin says: busy" in said


def test_the_tail_of_a_flood_is_kept_and_shown_as_text(moody, store):
    moody.install(credentials=CREDENTIALS)
    flood = f"sys.stderr.buffer.write(b'{KEY}\\n' * 10**6 + b'\\x1b[2J\\0\\xff'); {DIE}"
    moody.script(initialize=[flood])
    said = moody.shell("true", env={"MOODY_KEY": KEY}, status=125).stderr
    assert r"***\n\x1b[2J \xfflast words" in said
    assert str(store / "moody/stderr.log") in said
    log = (store / "moody/stderr.log").read_bytes()
    assert 10_000 < len(log) <= 64 * 1024
    assert log.endswith(b"last words\n")
    assert b"key" not in log


def test_a_command_that_fails_to_connect_is_tried_again(moody):
    moody.install()
    fail = "reply['result']['command'] = ['sh', '-c', 'echo no route >&2; exit 255']"
    banner = "reply['result']['command'][:0] = ['sh', '-c', 'echo Welcome; exec \"$@\"', 'sh']"
    moody.script(exec=[fail, banner])
    done = moody.shell("echo hi")
    assert done.stdout == "hi\n"
    assert "status 255; its stderr: no route" in done.stderr
    assert (len({order["id"] for order in moody.requests("create")}), moody.alive()) == (2, [])


def test_refusals_are_tried_again_and_notifications_ignored(moody):
    moody.install()
    note = """print('{"jsonrpc": "2.0", "method": "log"}\\r\\n')"""
    moody.script(
        create=["refuse(fault='rejected')", "refuse(code='E2005', retry_after_ms=20)", note],
        destroy=["refuse(fault='ambiguous')"],
    )
    assert moody.shell("echo hi").stdout == "hi\n"
    assert [len(moody.requests(method)) for method in ("create", "destroy")] == [3, 2]


def test_a_create_in_doubt_is_reconciled_by_a_new_process(moody):
    moody.install(capabilities=["reconcile"])
    moody.script(create=[DIE, "assert len(os.listdir(sys.argv[1] + '/alive')) == 1"])
    assert moody.shell("echo hi", env={"MOODY_OWN_IDS": 1}).stdout == "hi\n"
    assert [len(moody.requests(method)) for method in ("initialize", "create")] == [2, 2]
    assert (len(moody.requests("remove")), moody.alive()) == (1, [])


def test_a_sandbox_outlives_its_plugin(sandloop, moody):
    moody.install()
    with hold(sandloop, "moody", "0") as process:
        (pid,) = processes_with(f"moody.py\0{moody.home}")
        os.kill(pid, signal.SIGKILL)
        assert process.communicate(b"still here")[0] == b"still here"
    assert (process.returncode, moody.alive()) == (0, [])
    assert len(moody.requests("initialize")) == 2


def test_nothing_is_left_after_kill_9(sandloop, tempdir):
    marker = unique_number()
    with hold(sandloop, "tempdir", marker) as process:
        (listed,) = json.loads(sandloop("list", "--json").stdout)["sandboxes"]
        assert (listed["provider"], listed["owner"]["pid"]) == ("tempdir", process.pid)
        process.kill()
    wait_until(lambda: not processes_with(marker) and not list(tempdir.iterdir()))


def test_after_kill_9_one_that_hangs_is_killed_and_gc_does_the_rest(sandloop, moody):
    moody.install(capabilities=["reconcile"])
    moody.script(exec=[HANG])
    (moody.home / "alive/foreign").write_text("{}")
    env = {"SANDLOOP_CALL_TIMEOUT": "1s"}
    with sandloop.start("exec", "--provider=moody", "true", env=env) as process:
        wait_until(lambda: (moody.home / "script.json").read_text() == '{"exec": []}')
        process.kill()
    wait_until(lambda: not processes_with(str(moody.home)))
    assert len(moody.alive()) == 2
    sandloop("gc", "--provider=moody")
    assert [path.name for path in moody.alive()] == ["foreign"]


@pytest.mark.parametrize("kind", KINDS)
def test_torture(sandloop, tempdir, kind):
    rack = Rack(sandloop, ["--provider=tempdir"], sandboxes=lambda: list(tempdir.iterdir()))
    torture(rack, kind, most=10)
