"""`sandloop template build` on the E2B stand-in. The official SDK then uses what was built."""

import json
import os
import shlex
import signal

import pytest
from conftest import wait_until
from e2b_standin import TRANSIENT, Fault, Rule

e2b = pytest.importorskip("e2b")

BUILD = ("template", "build", "t.yaml", "--provider", "e2b")
FULL = """\
base: debian:12
e2b: {cpus: 4, memory: 2G}
workdir: /srv/app
env: {WORD: "it's"}
copy:
  /opt/new/: bin/tool
  .: data
run:
  - echo "$WORD" 'a  b' >>built; seq 250
  - {command: touch /opt/by-root, user: root}
"""

# Each installs a program that prints what was asked for. A build here has no network.
INSTALLERS = {
    "curl": """#!/bin/sh
echo 'mkdir -p ~/.local/bin; cd ~/.local/bin'
case $2 in
*claude*) echo 'echo "echo $1" >claude; chmod +x claude' ;;
*) echo 'cp /usr/local/bin/npm uv' ;;
esac
""",
    "npm": """#!/bin/sh
[ "$1" = tool ] && program=~/.local/bin/bub || program=/usr/local/bin/codex
echo "echo '$* $(cat /tmp/bub-override.txt)'" >$program
chmod +x $program
""",
}


@pytest.fixture(autouse=True)
def _quick_retries(standin, monkeypatch):
    monkeypatch.setenv("SANDLOOP_RETRY_DELAY", "5ms")


@pytest.fixture
def full(sandloop):
    sandloop.write("t.yaml", FULL)
    sandloop.write("bin/tool", "echo tool").chmod(0o755)
    sandloop.write("data/deep/a b", bytes(range(256)) * 4000)


def check_full(done):
    lines = [line for line in done.stderr.splitlines() if 'message="[stdout]' in line]
    assert lines == [f'sandloop log message="[stdout]: {n}"' for n in range(1, 251)]
    box = e2b.Sandbox.create(done.stdout.strip())
    assert box.commands.run("pwd; cat built; /opt/new/tool").stdout == "/srv/app\nit's a  b\ntool\n"
    assert box.files.read("/srv/app/deep/a b", format="bytes") == bytes(range(256)) * 4000
    assert box.files.exists("/opt/by-root")
    assert (box.get_info().cpu_count, box.get_info().memory_mb) == (4, 2048)


@pytest.mark.usefixtures("full")
def test_a_build(sandloop, standin):
    done = sandloop(*BUILD)
    assert done.stdout == "sandloop-t\n"
    assert "env holds only during the build" in done.stderr
    check_full(done)
    used = sandloop("exec", "--provider=e2b", "--image=sandloop-t", "--", "sh", "/opt/new/tool")
    assert used.stdout == "tool\n"

    def uploads():
        return [each for each in standin.requests if each.method == "PUT"]

    assert len(uploads()) == 2
    assert not any(standin.settings.api_key.encode() in each.head.raw for each in uploads())
    check_full(sandloop(*BUILD, "--name", "other:v1.2"))
    assert len(uploads()) == 2
    sandloop.write("bin/tool", "echo changed")
    sandloop(*BUILD)
    assert len(uploads()) == 3


@pytest.mark.usefixtures("full")
def test_a_build_while_a_third_of_the_calls_fail(sandloop, standin):
    standin.rules += [
        Rule(Fault.DROP_REPLY, method="POST", path="/builds/", times=1),
        Rule(Fault.RESET_BEFORE, method="PUT", times=1),
        Rule(TRANSIENT, chance=1 / 3, retry_after="0"),
    ]
    done = sandloop(*BUILD)
    standin.rules.clear()
    check_full(done)
    assert sum(bool(build.asked) for build in standin.builds.all.values()) == 1


def test_requests_are_those_of_the_sdk(sandloop, standin):
    sandloop.write(
        "t.yaml", "base: a:1\ne2b: {cpus: 2, memory: 1G}\nenv: {A: b}\ncopy: {/x: f}\nrun: 'true'"
    )
    sandloop.write("f", "x")
    sandloop(*BUILD)
    theirs = e2b.Template(file_context_path=sandloop.folder).from_image("a:1")
    theirs = theirs.set_user("user").set_workdir("/home/user").set_envs({"A": "b"})
    theirs = theirs.copy("f", "/x", user="user").run_cmd("/bin/sh -ec 'true'", user="user")
    e2b.Template.build(theirs, "sandloop-t", cpu_count=2, memory_mb=1024)

    first, second = (each.json() for each in standin.calls("POST", "/v3/templates"))
    assert first == second
    first, second = (build.asked for build in standin.builds.all.values())
    for body in (first, second):
        assert len(body["steps"][3].pop("filesHash")) == 64
    assert first == second


def test_the_log_is_live_and_stays_text(sandloop):
    sandloop.write("t.yaml", "base: a\nrun: printf '\\033[2Jearly\\n'; sleep 600")
    with sandloop.start(*BUILD, "--profile", "human", text=True) as process:
        assert "[stdout]: \\x1b[2Jearly\n" in iter(process.stderr.readline, "")
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert process.returncode == 130


def test_a_step_that_fails_is_named_by_its_line(sandloop):
    sandloop.write("t.yaml", "base: a\nrun:\n  - 'true'\n  - |\n    sh -c 'exit 7'\n    echo on")
    done = sandloop(*BUILD, status=1)
    assert "E2000: t.yaml:4: the build failed" in done.stderr
    assert "exit status 7" in done.stderr
    assert done.stdout == ""


def test_refusals(sandloop, standin):
    sandloop.write("t.yaml", "base: a\ncopy: {/x: gone}")
    assert "t.yaml:2: read gone" in sandloop(*BUILD, status=4).stderr
    sandloop.write("t.yaml", "e2b: {base: absent}")
    sandloop(*BUILD, "--name", "Upper", status=2)
    assert "E2B_API_KEY" in sandloop(*BUILD, env={"E2B_API_KEY": None}, status=3).stderr
    assert not standin.requests
    assert "e2b_ffff" not in sandloop(*BUILD, env={"E2B_API_KEY": "e2b_ffff"}, status=3).stderr
    assert len(standin.requests) == 1
    assert "E2001" in sandloop(*BUILD, status=4).stderr


def test_a_full_quota_is_waited_for_but_not_for_ever(sandloop, standin):
    sandloop.write("t.yaml", "base: a")
    standin.settings.max_builds = 0
    done = sandloop(*BUILD, env={"SANDLOOP_E2B_OUTAGE_TIMEOUT": "1s"}, status=6)
    assert "concurrent template builds" in done.stderr
    refused = len(standin.requests)
    with sandloop.start(*BUILD) as process:
        wait_until(lambda: len(standin.requests) > refused + 1)
        standin.settings.max_builds = 1
        process.communicate()
    assert process.returncode == 0


def test_a_build_that_does_not_end(sandloop, standin):
    sandloop.write("t.yaml", "base: a\nrun: sleep 600")
    sandloop(*BUILD, "--timeout", "1s", status=5)
    standin.rules.append(Rule(Fault.STALL_BODY))
    sandloop(*BUILD, "--timeout", "1s", status=5)


@pytest.mark.parametrize(
    ("agent", "program"), [("claude-code", "claude"), ("codex", "codex"), ("bub", "bub")]
)
def test_an_agent_is_installed_once(sandloop, agent, program):
    def build(name, text):
        sandloop.write("t.yaml", text)
        return "]: " + agent + " is installed already" in sandloop(*BUILD, "--name", name).stderr

    for name, script in INSTALLERS.items():
        sandloop.write(f"fakes/{name}", script).chmod(0o755)
    build("fakes", "base: a\ncopy: {/usr/local/bin: fakes}")
    assert not build("first", f"extends: {agent}\ne2b: {{base: fakes}}")
    rows = json.loads(sandloop("template", "list", "--json").stdout)
    version = next(row["version"] for row in rows if row["name"] == agent)
    assert version in e2b.Sandbox.create("first").commands.run(program).stdout

    assert build("again", f"extends: {agent}\ne2b: {{base: first}}")
    build("broken", f"e2b: {{base: first}}\nuser: root\nrun: rm $(realpath $(which {program}))")
    assert not build("mended", f"extends: {agent}\ne2b: {{base: broken}}")
    if agent == "bub":
        assert not build("more", "extends: bub\ne2b: {base: first}\npackages: [x>1]")
        assert "--with x>1" in e2b.Sandbox.create("more").commands.run("bub").stdout


def test_a_download_that_fails_is_a_failed_build(sandloop):
    sandloop.write("curl", "exit 22").chmod(0o755)
    sandloop.write("t.yaml", "base: a\ncopy: {/usr/local/bin/: curl}")
    sandloop(*BUILD, "--name", "claude")
    done = sandloop("template", "build", "claude-code", "--provider", "e2b", status=1)
    assert "exit status 22" in done.stderr


@pytest.mark.skipif(os.getuid() != 0, reason="only root can make users")
@pytest.mark.parametrize("path", ["/usr/sbin:/usr/bin", "/usr/bin"], ids=["useradd", "without"])
def test_a_dockerfile_makes_the_user_and_workdir_as_e2b_does(sandloop, path):
    """A sandbox of the stand-in takes the place of the image."""
    sandloop.write("t.yaml", "base: a\nuser: bob\nworkdir: /a b/c")
    box = e2b.Sandbox.create()
    for line in sandloop("template", "show", "t.yaml", "--dockerfile").stdout.splitlines():
        if line.startswith("RUN "):
            box.commands.run(shlex.join(json.loads(line[4:])), user="root", envs={"PATH": path})
    assert box.commands.run("stat -c %U /home/* '/a b/c'").stdout == "bob\nuser\nbob\n"
    assert box.commands.run("id -u bob").stdout == "1001\n"
