"""Waiting for a call to change, on an event loop or by blocking the thread.

The package is written once, as coroutines. Under `run_blocking` their waits block instead of
suspending, so a coroutine runs to its end in one step and needs no loop.
"""

import asyncio
import contextvars
import itertools
import os
import select
import threading
import weakref
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from ._native import Bell, Call

T = TypeVar("T")


class _Listener:
    """One loop's bell, and who waits on it."""

    def __init__(self) -> None:
        self.bell = Bell()
        self.tokens = itertools.count()
        self.waiting: dict[int, asyncio.Future[None]] = {}

    def hear(self) -> None:
        for token in self.bell.take():
            future = self.waiting.pop(token, None)
            if future and not future.done():
                future.set_result(None)


class _Thread(threading.local):
    is_blocking = False
    bell: Bell | None = None


_thread = _Thread()
# Only its loop holds a listener, so a loop that is dropped takes its tasks' sandboxes with it.
_listeners: weakref.WeakKeyDictionary[asyncio.AbstractEventLoop, weakref.ref[_Listener]]
_listeners = weakref.WeakKeyDictionary()


def _forget_bells() -> None:
    _thread.bell = None
    _listeners.clear()


os.register_at_fork(after_in_child=_forget_bells)


def _block(call: Call, stage: int) -> None:
    # A signal handler that makes a call of its own gets another bell, or it would take our token.
    bell, _thread.bell = _thread.bell or Bell(), None
    call.watch(bell, 0, stage)
    poll = select.poll()
    poll.register(bell, select.POLLIN)
    poll.poll()
    bell.take()
    _thread.bell = bell


def _listener_of(loop: asyncio.AbstractEventLoop) -> _Listener:
    listener = _listeners[loop]() if loop in _listeners else None
    if listener is None:
        listener = _Listener()
        # In a context of its own, or the loop would hold on to this task's variables.
        contextvars.Context().run(loop.add_reader, listener.bell.fileno(), listener.hear)
        _listeners[loop] = weakref.ref(listener)
    return listener


async def changed(
    call: Call, stage: int, put_off: Callable[[asyncio.CancelledError], object] | None = None
) -> None:
    """Until the call has a message or is at `stage`. A cancellation goes to `put_off`, if given."""
    if _thread.is_blocking:
        _block(call, stage)
        return
    loop = asyncio.get_running_loop()
    listener = _listener_of(loop)
    token = next(listener.tokens)
    call.watch(listener.bell, token, stage)
    while True:
        listener.waiting[token] = loop.create_future()
        try:
            await listener.waiting[token]
        except asyncio.CancelledError as cancellation:
            if put_off is None:
                raise
            put_off(cancellation)
        finally:
            has_rung = listener.waiting.pop(token, None) is None
        if has_rung:
            return


def is_blocking() -> bool:
    return _thread.is_blocking


def has_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def run_as(blocking: bool, function: Callable[..., T], *args: object) -> T:
    was_blocking = _thread.is_blocking
    try:
        _thread.is_blocking = blocking
        return function(*args)
    finally:
        _thread.is_blocking = was_blocking


def run_blocking(coroutine: Coroutine[Any, Any, T]) -> T:
    try:
        run_as(True, coroutine.send, None)
    except StopIteration as end:
        result: T = end.value
        return result
    raise AssertionError("a blocking call was suspended")
