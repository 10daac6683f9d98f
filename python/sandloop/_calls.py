"""Seeing a call through: its messages, its failure, and its clean-up if the caller gives up."""

import atexit
import inspect
import logging
import os
import sys
import threading
from collections.abc import Callable
from typing import Any

from . import _native
from ._native import Call
from ._text import decoded, printable
from ._waiting import changed, is_blocking, run_blocking
from .errors import SandloopError

SERVING, ENDED = 1, 2

log = logging.getLogger("sandloop")

Listener = Callable[[int, bytes], object]

_lock = threading.RLock()
_root: Call | None = None


def root() -> Call:
    """The ancestor of every call, through which all is cleaned up at exit."""
    global _root
    with _lock:
        _root = _root or Call("root", None, {})
        return _root


def _forget_root() -> None:
    global _lock, _root
    _lock, _root = threading.RLock(), None


def _close_all() -> None:
    call = _root
    _forget_root()
    if call:
        run_blocking(abandon(call))


os.register_at_fork(after_in_child=_forget_root)
atexit.register(_close_all)


async def _hear(listener: Listener, kind: int, data: bytes) -> None:
    answer = listener(kind, data)
    if not inspect.isawaitable(answer):
        return
    if not is_blocking():
        await answer
        return
    if inspect.iscoroutine(answer):
        answer.close()
    raise TypeError("a blocking call cannot await its callback: give it a plain function")


def _log_warnings() -> None:
    for warning in _native.take_warnings().split(b"\0")[:-1]:
        log.warning("%s", printable(decoded(warning)))


def failure(call: Call) -> SandloopError | None:
    failed = call.failure()
    if failed is None:
        return None
    code, message, suggestion, transient = failed
    error = SandloopError.from_code(code, decoded(message), decoded(suggestion))
    error.transient = transient
    return error


async def abandon(*calls: Call) -> None:
    """Cancel them, and wait for their clean-up however often this task is cancelled meanwhile."""
    for call in reversed(calls):  # or each would take the slot of the one before it
        call.cancel()
    if isinstance(sys.exc_info()[1], GeneratorExit):
        return  # the coroutine is being dropped, and can await nothing
    for call in calls:
        while call.look()[0] < ENDED:
            await changed(call, ENDED, patient=True)


async def reach(call: Call, stage: int, listener: Listener = lambda *_: None) -> None:
    """Wait for `stage` or the call's end. After an exception here, the call has ended too."""
    try:
        reached = 0
        while reached < stage:
            await changed(call, stage)
            reached, messages = call.look()
            _log_warnings()
            for kind, data in messages:
                await _hear(listener, kind, data)
    except BaseException:
        await abandon(call)
        raise


async def reply(call: Call, stage: int = ENDED) -> list[Any]:
    await reach(call, stage)
    if error := failure(call):
        raise error
    return call.reply(stage)
