"""Seeing a call through: its messages, its failure, and its clean-up if the caller gives up."""

import asyncio
import atexit
import inspect
import logging
import os
import sys
import threading
from collections import deque
from collections.abc import Callable
from typing import Any

from . import _native
from ._native import Call
from ._text import decoded, printable
from ._waiting import changed, is_blocking, run_as, run_blocking
from .errors import SandloopError

SERVING, ENDED = 1, 2

log = logging.getLogger("sandloop")

Listener = Callable[[int, bytes], object]

_lock = threading.RLock()
_root: Call | None = None
_exiting_thread: int | None = None


def _is_left_behind() -> bool:
    """At exit, nothing would clean up what a daemon thread opened."""
    return _exiting_thread not in (None, threading.get_ident())


def _end_thread_at_exit() -> None:
    """Quietly, unless it runs a loop, which others may still be waiting for."""
    if _is_left_behind() and is_blocking():
        raise SystemExit


def root() -> Call:
    """The ancestor of every call, through which all is cleaned up at exit."""
    global _root
    with _lock:
        _end_thread_at_exit()
        if _is_left_behind():
            raise SandloopError.from_code("E0009", "Python is exiting", "Open it before then.")
        _root = _root or Call("root", None, {})
        return _root


def _forget_root() -> None:
    global _exiting_thread, _lock, _root
    _exiting_thread, _lock, _root = None, threading.RLock(), None


def _close_all() -> None:
    global _exiting_thread, _root
    with _lock:
        _exiting_thread, call, _root = threading.get_ident(), _root, None
    if call:
        run_blocking(abandon(call))


os.register_at_fork(after_in_child=_forget_root)
atexit.register(_close_all)


async def _hear(listener: Listener, kind: int, data: bytes) -> None:
    answer = run_as(False, listener, kind, data)  # it may run an event loop of its own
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
    cause = sys.exc_info()[1]
    if isinstance(cause, GeneratorExit):
        return  # the coroutine is being dropped, and can await nothing
    latest: deque[asyncio.CancelledError] = deque(maxlen=1)
    for call in calls:
        while call.look()[0] < ENDED:
            await changed(call, ENDED, put_off=latest.append)
    if latest and isinstance(cause, Exception):
        raise latest[0]  # or a caller that handles `cause` would go on as if never cancelled


async def reach(call: Call, stage: int, listener: Listener = lambda *_: None) -> None:
    """Wait for `stage` or the call's end. After an exception here, the call has ended too."""
    try:
        reached = 0
        while reached < stage:
            await changed(call, stage)
            _end_thread_at_exit()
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
