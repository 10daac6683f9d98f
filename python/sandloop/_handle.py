"""What providers, sandboxes and open jobs share: a call that serves them from open to close."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NoReturn, TypeVar

from ._calls import SERVING, log, reply
from ._native import Call
from ._waiting import has_loop
from .errors import ClosedError, SandloopError


class Handle(ABC):
    _noun: ClassVar[str]
    _call: Call | None = None
    _closing: Call | None = None  # for a second close() to wait for
    _facts: list[Any] | None = None  # what the call said when it opened

    @abstractmethod
    def _start(self) -> Call: ...

    async def _end(self, call: Call, failed: bool) -> None:
        call.cancel()
        await reply(call)

    def _not_open(self) -> SandloopError:
        advice = "Use it inside its `with` block, or open() it first."
        return SandloopError.from_code("E0009", f"the {self._noun} is not open", advice)

    def _serving(self) -> Call:
        if self._call is None:
            raise self._not_open()
        return self._call

    def _fact(self, index: int | slice) -> Any:  # noqa: ANN401
        if self._facts is None:
            raise self._not_open()
        return self._facts[index]

    async def _open(self) -> None:
        if self._call is not None:
            raise SandloopError.from_code("E0001", f"the {self._noun} is open already")
        call = self._call = self._start()
        try:
            facts = await reply(call, SERVING)
            if self._call is not call:  # it was closed meanwhile
                raise self._not_open()
            self._facts = facts
        except BaseException:
            if self._call is call:
                self._call = None
            raise

    async def _close(self, failed: bool = False) -> None:
        """`failed`: an exception is on its way, which a failure to close must not replace."""
        call = self._closing = self._call or self._closing
        self._call = None
        try:
            if call and not call.is_inherited():
                await self._end(call, failed)
        except ClosedError:
            pass  # it had not finished opening, or was a job that we cut short
        except SandloopError as error:
            if not failed:
                raise
            log.warning("closing the %s failed: %s", self._noun, error)
        finally:
            if self._closing is call:
                self._closing = None

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"a {self._noun} belongs to its process: open another in the other one")


Self = TypeVar("Self", bound="AsyncHandle")


class AsyncHandle(Handle):
    async def open(self) -> None:
        await self._open()

    async def close(self) -> None:
        """Closing twice is no failure, and each waits until it is closed."""
        await self._close()

    async def __aenter__(self: Self) -> Self:
        await self._open()
        return self

    async def __aexit__(self, kind: object, error: object, traceback: object) -> None:
        if has_loop():
            await self._close(failed=error is not None)
        else:  # its task was dropped unfinished, and a call that is dropped is cancelled
            self._call = None
