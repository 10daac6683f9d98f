"""The stand-in for pytest. A test file says: pytest_plugins = ["e2b_standin.fixture"]"""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest
from certificates import make_certificates

from .server import StandIn


@pytest.fixture(scope="session")
def e2b_certificates() -> Iterator[Path]:
    """A folder whose ca.pem every user can read."""
    with tempfile.TemporaryDirectory(prefix="e2b-certificates-") as folder:
        os.chmod(folder, 0o755)
        make_certificates(Path(folder))
        yield Path(folder)


@pytest.fixture
def start_standin(e2b_certificates: Path) -> Iterator[Callable[..., StandIn]]:
    """Takes StandIn's arguments, and starts one that lasts as long as the test."""
    if not shutil.which("bwrap"):
        pytest.skip("the E2B stand-in needs bubblewrap")
    started: list[StandIn] = []
    with contextlib.ExitStack() as stack:

        def start(*arguments: Any, **options: Any) -> StandIn:
            standin = StandIn(*arguments, certificates=e2b_certificates, **options)
            started.append(stack.enter_context(standin))
            return standin

        yield start
    assert not [bug for standin in started for bug in standin.bugs]


@pytest.fixture
def standin(start_standin: Callable[..., StandIn], monkeypatch: pytest.MonkeyPatch) -> StandIn:
    """A stand-in whose environment is the test's, and so that of the programs that it starts."""
    started = start_standin()
    for name in list(os.environ):
        if name.startswith("E2B_") or name.lower().endswith("_proxy") or name == "SSL_CERT_DIR":
            monkeypatch.delenv(name)
    for name, value in started.environment.items():
        monkeypatch.setenv(name, value)
    return started
