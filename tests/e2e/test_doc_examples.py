"""Every fenced block of the docs, as a reader would use it.

A block that cannot run here says why, just above its fence: <!-- not run: needs sudo -->
"""

import gzip
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import engines
import pytest
from conftest import HANG_SECONDS
from doc_blocks import REPO, blocks
from jobs import jsonl

pytest_plugins = ["kube_standin.fixture"]

BUILD = Path(os.environ.get("SANDLOOP", REPO / "build/sandloop")).parent

#: python/test_py_docs.py runs the Python of these pages, against the installed wheel.
PYTHON_PAGES = ["README.md", "docs/python.md", "docs/inspect.md", "docs/slime.md"]

#: They would change this machine or reach another, so an example that calls one fails.
FORBIDDEN = "sudo apt apt-get dpkg pip pip3 cmake cpack curl wget ssh docker podman kubectl"

TASK = {
    "id": "t",
    "task_id": "t",
    "prompt": "def double(x):\n",
    "entry_point": "double",
    "test": "def check(f): assert f(2) == 4",
    "tests": ["assert double(2) == 4"],
}
SAMPLE = {
    "id": "t",
    "task_id": "t",
    "completion": "    return 2 * x\n",
    "answer": "```python\ndef double(x): return 2 * x\n```",
}

#: What the examples take the reader to have.
FILES = {
    "job.yaml": "tasks: [{id: a}, {id: b}]\nrun: echo done >made\n",
    "main.py": "print('hello')\n",
    "input": "",
    "requirements.txt": "",
    "tasks.jsonl": jsonl([TASK]),
    "HumanEval.jsonl": jsonl([TASK]),
    "HumanEval.jsonl.gz": gzip.compress(jsonl([TASK]).encode()),
    "samples.jsonl": jsonl([SAMPLE]),
    "other.jsonl": jsonl([SAMPLE]),
    "problems/t/repo/a.c": "",
    "problems/t/tests/run.sh": "test -d src && echo 1 >reward.txt\n",
    "tasks/t/task.yaml": "issue: Mend it\n",
    "tasks/t/repo/a.py": "",
    "tasks/t/hidden-tests/test_a.py": "",
    "bin/claude": "#!/bin/sh\necho mended >main.py\n",
    ".gitconfig": "[user]\nname = Reader\nemail = reader@example.com\n",
}

#: What must have been typed before a block that has this text.
BEFORE = {
    "sandloop agent": "git init -q; git add bin main.py; git commit -qm Start",
    "sl_agent_run": "git init -q project; git -C project commit -q --allow-empty -m Start",
    "kept diff --raw": "sandloop run job.yaml --keep all --limit 1; rm -f made",
    "compare runs/before": "for n in demo before after; do sandloop run job.yaml -o runs/$n; done",
    ".venv:/venv": "/usr/bin/python3 -m venv --without-pip .venv; mkdir out",
    "kubectl delete": "kubectl get namespace sandboxes || kubectl create namespace sandboxes",
}

#: What a reader would replace, or what would only take long.
SWAPS = {
    r"\b(\w+)=\w*\.\.\.": r'\1="$\1"',
    r"\b3f2a\b": '"$(ls "$SANDLOOP_STATE/kept" | sed -n 1p)"',
    "--image my-template": "--image base",
    "--count 200 --jobs 4,16": "--count 1 --jobs 4,16",
    "provider check mine": r"\g<0> --only stdin",
    "--only timeout.tree": "--only timeout.others",  # which no stall can fail
    "--agent claude-code": r"\g<0> --env PATH=/workspace/bin:/usr/bin:/bin",
    # The test's control plane has no controller to do this.
    r"kubectl create namespace (\w+)\n": r"\g<0>kubectl create -n \1 serviceaccount default\n",
}

#: The rest of a job, for a fragment that has this text.
REST_OF_JOB = {
    "fetch.sh": {"sandbox": {"user": "root"}, "files": {"a.c": "", "fetch.sh": "read answer"}},
    "cases: tests": {
        "tasks": [{"id": "t", "tests": [{"input": "2 3", "output": "5"}]}],
        "files": {"main": "#!/bin/sh\nread a b; echo $((a + b))"},
        "build": ["chmod +x main"],
    },
    "carry: [src]": {"tasks": "problems", "run": "mkdir src"},
    ".venv:/venv": {"copy": {"main.py": "main.py"}},
}

#: What a fragment of C that has this text must print.
PRINTS = {
    '"echo hello"': "hello\n",
    "sl_sources_read": "src/a.ts\n",
    "sl_hooks_run": "database\ntests\nlogs\n",
    "sl_kept_enter": "entered\n",
    "sl_agent_run": "the work is on notes\n",
    "sl_warm_check": "",
}


def for_block(table, block):
    return [value for text, value in table.items() if text in block.text]


def with_ample_time(text):
    """A stall could use up a limit of a few seconds, so each gets a hundred times as long."""
    return re.sub(r"(timeout:? \d+)s\b", r"\g<1>00s", text)


def copy_examples(folder):
    """With ample time, and so without the answer that never ends."""
    shutil.copytree(REPO / "examples", folder)
    for job in folder.glob("*/job.yaml"):
        job.write_text(with_ample_time(job.read_text()))
    samples = folder / "demo/samples.jsonl"
    samples.write_text(re.sub(r'.*"note": "loops.*\n', "", samples.read_text()))


def to_run(language):
    runnable = [block for block in blocks(language=language) if not block.excuse]
    return pytest.mark.parametrize("block", runnable, ids=str)


class Desk:
    """A reader's folder, which is also their home, and their shell."""

    def __init__(self, sandloop):
        self.sandloop, self.folder = sandloop, sandloop.folder
        self.env = {
            "HOME": self.folder,
            "PATH": f"{self.folder}/tools:{sandloop.binary.parent}:{os.environ['PATH']}",
            "SANDLOOP_STATE": self.folder / "state",
            "SANDLOOP_CACHE": self.folder / "cache",
            "ANTHROPIC_API_KEY": "a-made-up-key",
            "GITHUB_TOKEN": "a-made-up-token",
        }
        for name, contents in FILES.items():
            sandloop.write(name, contents).chmod(0o755)
        for name in FORBIDDEN.split():
            self.add_tool(name, f"echo {name} >>{self.folder}/forbidden; exit 1")
        copy_examples(self.folder / "examples")
        (self.folder / "build").symlink_to(sandloop.binary.parent)

    def add_tool(self, name, script):
        self.sandloop.write(f"tools/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)

    def type(self, script):
        done = subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", f"{script}\nwait"],
            cwd=self.folder,
            env=os.environ | {name: str(value) for name, value in self.env.items()},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=HANG_SECONDS,
        )
        called = self.folder / "forbidden"
        assert not called.exists(), f"it must be marked as not run: it calls {called.read_text()}"
        assert done.returncode == 0, f"{script}\n{done.stdout}\n{done.stderr}"
        return done

    def assert_that_runs_scored(self):
        for path in self.folder.glob("runs/**/summary.json"):
            assert json.loads(path.read_text())["passed"] > 0, path.with_name("results.jsonl")


@pytest.fixture
def desk(sandloop, block):
    made = Desk(sandloop)
    for other in blocks(block.page):
        if named := re.match(r"# (\w+\.\w+)\n", other.text):
            sandloop.write(named[1], other.text)
    return made


def add_python_tools(tar):
    """They stand in for what a template's steps call."""
    engines.add_entry(tar, "bin/pip", '#!/bin/sh\ntest -f "$3"\n', mode=0o755)
    engines.add_entry(tar, "bin/python", '#!/bin/sh\ntest "$2" = pytest\n', mode=0o755)


def make_image(engine, name, block):
    """A real Python takes seconds to import, so only a block that runs one gets it."""
    assert name in ("busybox", "python"), "the engine would try to pull it"
    if name == "python" and re.search("python3|examples/", block.text):
        return engine.python()
    return engine.import_image("docs", engines.add_busybox, add_python_tools)


def connect_engine(request, desk, block):
    """The tests' own Podman plays either engine, with images made here under the docs' names."""
    engine = request.getfixturevalue("podman").engine
    desk.env |= dict.fromkeys(("DOCKER_HOST", "CONTAINER_HOST"), f"unix://{engine.path}")
    named = re.findall(r"--image (?!sandloop-)(\S+)", block.text)
    if "template build" in block.text:
        named += re.findall(r"^base: (\S+)", (REPO / block.page).read_text(), re.MULTILINE)
    for image in named:
        name, _, tag = image.partition(":")
        made = make_image(engine, name, block)
        repo = f"docker.io/library/{name}"
        status, reply = engine.request(
            "POST", f"/images/{made}/tag", repo=repo, tag=tag or "latest"
        )
        assert status == 201, reply


def connect_cluster(request, desk):
    plane = request.getfixturevalue("kube_node").plane
    desk.env["KUBECONFIG"] = plane.folder / "admin"
    desk.add_tool("kubectl", f'exec {plane.programs}/kubectl "$@"')


def connect(request, desk, block):
    providers = ",".join(re.findall(r"--provider[ =](\S+)", block.text)).split(",")
    if {"docker", "podman"} & set(providers):
        connect_engine(request, desk, block)
    if "kubectl" in block.text or "kubernetes" in providers:
        connect_cluster(request, desk)
    for name, fixture in {"e2b": "standin", "vercel": "vercel", "daytona": "daytona"}.items():
        if name in providers:
            request.getfixturevalue(fixture)


def prepare(desk, block):
    for script in for_block(BEFORE, block):
        desk.type(script)


def test_every_block_is_accounted_for():
    """Output and drawings are `text`."""
    tried = ("sh", "yaml", "json", "c", "text")
    others = [block for block in blocks() if block.language not in tried and not block.excuse]
    assert [str(b) for b in others if b.language != "python" or b.page not in PYTHON_PAGES] == []


@to_run("sh")
def test_shell(request, desk, block):
    script = with_ample_time(block.text)
    for pattern, replacement in SWAPS.items():
        script = re.sub(pattern, replacement, script)
    connect(request, desk, block)
    prepare(desk, block)
    desk.type(script)
    desk.assert_that_runs_scored()


def whole_job(block, keys):
    rest = {"tasks": "tasks.jsonl"} | ({} if "agent" in keys else {"run": "true"})
    for more in for_block(REST_OF_JOB, block):
        rest |= more
    return block.text + "".join(f"{k}: {json.dumps(v)}\n" for k, v in rest.items() if k not in keys)


@pytest.mark.parametrize("block", blocks(language="yaml"), ids=str)
def test_yaml(desk, block):
    """Its keys tell what kind of file it is. A job that cannot run here is still checked."""
    keys = set(re.findall(r"^(\w+):", block.text, re.MULTILINE))
    prepare(desk, block)
    if "protocol" in keys:
        desk.sandloop.write("plugin/sandloop-provider.yaml", block.text)
        desk.type("sandloop provider install --trust plugin")
    elif keys & {"base", "extends"}:
        desk.sandloop.write("example.yaml", block.text)
        desk.type("sandloop template show example.yaml")
    elif "provider" in keys:
        desk.sandloop.write("example.yaml", block.text)
        assert "example.yaml" in desk.type("SANDLOOP_CONFIG=example.yaml sandloop config").stdout
    else:
        desk.sandloop.write("example.yaml", with_ample_time(whole_job(block, keys)))
        desk.type(f"sandloop run example.yaml {'--dry-run' if block.excuse else ''}")
        desk.assert_that_runs_scored()


@to_run("json")
def test_json(block):
    assert isinstance(json.loads(block.text), dict)


def compile_c(source):
    sanitizers = re.search(r"^SL_SANITIZE:\w+=(.+)", (BUILD / "CMakeCache.txt").read_text(), re.M)
    command = ["cc", "-Wall", "-Werror", "-Wno-unused", f"-I{REPO}/include", source]
    command += [
        f"-L{BUILD}",
        f"-Wl,-rpath,{BUILD}",
        "-lsandloop",
        "-luv",
        "-o",
        source.with_suffix(""),
    ]
    subprocess.check_call(command + ([f"-fsanitize={sanitizers[1]}"] if sanitizers else []))


@to_run("c")
def test_c(desk, block):
    source = block.text
    if not re.search(r"^int main\(", source, re.MULTILINE):
        head = re.match(r"(?s:.*\n}\n|(#include[^\n]*\n)*)", block.text)[0]
        desk.sandloop.write("head.c", head)
        desk.sandloop.write("body.c", block.text.removeprefix(head))
        source = Path(__file__).with_name("doc_fragment.c.in").read_text()
        desk.env["LSAN_OPTIONS"] = "detect_leaks=0"  # a fragment need not free all that it makes
    compile_c(desk.sandloop.write("example.c", source))
    prepare(desk, block)
    done = desk.type("./example")
    for expected in for_block(PRINTS, block):
        assert (done.stdout, done.stderr) == (expected, "")
