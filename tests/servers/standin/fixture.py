"""The stand-ins as fixtures for pytest."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import pytest
from certificates import make_certificates
from daytona_standin import DaytonaStandIn
from e2b_standin import StandIn
from vercel_standin import VercelStandIn

from .server import Server

AnyServer = TypeVar("AnyServer", bound=Server[Any])


@pytest.fixture(scope="session")
def standin_certificates() -> Iterator[Path]:
    """A folder whose ca.pem every user can read."""
    with tempfile.TemporaryDirectory(prefix="standin-certificates-") as folder:
        os.chmod(folder, 0o755)
        make_certificates(Path(folder))
        yield Path(folder)


@pytest.fixture
def start_standin(standin_certificates: Path) -> Iterator[Callable[..., Any]]:
    """Takes a stand-in's arguments, and starts one that lasts as long as the test."""
    if not shutil.which("bwrap"):
        pytest.skip("the stand-ins need bubblewrap")
    started: list[Server[Any]] = []
    with contextlib.ExitStack() as stack:

        def start(*arguments: Any, kind: type[Server[Any]] = StandIn, **options: Any) -> Any:
            standin = kind(*arguments, certificates=standin_certificates, **options)
            started.append(stack.enter_context(standin))
            return standin

        yield start
    assert not [bug for standin in started for bug in standin.bugs]


def put_in_force(standin: AnyServer, monkeypatch: pytest.MonkeyPatch) -> AnyServer:
    """Make its environment the test's, and so that of the programs that the test starts."""
    for name in list(os.environ):
        is_route = name.lower().endswith("_proxy") or name == "SSL_CERT_DIR"
        if is_route or name.startswith(standin.variables):
            monkeypatch.delenv(name)
    for name, value in standin.environment.items():
        monkeypatch.setenv(name, value)
    return standin


@pytest.fixture
def standin(start_standin: Callable[..., StandIn], monkeypatch: pytest.MonkeyPatch) -> StandIn:
    """E2B's."""
    return put_in_force(start_standin(), monkeypatch)


@pytest.fixture
def vercel(
    start_standin: Callable[..., VercelStandIn], monkeypatch: pytest.MonkeyPatch
) -> VercelStandIn:
    return put_in_force(start_standin(kind=VercelStandIn), monkeypatch)


@pytest.fixture
def daytona(
    start_standin: Callable[..., DaytonaStandIn], monkeypatch: pytest.MonkeyPatch
) -> DaytonaStandIn:
    return put_in_force(start_standin(kind=DaytonaStandIn), monkeypatch)
