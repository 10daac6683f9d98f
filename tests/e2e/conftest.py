"""Fixtures for tests of the real binary, which SANDLOOP names (default: build/sandloop)."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

pytest_plugins = ["containers", "standin.fixture"]

REPO = Path(__file__).resolve().parents[2]
ORDINARY_UID = 54321  # in no passwd file, so it owns nothing and has no cgroup
HANG_SECONDS = 120


@dataclass
class Sandloop:
    """Runs the binary as one user, in `folder`, which is new and belongs to that user."""

    binary: Path
    folder: Path
    uid: int

    def start(self, *args, env=None, **options):
        """Return a Popen. `env` goes over the usual environment, and None removes a name."""
        environment = {**os.environ, "CI": None, "NO_COLOR": None, **(env or {})}
        if self.uid != os.getuid():
            options |= {"user": self.uid, "group": self.uid, "extra_groups": []}
            environment["HOME"] = (env or {}).get("HOME", self.folder)
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [self.binary, *map(str, args)],
            env={name: str(value) for name, value in environment.items() if value is not None},
            **{"cwd": self.folder, **pipes, **options},
        )

    def __call__(self, *args, status=0, stdin=None, text=True, timeout=HANG_SECONDS, **options):
        """Run to the end and assert the exit status, unless `status` is None."""
        if stdin is not None:
            options["stdin"] = subprocess.PIPE
        with self.start(*args, text=text, **options) as process:
            try:
                out, err = process.communicate(stdin, timeout)
            finally:
                process.kill()
        assert status in (None, process.returncode), f"exit status {process.returncode}: {err}"
        return subprocess.CompletedProcess(args, process.returncode, out, err)

    def write(self, name, contents):
        """Put text or bytes in a file of the user's under `folder`, and return its path."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        for made in (path, *path.parents):
            if made.is_relative_to(self.folder):
                os.chown(made, self.uid, -1)
        return path


def sized(full, usual):
    """How much a long test does. CI must end in half an hour on two slow cores."""
    return full if os.environ.get("SANDLOOP_TEST_FULL") else usual


def conformance_flags():
    """Without the checks that push the most bytes, for where that costs most and shows least."""
    output = "bytes order callbacks lines live capture stalled-timeout failing-callback".split()
    names = "ending timeout process command sandbox files limit terminal library code".split()
    names += ["stdin.big", "stdin.unread", *(f"output.{name}" for name in output)]
    return sized([], [f"--only={name}" for name in names])


def wait_until(condition):
    """Poll until `condition()` holds; only a hang fails."""
    deadline = time.monotonic() + HANG_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)


def processes_with(marker):
    """The ids of live processes whose command line holds `marker`."""
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        try:
            if marker.encode() in (entry / "cmdline").read_bytes():
                found.append(int(entry.name))
        except OSError:
            continue  # it has just ended
    return found


@pytest.fixture(scope="session", autouse=True)
def no_real_services(tmp_path_factory):
    """A test reaches only the engine or service that it names itself, never this machine's."""
    nowhere = f"unix://{tmp_path_factory.mktemp('none')}/engine.sock"
    with socket.socket() as closed, pytest.MonkeyPatch.context() as patch:
        closed.bind(("127.0.0.1", 0))  # it never listens, and no one else can have the port
        patch.setenv("DOCKER_HOST", nowhere)
        patch.setenv("CONTAINER_HOST", nowhere)
        patch.setenv("SANDLOOP_STATE", str(tmp_path_factory.mktemp("state")))  # with no plugins
        patch.setenv("SANDLOOP_CONFIG", os.devnull)
        patch.delenv("SANDLOOP_PROVIDER", raising=False)
        for name in ("E2B_API_URL", "SANDLOOP_VERCEL_API_URL", "DAYTONA_API_URL"):
            patch.setenv(name, f"http://127.0.0.1:{closed.getsockname()[1]}")
        patch.setenv("E2B_DOMAIN", "e2b.test")
        for name in ("E2B_API_KEY", "VERCEL_TOKEN", "VERCEL_OIDC_TOKEN", "DAYTONA_API_KEY"):
            patch.delenv(name, raising=False)
        patch.setenv("KUBECONFIG", str(tmp_path_factory.mktemp("none") / "kubeconfig"))
        for name in list(os.environ):
            if name.startswith(("KUBERNETES_", "SANDLOOP_KUBERNETES_")):
                patch.delenv(name)
        yield


@pytest.fixture(scope="session")
def binary():
    """A copy that every user can reach, which a checkout under /root is not."""
    with tempfile.TemporaryDirectory(prefix="sandloop-bin-") as folder:
        os.chmod(folder, 0o755)
        copy = Path(shutil.copy(os.environ.get("SANDLOOP", REPO / "build/sandloop"), folder))
        copy.chmod(0o755)
        yield copy


def run_as(binary, uid):
    with tempfile.TemporaryDirectory(prefix="sandloop-test-") as folder:
        os.chmod(folder, 0o755)
        os.chown(folder, uid, -1)
        yield Sandloop(binary, Path(folder), uid)


@pytest.fixture
def sandloop(binary):
    """The command, as the current user."""
    yield from run_as(binary, os.getuid())


@pytest.fixture(params=["root", "ordinary"] if os.getuid() == 0 else ["ordinary"])
def each_user(request, binary):
    """The command, once as the current user and, if that is root, again as an ordinary one."""
    yield from run_as(binary, 0 if request.param == "root" else os.getuid() or ORDINARY_UID)


@pytest.fixture
def data():
    """The folder of published data sets, for tests marked `published`."""
    if not os.environ.get("SANDLOOP_TEST_DATA"):
        pytest.skip("SANDLOOP_TEST_DATA is not set")
    return Path(os.environ["SANDLOOP_TEST_DATA"]).resolve()


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """Only a full run has what is marked so, and Podman's turn at a test that Docker has too."""
    names = {item.nodeid for item in items}

    def repeats(item):
        test, _, parameters = item.nodeid.partition("[")
        return (
            "podman" in parameters and f"{test}[{parameters.replace('podman', 'docker')}" in names
        )

    left_out = sized(
        [], [each for each in items if each.get_closest_marker("full") or repeats(each)]
    )
    config.hook.pytest_deselected(items=left_out)
    items[:] = [item for item in items if item not in left_out]


def fail_a_skip_in_ci(report):
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"nothing may be skipped in CI: {report.longrepr}"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    fail_a_skip_in_ci((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    fail_a_skip_in_ci((yield).get_result())
