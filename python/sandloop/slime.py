"""A sandbox for slime's agent rollouts. It satisfies `slime.agent.sandbox.Sandbox`."""

from __future__ import annotations

import asyncio
import errno
import os
import random
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, TypeVar

from . import errors
from ._calls import log
from ._sandbox import Sandbox
from ._shell import KILLED, shell_status, shell_stderr
from ._text import decoded

__all__ = ["SlimeSandbox"]

_T = TypeVar("_T")

_LONGEST_PAUSE_SECONDS = 32
_CAPTURE = "64MiB"  # a diff comes back as output, and is worthless if it is cut
_MAKE_FOLDERS_FOR = """
make() { test -d "$2" || { make "$1" "$(dirname -- "$2")" && mkdir -- "$2" && chown -- "$@"; }; }
make "$@"
"""


def _setting(name: str, older_name: str, default: str = "") -> str:
    values = (os.environ.get(each, "").strip() for each in (f"SLIME_AGENT_{name}", older_name))
    return next(filter(None, values), default)


def _count(name: str, older_name: str, default: int) -> int:
    text = _setting(name, older_name, str(default))
    if not text.isdecimal() or int(text) == 0:
        message = f"SLIME_AGENT_{name}, or {older_name}, is {text!r}"
        raise errors.SandloopError.from_code("E0001", message, "Set it to a whole number above 0.")
    return int(text)


def _may_pass(error: errors.SandloopError) -> bool:
    return error.transient or isinstance(error, errors.NetworkError | errors.SandboxLostError)


class SlimeSandbox:
    """Takes the place of slime's E2BSandbox, with the same arguments and variables.

    `options` are those of sandloop.Sandbox, and go over what is chosen here.
    """

    def __init__(
        self,
        image: str,
        *,
        timeout: int | None = None,
        image_metadata_key: str | None = None,
        rpc_retries: int | None = None,
        size: str | None = None,
        **options: Any,  # noqa: ANN401
    ) -> None:
        self.image = image
        self.timeout = timeout or _count("SANDBOX_LIFETIME_SEC", "SWE_SANDBOX_LIFETIME_SEC", 3600)
        self.image_metadata_key = image_metadata_key or _setting(
            "SANDBOX_IMAGE_METADATA_KEY", "SWE_SANDBOX_IMAGE_METADATA_KEY"
        )
        self.rpc_retries = (
            _count("SANDBOX_RPC_RETRIES", "SWE_RPC_RETRIES", 6)
            if rpc_retries is None
            else rpc_retries
        )
        self.size = (
            _setting("E2B_SANDBOX_SIZE", "SWE_E2B_SANDBOX_SIZE", "md") if size is None else size
        )
        self.sandbox_id = ""
        self._proven_users: set[str] = set()
        self.sandbox = Sandbox(**self._options(options))

    def _options(self, given: dict[str, Any]) -> dict[str, Any]:
        key = self.image_metadata_key
        provider = given.pop("provider", None) or os.environ.get("SANDLOOP_PROVIDER")
        provider = provider or ("e2b" if key else "docker")
        metadata = {key: self.image} if key else {}
        if key and self.size:
            prefix = key.rpartition("/")[0]
            metadata[f"{prefix}/size" if prefix else "size"] = self.size
        is_routed = key and getattr(provider, "name", provider) == "e2b"
        return {
            "provider": provider,
            "image": None if is_routed else self.image or None,
            "user": "root",
            "ttl": self.timeout,
            "network": "all",  # the agent calls its model on the trainer's host
            **given,
            "metadata": {**metadata, **given.get("metadata", {})},
        }

    async def _tried(self, attempt: Callable[[], Awaitable[_T]], idempotent: bool = True) -> _T:
        for failures in range(self.rpc_retries - 1 if idempotent else 0):
            try:
                return await attempt()
            except errors.SandloopError as error:
                if not _may_pass(error):
                    raise
                log.debug("trying again after %s", error)
            await asyncio.sleep(random.uniform(0, min(_LONGEST_PAUSE_SECONDS, 2**failures)))
        return await attempt()

    async def __aenter__(self) -> SlimeSandbox:
        await self._tried(self.sandbox.open)
        self.sandbox_id = self.sandbox.id
        return self

    async def __aexit__(self, exc_type: object, exc: object, tb: object) -> None:
        try:
            await self.sandbox.close()
        except errors.SandloopError as error:
            log.warning("sandbox %s was not destroyed: %s", self.sandbox_id, error)

    async def exec(
        self,
        cmd: str,
        *,
        user: str = "root",
        env: dict[str, str] | None = None,
        timeout: int = 120,
        check: bool = False,
        idempotent: bool = True,
    ) -> tuple[int, str, str]:
        """Run it in a login bash, as E2B does. Only an idempotent command is ever sent twice."""
        try:
            result = await self._tried(
                lambda: self.sandbox.exec(
                    ["/bin/bash", "-l", "-c", cmd],
                    user=user,
                    env=env,
                    timeout=timeout or None,
                    check=True,
                    capture=_CAPTURE,
                ),
                idempotent,
            )
        except (errors.CommandFailedError, errors.SandboxCrashedError) as error:
            # No such user, or no bash, is the set-up's fault and must not pass for a wrong answer.
            # Once both have been there, it is the agent's.
            is_missing = error.result and error.result.start_errno == errno.ENOENT
            if check or (is_missing and user not in self._proven_users):
                raise
            if error.result is None:
                return KILLED, "", error.message
            result = error.result
        if result.ending != "not_started":
            self._proven_users.add(user)
        if result.stdout_dropped or result.stderr_dropped:
            log.warning("a command wrote over %s, and the middle of that is dropped", _CAPTURE)
        return shell_status(result), result.stdout, shell_stderr(result)

    async def write_file(
        self, sandbox_path: str, content: str | bytes | Path, *, user: str = "root"
    ) -> None:
        """As on E2B, root writes it, and `user` gets it with any folders that had to be made.

        A Path is a file on the host, which is streamed in.
        """
        owner, folder = f"{user}:", os.path.dirname(sandbox_path) or "."
        if user != "root":
            await self._as_root("/bin/sh", "-c", _MAKE_FOLDERS_FOR, "sh", owner, folder)
        await self._tried(
            lambda: self.sandbox.copy_in(content.resolve(), sandbox_path, user="root")
            if isinstance(content, Path)
            else self.sandbox.write_file(sandbox_path, content, user="root")
        )
        if user != "root":
            await self._as_root("chown", "--", owner, sandbox_path)

    async def _as_root(self, *command: str) -> None:
        await self._tried(lambda: self.sandbox.exec(command, user="root", check=True))

    async def read_file(self, sandbox_path: str, *, user: str = "root") -> str:
        """As on E2B, root reads it. Empty if that fails, unless the infrastructure is at fault."""
        try:
            return decoded(
                await self._tried(lambda: self.sandbox.read_bytes(sandbox_path, user="root"))
            )
        except (errors.FileError, errors.SandboxCrashedError) as error:
            if error.transient:
                raise
            return ""
