"""Template files, and building one on a mock container engine."""

import io
import json
import re
import socketserver
import tarfile
import threading
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import parse_qsl, unquote

import pytest

FULL = """\
base: python:3.12
workdir: /app
env:
  GREETING: say "hi" \\ $PATH
copy:
  tool: bin/tool
  /srv/data: data
run:
  - |
    echo 'it''s'
    echo {{ not a field }}
  - {command: apt-get update, user: root}
"""


def shown(sandloop, text, name="t.yaml"):
    sandloop.write(name, text)
    return json.loads(sandloop("template", "show", name, "--json").stdout)


def own_steps(template):
    """Without the two that every template starts with."""
    assert [step["action"] for step in template["steps"][:2]] == ["user", "workdir"]
    return template["steps"][2:]


def install_hash(template):
    return re.search(r"hash=(\w+)", own_steps(template)[0]["command"])[1]


def test_list_and_show_the_built_in_ones(sandloop):
    rows = json.loads(sandloop("template", "list", "--json").stdout)
    assert [row["name"] for row in rows] == ["claude-code", "codex", "bub"]
    assert len(sandloop("template", "list").stdout.splitlines()) == 3
    for row in rows:
        text = sandloop("template", "show", row["name"].upper()).stdout
        assert row["version"] in text
        assert text.startswith(f"name        sandloop-{row['name']}\n")


def test_keys_become_steps_in_a_fixed_order(sandloop):
    template = shown(sandloop, FULL, "sub/My App.yml")
    assert (template["name"], template["base"]) == ("sandloop-my-app", "python:3.12")
    assert own_steps(template) == [
        {"action": "workdir", "user": "user", "path": "/app"},
        {"action": "env", "user": "user", "name": "GREETING", "value": 'say "hi" \\ $PATH'},
        {"action": "copy", "user": "user", "path": "/app/tool", "source": "sub/bin/tool"},
        {"action": "copy", "user": "user", "path": "/srv/data", "source": "sub/data"},
        {"action": "run", "user": "user", "command": "echo 'it''s'\necho {{ not a field }}\n"},
        {"action": "run", "user": "root", "command": "apt-get update"},
    ]


def test_a_file_as_windows_saves_it(sandloop):
    saved = "\ufeff" + (FULL + "  -\n\n").replace("\n", "\r\n")
    assert shown(sandloop, saved) == shown(sandloop, FULL)


def test_extending(sandloop):
    sandloop.write("lib/parent.yaml", "extends: codex\nuser: root\nworkdir: /a\ncopy: {x: y}")
    template = shown(sandloop, "extends: lib/parent.yaml\nworkdir: b\nrun: make\ne2b: {cpus: 4}")
    assert template["e2b"] == {"base": "codex", "cpus": 4, "memory_bytes": 4 << 30}
    assert own_steps(template)[-3:] == [
        {"action": "copy", "user": "root", "path": "/a/x", "source": "lib/y"},
        {"action": "workdir", "user": "root", "path": "/a/b"},
        {"action": "run", "user": "root", "command": "make"},
    ]
    rebased = shown(sandloop, "extends: codex\nbase: node:22")
    assert (rebased["base"], rebased["e2b"].get("base")) == ("node:22", None)


def test_the_hash_of_bub_is_the_published_one_and_follows_its_packages(sandloop):
    assert install_hash(shown(sandloop, "extends: bub\npackages: ['', ' ']")) == "83770925b77a"
    tidy = shown(sandloop, "extends: bub\npackages: [a, b>1]")
    assert shown(sandloop, "extends: bub\npackages: [' b>1 ', a, '', a]") == tidy
    assert install_hash(tidy) != "83770925b77a"


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("base: a\nrun: [x\n", 3, ""),
        ("base: a\nbase: b", 2, "base"),
        ("base: a\nWorkdir: /x", 2, "workdir"),
        ("- a", 1, "must be a map"),
        ("run: make", 1, "neither base nor extends"),
        ("base: 'a b'", 1, "not an image's name"),
        ("extends: [a]", 1, "one value"),
        ("\nextends: ./t.yaml", 2, "extends itself"),
        ("base: a\nrun:\n  - ok\n  - echo a: b", 4, "quotes"),
        ("base: a\nrun: [{command: x, usr: root}]", 2, "user"),
        ('base: a\nrun: "a\\0b"', 2, "NUL"),
        ("base: a\nrun: " + "x" * 8193, 2, "8 KiB"),
        ("base: a\nrun: [" + "x," * 499 + "]", 2, "500 steps"),
        ("base: a\nuser: 'a; b'", 2, "user's name"),
        ("base: a\nworkdir: ~/x", 2, "plain path"),
        ("base: a\ncopy:\n  /$HOME: x", 3, "plain path"),
        ("base: a\ncopy:\n  /x/: '*.py'", 3, "Wildcards"),
        ("base: a\ncopy: [x]", 2, "must be a map"),
        ("base: a\nenv:\n  A B: c", 3, "variable"),
        ("base: a\nenv:\n  A:", 3, "one value"),
        ('base: a\nenv: {A: "b\\nRUN c"}', 2, "line break"),
        ("extends: codex\npackages: [x]", 2, "bub"),
        ("base: a\ne2b: {cpus: 3}", 2, "1 or even"),
        ("base: a\ne2b: {memory: 512}", 2, "with its unit"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_template_that_does_not_parse(sandloop, text, line, words):
    sandloop.write("t.yaml", text)
    complaint = sandloop("template", "show", "t.yaml", status=2).stderr
    assert complaint.startswith(f"sandloop: error E2004: t.yaml:{line}:")
    assert words in complaint


def test_a_chain_has_a_limit(sandloop):
    for number in range(17):
        sandloop.write(
            f"{number}.yaml", f"extends: {number + 1}.yaml" if number < 16 else "base: a"
        )
    sandloop("template", "show", "1.yaml")
    assert "more than 16 files" in sandloop("template", "show", "0.yaml", status=2).stderr


def test_a_template_that_is_not_there(sandloop):
    assert "claude-code" in sandloop("template", "show", "claude-cod", status=4).stderr
    sandloop.write("t.yaml", "extends: gone.yaml")
    assert "t.yaml:1: gone.yaml" in sandloop("template", "show", "t.yaml", status=4).stderr


def test_a_build_needs_a_provider_that_can(sandloop):
    assert "--provider" in sandloop("template", "build", "bub", status=2).stderr
    assert "E3004" in sandloop("template", "build", "bub", "--provider=local", status=2).stderr


def test_the_example_in_the_docs(sandloop):
    page = (Path(__file__).parents[2] / "docs/templates.md").read_text()
    examples = re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)
    assert examples
    for example in examples:
        assert own_steps(shown(sandloop, example))


class EngineHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def answer(self, status, *rows):
        body = "".join(json.dumps(row) + "\n" for row in rows).encode()
        self.send_response(status)
        self.send_header("Api-Version", "1.43")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):  # noqa: N802
        image = re.search("/images/(.*)/json", self.path)
        if image and unquote(image[1]) not in self.server.images:
            self.answer(404, {"message": "no such image"})
        else:
            self.answer(200, {"Id": "sha256:1", "ApiVersion": "1.43", "MinAPIVersion": "1.24"})

    def do_POST(self):  # noqa: N802
        path, _, query = self.path.partition("?")
        query, engine = dict(parse_qsl(query)), self.server
        if image := re.search("/images/(.*)/tag", path):
            engine.images[f"{query['repo']}:{query['tag']}"] = engine.images[unquote(image[1])]
            self.answer(201)
            return
        context = b""
        while size := int(self.rfile.readline(), 16):
            context += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        engine.builds += 1
        if not engine.failure:
            engine.images[query["t"]] = context
        rows = [{"stream": f"Step {n}/2 : RUN x\nline {n}\n"} for n in (1, 2)]
        self.answer(200, *rows, {"error": engine.failure} if engine.failure else {"stream": "ok\n"})


@pytest.fixture
def mock_engine(sandloop, tmp_path_factory, monkeypatch):
    """Its images are the contexts that they were built from."""
    path = tmp_path_factory.mktemp("engine") / "socket"
    monkeypatch.setenv("DOCKER_HOST", f"unix://{path}")
    monkeypatch.setenv("DOCKER_CONFIG", str(path.parent))
    monkeypatch.setenv("TMPDIR", str(sandloop.write("scratch/kept", "").parent))
    with socketserver.ThreadingUnixStreamServer(str(path), EngineHandler) as engine:
        engine.images, engine.builds, engine.failure = {}, 0, None
        threading.Thread(target=engine.serve_forever, args=(0.01,)).start()
        yield engine
        engine.shutdown()
    assert not list((sandloop.folder / "scratch").glob("sandloop-template*"))


def build(sandloop, *flags, **options):
    return sandloop("template", "build", "t.yaml", "--provider", "docker", *flags, **options)


def test_building_an_image(sandloop, mock_engine):
    sandloop.write("t.yaml", FULL)
    sandloop.write("bin/tool", b"\0\xff").chmod(0o755)
    sandloop.write("data/deep/file", "x")
    done = build(sandloop)
    assert done.stdout == "sandloop-t\n"
    assert 'sandloop log message="line 1"\n' in done.stderr

    with tarfile.open(fileobj=io.BytesIO(mock_engine.images["sandloop-t:latest"])) as context:
        assert context.getmember("1/tool").mode == 0o755
        assert context.extractfile("1/tool").read() == b"\0\xff"
        assert context.extractfile("2/data/deep/file").read() == b"x"
        dockerfile = context.extractfile("Dockerfile").read().decode()
    assert dockerfile == sandloop("template", "show", "t.yaml", "--dockerfile").stdout
    assert dockerfile.startswith("FROM python:3.12\nUSER 0\n")
    assert dockerfile.splitlines()[-9:] == [
        "WORKDIR /app",
        r'ENV GREETING="say \"hi\" \\ $PATH"',
        'COPY --chown=user ["1/tool","/app/tool"]',
        'COPY --chown=user ["2/data","/srv/data"]',
        "USER user",
        r"""RUN ["/bin/sh","-ec","echo 'it''s'\necho {{ not a field }}\n"]""",
        "USER 0",
        'RUN ["/bin/sh","-ec","apt-get update"]',
        "USER user",
    ]

    assert json.loads(build(sandloop, "--name", "me/x:v2", "--json").stdout)["image"] == "me/x:v2"
    assert ("me/x:v2" in mock_engine.images, mock_engine.builds) == (True, 1)
    sandloop.write("data/deep/file", "changed")
    build(sandloop)
    assert mock_engine.builds == 2


def test_a_source_that_holds_the_scratch_folder(sandloop, mock_engine):
    sandloop.write("t.yaml", "base: a\ncopy: {/app: .}")
    build(sandloop)
    with tarfile.open(fileobj=io.BytesIO(mock_engine.images["sandloop-t:latest"])) as context:
        files = [member.name for member in context if member.isfile()]
    assert files == ["1/files/scratch/kept", "1/files/t.yaml", "Dockerfile"]


def test_builds_that_fail(sandloop, mock_engine):
    sandloop.write("t.yaml", "base: a\ncopy:\n  /x: gone")
    assert "t.yaml:3: read gone" in build(sandloop, status=4).stderr
    sandloop.write("t.yaml", "e2b: {base: claude}")
    assert "names no image" in build(sandloop, status=2).stderr
    sandloop.write("t.yaml", "base: a")
    build(sandloop, "--name", "Not A Name", status=2)
    assert mock_engine.builds == 0

    mock_engine.failure = "returned a non-zero code: 7"
    assert "non-zero code: 7" in build(sandloop, status=1).stderr
    assert not mock_engine.images
