"""The extension. native/call.h says what a call is, and native/operations.c what each does."""

from typing import Any, final

version: str

@final
class Bell:
    def fileno(self) -> int:
        """Readable while there are tokens to take."""

    def take(self) -> list[int]: ...

@final
class Call:
    """It starts at once, and is cancelled when nothing refers to it."""

    def __new__(
        cls, operation: str, parent: Call | None, arguments: dict[str, object], /
    ) -> Call: ...
    def is_inherited(self) -> bool:
        """From before a fork. It is then of no use, and is for the parent process to end."""

    def cancel(self) -> None: ...
    def finish(self) -> None: ...
    def watch(self, bell: Bell, token: int, stage: int, /) -> None:
        """Give the bell this token, once, when there is a message or the stage is reached."""

    def look(self) -> tuple[int, list[tuple[int, bytes]]]:
        """The stage, and the new messages with their kinds."""

    def reply(self, stage: int, /) -> list[Any]: ...
    def failure(self) -> tuple[str, bytes, bytes, bool] | None:
        """The code, message and suggestion, and whether another try might succeed."""

def take_warnings() -> bytes:
    """Each ends with a NUL."""

def codes() -> list[tuple[str, str]]:
    """Every code, with its usual suggestion."""
