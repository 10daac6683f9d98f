"""What the tests of the `e2b` provider share. Import `account` to have it in force."""

import pytest
from jobs import run_job

SEND_INPUT = "/SendInput$"
START = "/Start$"
CREATE = {"method": "POST", "path": "^/sandboxes$"}


@pytest.fixture(autouse=True)
def account(standin, monkeypatch):
    """Every URL is the stand-in's, and waits are short."""
    monkeypatch.setenv("SANDLOOP_RETRY_DELAY", "50ms")
    monkeypatch.setenv("SANDLOOP_E2B_LANDING_TIME", "1s")


def shell(sandloop, script, *flags, **options):
    return sandloop("exec", "--provider", "e2b", *flags, "--", "sh", "-c", script, **options)


def run(sandloop, job, *flags, **options):
    """No attempt is tried again, as that would hide an error."""
    return run_job(sandloop, {"retries": 0} | job, "--provider", "e2b", *flags, **options)


def creates(standin):
    return standin.calls("POST", "/sandboxes")
