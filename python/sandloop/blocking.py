"""The same classes and functions, for code without an event loop. Each call blocks its thread."""

import functools
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, TypeVar

from . import _job, _sandbox
from ._handle import Handle
from ._provider import ProviderBase
from ._waiting import run_blocking

__all__ = ["Job", "Provider", "Sandbox", "run_job"]

_P = ParamSpec("_P")
_T = TypeVar("_T")
_Self = TypeVar("_Self", bound="_BlockingHandle")


def _function(original: Callable[_P, Coroutine[Any, Any, _T]]) -> Callable[_P, _T]:
    @functools.wraps(original)
    def blocking(*args: _P.args, **named: _P.kwargs) -> _T:
        return run_blocking(original(*args, **named))

    return blocking


def _method(
    original: Callable[Concatenate[Any, _P], Coroutine[Any, Any, _T]],
) -> Callable[Concatenate[Any, _P], _T]:
    """An async method uses only the base class that it shares with its twin."""
    return _function(original)


class _BlockingHandle(Handle):
    def open(self) -> None:
        run_blocking(self._open())

    def close(self) -> None:
        """Closing twice is no failure, and each waits until it is closed."""
        run_blocking(self._close())

    def __enter__(self: _Self) -> _Self:
        self.open()
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        run_blocking(self._close(failed=error is not None))


class Provider(ProviderBase, _BlockingHandle):
    """A source of sandboxes, which any thread or event loop may use while it is open."""


class Sandbox(_sandbox.SandboxBase, _BlockingHandle):
    """One sandbox, which any number of threads may use at once. Closing it destroys it."""

    exec = _method(_sandbox.Sandbox.exec)
    kill_all = _method(_sandbox.Sandbox.kill_all)
    write_file = _method(_sandbox.Sandbox.write_file)
    read_bytes = _method(_sandbox.Sandbox.read_bytes)
    read_text = _method(_sandbox.Sandbox.read_text)
    exists = _method(_sandbox.Sandbox.exists)
    list_folder = _method(_sandbox.Sandbox.list_folder)
    remove = _method(_sandbox.Sandbox.remove)
    copy_in = _method(_sandbox.Sandbox.copy_in)
    copy_out = _method(_sandbox.Sandbox.copy_out)
    checkpoint = _method(_sandbox.Sandbox.checkpoint)
    restore = _method(_sandbox.Sandbox.restore)
    address = _method(_sandbox.Sandbox.address)
    keep = _method(_sandbox.Sandbox.keep)


class Job(_job.JobBase, _BlockingHandle):
    """An open job, which grades samples as they come."""

    submit = _method(_job.Job.submit)
    submit_all = _method(_job.Job.submit_all)


run_job = _function(_job.run_job)
