"""Installing the package, away from the checkout. One build serves both ways of doing it."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest
from conftest import REPO, sized


def output(*argv, **options):
    done = subprocess.run(list(map(str, argv)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(venv, *words):
    output(sys.executable, "-m", "venv", "--clear", "--without-pip", venv)
    pip = [sys.executable, "-m", "pip", "--python", venv / "bin/python", "install"]
    env = {name: value for name, value in os.environ.items() if name != "PIP_NO_CACHE_DIR"}
    env["SKBUILD_CMAKE_BUILD_TYPE"] = sized("Release", "None")  # which builds in half the time
    output(*pip, *words, env=env)
    return venv


@pytest.fixture(scope="module")
def outside(tmp_path_factory):
    return tmp_path_factory.mktemp("outside")


@pytest.fixture(scope="module")
def from_git(outside):
    """From a repository of the files as they are now, which is gone by the time that it is used."""
    git = ["git", f"--git-dir={outside}/source/.git", "-c", "user.name=t", "-c", "user.email=t"]
    output("git", "init", outside / "source")
    output(*git, f"--work-tree={REPO}", "add", "--all", cwd=REPO)
    output(*git, "commit", "--message=all")
    url = f"git+file://{outside}/source@{output(*git, 'rev-parse', 'HEAD').strip()}"
    venv = install(outside / "from-git", "--cache-dir", outside / "cache", url)
    shutil.rmtree(outside / "source")
    return venv


@pytest.fixture(scope="module")
def wheel(from_git, outside):
    """pip keeps the wheel that it builds from a commit."""
    [built] = outside.glob("cache/wheels/**/sandloop-*.whl")
    return built


@pytest.fixture(scope="module")
def from_wheel(wheel, outside):
    return install(outside / "from-wheel", "--no-index", wheel)


@pytest.mark.parametrize("way", ["from_git", "from_wheel"])
def test_the_command_and_the_package_run_a_job(way, request, tmp_path):
    programs = request.getfixturevalue(way) / "bin"
    shutil.copytree(REPO / "examples/demo", tmp_path, dirs_exist_ok=True)
    job = tmp_path / "job.yaml"  # a stall could use up its few seconds
    job.write_text(job.read_text().replace("timeout: 3s", "timeout: 10m\ncpu_time: 2s"))
    summary = json.loads(output(programs / "sandloop", "run", "job.yaml", "--json", cwd=tmp_path))
    assert min(summary["passed"], summary["failed"], summary["timeout"]) > summary["error"] == 0

    source = "import sandloop; print(sandloop.blocking.run_job('job.yaml', out='again').passed)"
    assert int(output(programs / "python", "-c", source, cwd=tmp_path)) == summary["passed"]
    version = output(programs / "python", "-c", "import sandloop; print(sandloop.__version__)")
    assert output(programs / "python", "-m", "sandloop", "--version").endswith(version)


def test_the_wheel_serves_later_pythons_and_exports_one_symbol(wheel, from_wheel):
    assert "-cp310-abi3-linux_" in wheel.name
    names = zipfile.ZipFile(wheel).namelist()
    assert {"sandloop/py.typed", "sandloop/_native.pyi", "sandloop/docs/errors.md"} <= set(names)
    [extension] = from_wheel.glob("lib/*/site-packages/sandloop/_native*.so")
    assert output("nm", "-D", "--defined-only", "-j", extension).split() == ["PyInit__native"]


def test_a_users_code_is_type_checked(from_wheel, tmp_path):
    (tmp_path / "user.py").write_text(
        "import sandloop\n"
        "with sandloop.blocking.Sandbox(memory='1GB') as box:\n"
        "    text: str = box.exec(['ls'], timeout=1).stdout\n"
        "    box.exec('ls', tiemout=1)\n"
        "async def main(job: sandloop.Job) -> str:\n"
        "    return (await job.submit({'a': 1})).reward\n"
    )
    mypy = [sys.executable, "-m", "mypy", "--strict", "user.py"]
    mypy += ["--python-executable", from_wheel / "bin/python"]
    lines = subprocess.run(mypy, cwd=tmp_path, capture_output=True, text=True).stdout.splitlines()
    assert [line.split(":")[1] for line in lines if ": error:" in line] == ["4", "6"]


def test_the_wheel_installs_beside_inspect(wheel, tmp_path):
    """The adapters' tests then run in this virtualenv, which sees the tools of ours."""
    venv = install(Path(os.environ.get("SANDLOOP_WHEEL_VENV", tmp_path)), "--no-index", wheel)
    [packages] = venv.glob("lib/*/site-packages")
    (packages / "tools.pth").write_text(sysconfig.get_path("purelib"))
    source = "from importlib.metadata import entry_points as e; print(*e(group='inspect_ai').names)"
    assert "sandloop" in output(venv / "bin/python", "-c", source).split()
