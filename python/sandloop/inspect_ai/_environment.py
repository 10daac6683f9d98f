from __future__ import annotations

import asyncio
import contextlib
import errno
import os
import shlex
import sys
from collections.abc import Iterator
from typing import Any, ClassVar, Literal, overload

from inspect_ai.util import (
    ExecResult,
    OutputLimitExceededError,
    SandboxConnection,
    SandboxEnvironment,
    SandboxEnvironmentLimits,
    SandboxTimeoutError,
    SandboxUnavailableError,
    SandboxUserUnsupportedError,
)
from inspect_ai.util import concurrency as limited
from inspect_ai.util._subprocess import max_subprocesses_context_var
from pydantic import BaseModel

from .. import errors
from .._calls import SERVING, log
from .._native import Call
from .._provider import shared_provider
from .._sandbox import Sandbox
from .._shell import shell_status, shell_stderr
from .._text import decoded
from ._config import SandloopConfig, resolve

Config = BaseModel | str | None

_ON_THIS_MACHINE = ("local", "host", "docker", "podman")
_ERRNO_OF = {
    "E4001": errno.ENOENT,
    "E4002": errno.EACCES,
    "E4003": errno.EISDIR,
    "E4004": errno.ENOENT,  # Inspect would fail the sample for a NotADirectoryError
}


@contextlib.contextmanager
def _translated(user: str | None, file: str | None = None) -> Iterator[None]:
    """Inspect shows these exceptions to the model, and goes on to score the sample.

    So only what the model brought on itself becomes one. A fault of the infrastructure stays as it
    is, which ends the sample with an error and no score.
    """
    try:
        yield
    except errors.CommandTimeoutError as error:
        output = error.result and error.result.stdout + error.result.stderr
        raise SandboxTimeoutError(error.message, output or None, reason="command") from error
    except errors.SandboxCrashedError as error:
        raise SandboxUnavailableError(error.message) from error
    except errors.UnsupportedError as error:
        if user is None:
            raise
        raise SandboxUserUnsupportedError(error.message) from error
    except errors.FileTooLargeError as error:
        limit = SandboxEnvironmentLimits.MAX_READ_FILE_SIZE_STR
        raise OutputLimitExceededError(limit, None) from error
    except errors.FileError as error:
        if error.transient:
            raise
        if number := _ERRNO_OF.get(error.code):
            raise OSError(number, os.strerror(number), file) from error
        # A full disk, a FIFO, a loop of links: no other class would take the cause to the model.
        raise PermissionError(errno.EPERM, error.message) from error
    except errors.InvalidArgumentError as error:
        if file is None:
            raise
        raise FileNotFoundError(errno.ENOENT, error.message) from error  # empty, or far too long
    except UnicodeEncodeError as error:  # a lone surrogate
        text = error.object[error.start : error.end].encode(errors="surrogatepass")
        raise UnicodeDecodeError("utf-8", text, 0, len(text), error.reason) from error


class SandloopEnvironment(SandboxEnvironment):
    """One sample's sandbox. `sandbox` is the sandloop.Sandbox behind it."""

    _open: ClassVar[dict[SandloopEnvironment, Config]] = {}
    _providers: ClassVar[set[Call]] = set()  # held, so that they stay open between samples

    def __init__(self, config: SandloopConfig) -> None:
        super().__init__()
        self.config = config
        self.sandbox = Sandbox(**config._sandbox_arguments())
        self._provider_name = ""

    @classmethod
    def config_files(cls) -> list[str]:
        compose_files = ["compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml"]
        return ["sandloop.yaml", *compose_files, "Dockerfile"]

    @classmethod
    def config_deserialize(cls, config: dict[str, Any]) -> BaseModel:
        return SandloopConfig.model_validate(config)

    @classmethod
    async def sample_init(
        cls, task_name: str, config: Config, metadata: dict[str, str]
    ) -> dict[str, SandboxEnvironment]:
        environment = cls(resolve(config, metadata))
        provider = shared_provider(environment.config.provider)
        cls._providers.add(provider)
        await environment.sandbox.open()
        environment._provider_name = decoded(provider.reply(SERVING)[0])
        cls._open[environment] = config
        return {"default": environment}

    @classmethod
    async def sample_cleanup(
        cls,
        task_name: str,
        config: Config,
        environments: dict[str, SandboxEnvironment],
        interrupted: bool,
    ) -> None:
        for environment in environments.values():
            await environment.as_type(cls)._end(keep=False)

    @classmethod
    async def task_cleanup(cls, task_name: str, config: Config, cleanup: bool) -> None:
        left = [environment for environment, its in cls._open.items() if its == config]
        if not cleanup and not all(environment.config.keepable for environment in left):
            log.warning("sandloop keeps sandboxes only if their configuration has keepable: true")
        await asyncio.gather(*(each._end(keep=not cleanup) for each in left))
        cls._providers.clear()

    async def _end(self, keep: bool) -> None:
        self._open.pop(self, None)
        try:
            if keep and self.config.keepable:
                print(f"Kept: sandloop kept enter {await self.sandbox.keep()}", file=sys.stderr)
            await self.sandbox.close()
        except errors.SandloopError as error:
            log.warning("sandbox %s: %s", self.sandbox.id, error)

    @classmethod
    async def cli_cleanup(cls, id: str | None) -> None:  # noqa: A002
        words = ["gc"] if id is None else ["kept", "stop", "--", id]
        command = await asyncio.create_subprocess_exec(sys.executable, "-m", "sandloop", *words)
        if status := await command.wait():
            raise SystemExit(status)

    def _turn(self, wanted: bool) -> contextlib.AbstractAsyncContextManager[object]:
        """Commands that use this machine's cores share --max-subprocesses with Inspect's own."""
        if not wanted or self._provider_name not in _ON_THIS_MACHINE:
            return contextlib.nullcontext()
        return limited("subprocesses", max_subprocesses_context_var.get(), resizable=True)

    async def exec(
        self,
        cmd: list[str],
        input: str | bytes | None = None,  # noqa: A002
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        user: str | None = None,
        timeout: int | None = None,
        timeout_retry: bool = True,
        concurrency: bool = True,
    ) -> ExecResult[str]:
        limit = SandboxEnvironmentLimits.MAX_EXEC_OUTPUT_SIZE
        async with self._turn(concurrency):
            with _translated(user):
                try:
                    result = await self.sandbox.exec(
                        cmd,
                        stdin=input or b"",
                        env={**self.config.env, **(env or {})},
                        cwd=cwd,
                        user=user,
                        timeout=timeout or None,
                        check=True,
                        capture=limit,
                        capture_tail=limit,
                    )
                except errors.CommandFailedError as error:
                    if error.result is None:
                        raise
                    result = error.result
        if (result.obstacle, result.start_errno) == ("program", errno.EACCES):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), cmd[0])
        return ExecResult(result.ok, shell_status(result), result.stdout, shell_stderr(result))

    async def write_file(
        self, file: str, contents: str | bytes, *, user: str | None = None
    ) -> None:
        with _translated(user, file):
            await self.sandbox.write_file(file, contents, user=user)

    @overload
    async def read_file(
        self, file: str, text: Literal[True] = True, *, user: str | None = None
    ) -> str: ...

    @overload
    async def read_file(
        self, file: str, text: Literal[False], *, user: str | None = None
    ) -> bytes: ...

    async def read_file(
        self, file: str, text: bool = True, *, user: str | None = None
    ) -> str | bytes:
        read = self.sandbox.read_text if text else self.sandbox.read_bytes
        with _translated(user, file):
            return await read(file, user=user, max_size=SandboxEnvironmentLimits.MAX_READ_FILE_SIZE)

    async def connection(self, *, user: str | None = None) -> SandboxConnection:
        if self not in self._open:
            raise ConnectionError("the sandbox is not running")
        if self._provider_name not in ("docker", "podman"):
            raise NotImplementedError(f"a running {self._provider_name} sandbox cannot be entered")
        who = user or int((await self.sandbox.exec(["id", "-u"], check=True)).stdout)
        words = [self._provider_name, "exec", "-it", f"--user={who}"]
        words += [f"--workdir={self.sandbox.workdir}", self.sandbox.id, "bash", "-l"]
        return SandboxConnection(
            type=self._provider_name, command=shlex.join(words), container=self.sandbox.id
        )
