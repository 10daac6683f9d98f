"""One exception for each family of codes, and one for each code that is worth catching alone."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _native
from ._text import printable

if TYPE_CHECKING:
    from .results import ExecResult, Summary

_PAGE = Path(__file__).absolute().with_name("docs") / "errors.md"
_SUGGESTIONS = dict(_native.codes())
_CLASSES: dict[str, type[SandloopError]] = {}


class SandloopError(Exception):
    code: str = "E0000"
    """Such as "E4001". A code keeps its meaning for good."""
    message: str
    suggestion: str
    transient: bool = False
    """Another try might succeed, though this one may have taken effect."""
    result: ExecResult | None = None
    """Of the command that failed, with its output so far."""
    summary: Summary | None = None
    """Of what had finished when a job stopped."""

    def __init_subclass__(cls, codes: str = "") -> None:
        _CLASSES.update(dict.fromkeys(codes.split(), cls))
        if codes:
            cls.code = codes.split()[0].ljust(len(cls.code), "0")

    def __init__(self, message: str = "") -> None:
        """With the class's first code, as a test's stand-in for a sandbox would raise it."""
        super().__init__(message)
        self.message = message
        self.suggestion = _SUGGESTIONS[self.code]

    @staticmethod
    def from_code(code: str, message: str, suggestion: str | None = None) -> SandloopError:
        """An exception of the class that `code` belongs to."""
        error = (_CLASSES.get(code) or _CLASSES.get(code[:2], SandloopError))(message)
        error.code = code
        error.suggestion = _SUGGESTIONS[code] if suggestion is None else suggestion
        return error

    @property
    def docs_url(self) -> str:
        """The code's row, in the package's own copy of the docs."""
        return f"{_PAGE.as_uri()}#{self.code}"

    def __str__(self) -> str:
        return printable(f"{self.code}: {self.message}\n  help: {self.suggestion}")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.message,), self.__dict__


class GeneralError(SandloopError, codes="E0"):
    """Arguments, job files, data and the host."""


class InvalidArgumentError(GeneralError, ValueError, codes="E0001"):
    pass


class JobError(GeneralError, codes="E0005 E0006 E0008"):
    """A job's file, its data or its run's folder is at fault."""


class ClosedError(GeneralError, codes="E0009"):
    """The sandbox, job or provider is not open."""


class AuthenticationError(SandloopError, codes="E1"):
    pass


class CreationError(SandloopError, codes="E2"):
    pass


class ImageNotFoundError(CreationError, codes="E2001"):
    pass


class QuotaError(CreationError, codes="E2002 E2005"):
    """A quota or a rate limit outlasted sandloop's own waiting."""


class ExecutionError(SandloopError, codes="E3"):
    pass


class CommandTimeoutError(ExecutionError, TimeoutError, codes="E3001"):
    pass


class CommandFailedError(ExecutionError, RuntimeError, codes="E3002 E3003"):
    pass


class UnsupportedError(ExecutionError, codes="E3004"):
    """The provider cannot do, or cannot enforce, what was asked."""


class SandboxLostError(ExecutionError, codes="E3005"):
    """The infrastructure failed. Do not count this against the code."""


class SandboxCrashedError(ExecutionError, codes="E3006"):
    """What ran in the sandbox brought it down."""


class FileError(SandloopError, OSError, codes="E4"):
    pass


class PathNotFoundError(FileError, FileNotFoundError, codes="E4001"):
    pass


class PathDeniedError(FileError, PermissionError, codes="E4002"):
    pass


class PathIsFolderError(FileError, IsADirectoryError, codes="E4003"):
    pass


class PathNotFolderError(FileError, NotADirectoryError, codes="E4004"):
    pass


class FileTooLargeError(FileError, codes="E4007"):
    pass


class NetworkError(SandloopError, codes="E5"):
    pass


class KeptSandboxError(SandloopError, codes="E6"):
    pass


class RepositoryError(SandloopError, codes="E7"):
    pass


class ProviderError(SandloopError, codes="E8"):
    pass


class ProviderFeatureError(ProviderError, UnsupportedError, codes="E8004"):
    pass


class GuestError(SandloopError, codes="E9"):
    """The server inside the sandbox."""
