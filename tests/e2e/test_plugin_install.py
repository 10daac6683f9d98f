"""Installing plugins, the default provider, and the page that compares providers."""

import json
import os
import pty
import re
import subprocess

import pytest
from conftest import REPO
from jobs import run_job
from plugin_support import MANIFEST

pytest_plugins = ["plugin_support"]

DIGEST_RECIPE = (
    "find . -name .git -prune -o -name __pycache__ -prune -o -type f -print0 |\n"
    "  LC_ALL=C sort -z | xargs -0 sha256sum | sha256sum"
)
GOOD = "protocol: 1\nname: moody\ncommand: [sh]\n"


def provider(sandloop, *words, **options):
    done = sandloop("provider", *words, "--json", **options)
    return json.loads(done.stdout) if done.returncode == 0 else json.loads(done.stderr)["error"]


def test_the_digest_is_that_of_the_recipe_in_the_docs(sandloop, moody):
    for name in ("a/b", "a.b", "a-b/c d", "a0", "é", ".hidden", ".git/HEAD", "a/__pycache__/b"):
        sandloop.write(f"moody/{name}", name)
    digest = subprocess.check_output(DIGEST_RECIPE, shell=True, cwd=moody.source, text=True)[:64]
    assert DIGEST_RECIPE in (REPO / "docs/providers.md").read_text()

    install = "install", moody.source / MANIFEST, "--trust", "--sha256"
    assert provider(sandloop, *install, "0" * 64, status=1)["code"] == "E8011"
    assert provider(sandloop, *install, digest.upper())["sha256"] == digest


@pytest.mark.parametrize(("typed", "status"), [(None, 2), ("\n", 2), ("yep\n", 2), ("Y\n", 0)])
def test_installing_needs_trust(sandloop, moody, store, typed, status):
    moody.describe(version="\x1b[2J")
    if typed is None:
        assert "E8012" in sandloop("provider", "install", "moody", stdin="y\n", status=2).stderr
    else:
        ours, theirs = pty.openpty()
        with sandloop.start("provider", "install", "moody", stdin=theirs, stderr=theirs) as process:
            shown = b""
            while b"[y/N]" not in shown:
                shown += os.read(ours, 4096)
            os.write(ours, typed.encode())
            assert process.wait() == status
        os.close(ours)
        os.close(theirs)
        assert re.search(rb"moody \\x1b\[2J.*moody\.py.*sha256 +[0-9a-f]{64}", shown, re.DOTALL)
    assert os.listdir(store) == ([] if status else ["moody"])
    assert moody.requests("initialize") == []


def test_a_changed_copy_does_not_run_until_it_is_mended(sandloop, moody, store):
    moody.install()
    (store / "moody/files/extra.py").touch()
    assert moody.error()["code"] == "E8011"
    assert moody.requests("initialize") == []
    assert provider(sandloop, "list")[-1]["plugin"]["error"]["code"] == "E8011"
    assert "skipped: plugin moody" in sandloop("config").stderr
    assert provider(sandloop, "update", "moody")["outcome"] == "unchanged"
    moody.shell("true")


def test_update_and_remove(sandloop, moody, store):
    moody.install(version="1")
    moody.describe(version="2")
    assert provider(sandloop, "update", "moody", status=2)["code"] == "E8012"
    assert provider(sandloop, "list")[-1]["plugin"]["version"] == "1"
    assert provider(sandloop, "update", "MOODY", "--trust")["outcome"] == "updated"
    assert provider(sandloop, "list")[-1]["plugin"]["version"] == "2"

    record = store / "moody/installed.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"format": 2}))
    assert moody.error()["code"] == "E8013"
    assert provider(sandloop, "remove", "moody")["outcome"] == "removed"
    assert os.listdir(store) == []
    for name in ("moody", "local", "..", ""):
        assert provider(sandloop, "remove", name, status=4)["code"] == "E8001"


def test_a_linked_one_runs_as_it_stands(sandloop, moody):
    moody.install("--link")
    moody.describe(capabilities=["signals"])
    assert "signals" in provider(sandloop, "list")[-1]["capabilities"]
    assert provider(sandloop, "doctor", "moody")["facts"] == {"plugin": "linked"}
    provider(sandloop, "remove", "moody")
    assert (moody.source / MANIFEST).exists()


def test_names_conflict(sandloop, moody):
    moody.install()
    assert provider(sandloop, "install", "moody", "--trust", status=2)["code"] == "E8003"
    moody.describe(name="docker")
    assert provider(sandloop, "install", "moody", "--trust", status=2)["code"] == "E8003"
    assert provider(sandloop, "update", "moody", "--trust", status=2)["code"] == "E8003"


@pytest.mark.parametrize(
    ("text", "code", "part"),
    [
        ("", "E8014", "must be a map"),
        ("a: [", "E8014", MANIFEST),
        (GOOD.replace("protocol: 1", ""), "E8014", "`protocol` is missing"),
        (GOOD.replace("1", "2") + "new: 1", "E8013", "protocol 2"),
        (GOOD.replace("moody", "../up"), "E8014", "`name`"),
        (GOOD.replace("[sh]", "sh x"), "E8014", ":3: `command` must be a list"),
        (GOOD + "capabilities: [suspend]", "E8014", ":4: `suspend`"),
        (GOOD + "credentails: {}", "E8014", "`credentails` is not a known field"),
        (GOOD + "credentials: [key]", "E8014", "`credentials` must be a map"),
        (GOOD + "credentials: {key: {}}", "E8014", "`key` needs `variables`"),
        (GOOD + "settings: {call_timeout: {variables: [A]}}", "E8014", "`call_timeout`"),
    ],
)
def test_a_bad_manifest(sandloop, store, text, code, part):
    sandloop.write(f"bad/{MANIFEST}", text)
    error = provider(sandloop, "install", "bad", "--trust", status=2)
    assert (error["code"], part in error["message"]) == (code, True), error
    assert os.listdir(store) == []


def test_odd_sources(sandloop, store):
    assert provider(sandloop, "install", "missing", status=1)["code"] == "E8010"
    assert provider(sandloop, "install", ".", status=2)["code"] == "E8014"
    sandloop.write(f"p/{MANIFEST}", "\ufeff" + GOOD.replace("\n", "\r\n"))
    (sandloop.folder / "p/link").symlink_to("/bin/sh")
    assert "is a link" in provider(sandloop, "install", "p", "--trust", status=1)["message"]
    (sandloop.folder / "p/link").unlink()
    assert provider(sandloop, "install", "p", "--trust")["name"] == "moody"


def test_the_default_provider(sandloop, moody):
    def default(env):
        shown = json.loads(sandloop("config", "--json", env=env).stdout)["defaults"]["provider"]
        assert provider(sandloop, "doctor", env=env)["provider"] == shown["value"]
        return shown["value"], shown["source"]

    moody.install()
    env = {"SANDLOOP_CONFIG": None, "XDG_CONFIG_HOME": None, "HOME": sandloop.folder}
    assert default(env) == ("local", "default")
    path = sandloop.write(".config/sandloop/config.yaml", "\ufeffprovider: moody\r\n")
    assert default(env) == ("moody", str(path))
    assert default(env | {"SANDLOOP_PROVIDER": "local"}) == ("local", "SANDLOOP_PROVIDER")
    path.write_text("\nprovder: moody")
    assert "config.yaml:2: unknown key" in sandloop("config", env=env, status=2).stderr


def test_host_is_never_the_default(sandloop):
    env = {"SANDLOOP_PROVIDER": "Host"}
    assert "E8002" in sandloop("exec", "true", env=env, status=125).stderr
    assert "E8002" in run_job(sandloop, {"run": "true"}, env=env, status=2).process.stderr
    sandloop("exec", "--set=sandbox.provider=host", "true", env=env)


def test_a_run_notices_a_changed_default(sandloop, moody):
    moody.install()
    job, env = {"run": "true"}, {"SANDLOOP_PROVIDER": "moody"}
    assert run_job(sandloop, job, env=env).manifest["job"]["sandbox"] == {"provider": "moody"}
    assert len(moody.requests("create")) == 1
    assert "E0008" in run_job(sandloop, job, status=2).process.stderr
    assert run_job(sandloop, job, "--provider=moody").summary["resumed"] == 1


def test_the_table_of_providers_is_true(sandloop, store):
    page = (REPO / "docs/providers.md").read_text()
    lines = page[page.index("| provider |") :].partition("\n\n")[0].splitlines()[2:]
    rows = [[cell.strip() for cell in line.strip("|").split("|")] for line in lines]
    listed = provider(sandloop, "list")
    common = set.intersection(*(set(row["capabilities"]) for row in listed))
    said = set(re.findall(r"`(\w+)`", re.search(r"^All have (.*?)\.", page, re.MULTILINE)[1]))
    assert said == common
    assert {row[0]: set(row[2].split(", ")) - {"nothing more"} for row in rows} == {
        f"`{row['name']}`": set(row["capabilities"]) - common for row in listed
    }
    for row in rows:
        (test,) = re.findall(r"\]\(\.\./(tests/.*?)\)", row[3])
        assert re.search(rf"{row[0].strip('`')}|CLOUDS", (REPO / test).read_text())
