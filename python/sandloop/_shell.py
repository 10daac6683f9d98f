"""A typed ending as a shell would show it, for interfaces that have only a status and output."""

import errno
import signal

from .results import ExecResult

KILLED = 128 + signal.SIGKILL


def shell_status(result: ExecResult) -> int:
    if result.exit_code is not None:
        return result.exit_code
    if result.ending == "not_started":
        return 127 if (result.obstacle, result.start_errno) == ("program", errno.ENOENT) else 126
    return 128 + result.signal if result.signal else KILLED


def shell_stderr(result: ExecResult) -> str:
    """With the cause at its end, where the status alone does not tell it."""
    if result.ending in ("exited", "signalled"):
        return result.stderr
    return f"{result.stderr}{result.detail}\n"
