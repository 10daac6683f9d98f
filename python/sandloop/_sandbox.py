from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from . import _calls
from ._handle import AsyncHandle, Handle
from ._native import Call
from ._pairs import pairs
from ._provider import ProviderBase, shared_provider
from ._text import decoded, encoded
from .errors import SandloopError
from .results import ExecResult, FileInfo

Path = str | os.PathLike[str]
Size = int | str
"""Bytes, or text such as "512MB"."""
Duration = float | str
"""Seconds, or text such as "2m"."""
Stream = Literal["stdout", "stderr"]

_NETWORKS = {None: 0, "none": 1, "all": 2}
_ALLOWED_HOSTS = 3
_OBSTACLES: dict[int, Any] = dict(enumerate(["program", "cwd", "user", "terminal"], 1))
_FILE_KINDS: dict[int, Any] = dict(enumerate(["file", "folder", "link"], 1))


def _network(network: str | Sequence[str] | None) -> dict[str, object]:
    if isinstance(network, Sequence) and not isinstance(network, str):
        return {"network": _ALLOWED_HOSTS, "allow_hosts": list(network)}
    if network not in (None, "none", "all"):
        advice = 'The choices are "none", "all" and a list of hosts.'
        raise SandloopError.from_code("E0001", f"unknown network {network!r}", advice)
    return {"network": _NETWORKS[network]}


def _mount(text: str) -> list[str]:
    words = text.split(":")
    words += ["ro"] * (len(words) == 2)
    if len(words) != 3 or not words[0] or words[2] not in ("ro", "rw"):
        advice = "Write SRC:DST or SRC:DST:rw, with DST starting at /."
        raise SandloopError.from_code("E0001", f"{text!r} is not a mount", advice)
    return [os.path.abspath(words[0]), *words[1:]]


def _listed(one_or_many: Any) -> list[Any]:  # noqa: ANN401
    return [one_or_many] if isinstance(one_or_many, str | os.PathLike) else list(one_or_many)


def _exec_result(values: list[Any]) -> ExecResult:
    ending, detail, code, signal, obstacle, errno, us, out, out_dropped, err, err_dropped = values
    return ExecResult(
        ending=ending.decode(),
        obstacle=_OBSTACLES.get(obstacle),
        detail=decoded(detail),
        exit_code=code if code >= 0 else None,
        signal=signal or None,
        start_errno=errno or None,
        seconds=us / 1e6,
        stdout_bytes=out,
        stderr_bytes=err,
        stdout_dropped=out_dropped,
        stderr_dropped=err_dropped,
    )


class SandboxBase(Handle):
    _noun = "sandbox"

    def __init__(
        self,
        provider: str | ProviderBase | None = None,
        *,
        image: str | None = None,
        dockerfile: Path | None = None,
        rootfs: Path | None = None,
        workdir: str | None = None,
        user: str | None = None,
        memory: Size | None = None,
        disk: Size | None = None,
        cpus: float | None = None,
        processes: int | str | None = None,
        ttl: Duration | None = None,
        network: str | Sequence[str] | None = None,
        mounts: Sequence[str] = (),
        metadata: Mapping[str, object] | None = None,
        exec: Literal["guest", "engine"] | None = None,  # noqa: A002
        runtime: str | None = None,
        options: Mapping[str, object] | None = None,
        keepable: bool = False,
    ) -> None:
        """These are the keys under a job's `sandbox`, and each is enforced or refused.

        `provider` is a name, or an open Provider. `network` is "none", "all" or the hosts to allow.
        A mount is "SRC:DST", or "SRC:DST:rw". Nothing starts until the sandbox is opened.
        """
        self._provider = provider
        self._arguments: dict[str, object] = {
            "image": image,
            "dockerfile": dockerfile,
            "rootfs": rootfs,
            "workdir": workdir,
            "user": user,
            "memory": memory,
            "disk": disk,
            "cpus": cpus,
            "processes": processes,
            "ttl": ttl,
            **_network(network),
            "mounts": [word for mount in _listed(mounts) for word in _mount(mount)],
            "metadata": pairs(metadata),
            "exec": exec,
            "runtime": runtime,
            "options": pairs(options),
            "keepable": keepable,
        }

    def _start(self) -> Call:
        source = self._provider
        parent = source._serving() if isinstance(source, Handle) else shared_provider(source)
        return Call("sandbox", parent, self._arguments)

    async def _do(self, operation: str, **arguments: object) -> list[Any]:
        return await _calls.reply(Call(operation, self._serving(), arguments))

    @property
    def id(self) -> str:
        """The provider's name for it."""
        return decoded(self._fact(0))

    @property
    def workdir(self) -> str:
        """Where relative paths start."""
        return os.fsdecode(self._fact(1))

    @property
    def capabilities(self) -> frozenset[str]:
        return frozenset(map(decoded, self._fact(slice(2, None))))


class Sandbox(SandboxBase, AsyncHandle):
    """One sandbox. Closing it destroys it, with all that runs in it.

    Any number of tasks may use it at once. A call that is cancelled has been cleaned up by the time
    that CancelledError comes out of it.
    """

    async def exec(
        self,
        command: str | Sequence[Path],
        *,
        stdin: str | bytes = b"",
        env: Mapping[str, object] | None = None,
        cwd: Path | None = None,
        user: str | None = None,
        timeout: Duration | None = 600,
        idle_timeout: Duration | None = None,
        cpu_time: Duration | None = None,
        check: bool = False,
        merge_stderr: bool = False,
        terminal: bool = False,
        capture: Size = "1MiB",
        capture_tail: Size | None = None,
        on_stdout: Callable[[bytes], object] | None = None,
        on_stderr: Callable[[bytes], object] | None = None,
        on_line: Callable[[Stream, str], object] | None = None,
    ) -> ExecResult:
        """Run a script for /bin/sh, or a list of a program and its arguments.

        However the command fares, that is a result. With `check`, any ending but exit code 0 is
        CommandFailedError or CommandTimeoutError. A fault of the infrastructure always raises.

        Callbacks run in the calling task, one at a time and in order, and may be coroutine
        functions. A slow one slows the command, and one that raises kills it. Of each stream
        `capture` is kept: `capture_tail` of that, by default half, is from its end.
        """
        arguments: dict[str, object] = {
            "shell" if isinstance(command, str | bytes) else "argv": command,
            "stdin": encoded(stdin),
            "env": pairs(env),
            "cwd": cwd,
            "user": user,
            "timeout": "unlimited" if timeout is None else timeout,
            "idle_timeout": idle_timeout,
            "cpu_time": cpu_time,
            "check": check,
            "merge_stderr": merge_stderr,
            "terminal": terminal,
            "capture": capture,
            "capture_tail": capture_tail,
            "on_stdout": on_stdout is not None,
            "on_stderr": on_stderr is not None,
            "on_line": on_line is not None,
        }
        callbacks: list[Any] = [
            on_stdout,
            on_stderr,
            lambda line: on_line and on_line("stdout", decoded(line)),
            lambda line: on_line and on_line("stderr", decoded(line)),
        ]
        call = Call("exec", self._serving(), arguments)
        await _calls.reach(call, _calls.ENDED, lambda kind, data: callbacks[kind](data))

        values, error = call.reply(_calls.ENDED), _calls.failure(call)
        if error is None:
            return _exec_result(values)
        error.result = _exec_result(values) if values else None
        raise error

    async def kill_all(self) -> None:
        """Kill all that commands have started. Files stay, and new commands can run."""
        await self._do("kill_all")

    async def write_file(
        self,
        path: Path,
        contents: str | bytes,
        *,
        user: str | None = None,
        mode: int | None = None,
    ) -> None:
        """Create or replace it, and make its folders. Text is written as UTF-8."""
        if mode == 0:  # which would mean the default
            raise SandloopError.from_code("E0001", "mode: it must be above zero")
        await self._do("write", path=path, contents=encoded(contents), user=user, mode=mode)

    async def read_bytes(
        self, path: Path, *, user: str | None = None, max_size: Size = "128MiB"
    ) -> bytes:
        contents: bytes = (await self._do("read", path=path, user=user, max_size=max_size))[0]
        return contents

    async def read_text(
        self, path: Path, *, user: str | None = None, max_size: Size = "128MiB"
    ) -> str:
        """Strict UTF-8, with its line endings as they are."""
        contents: bytes = (await self._do("read", path=path, user=user, max_size=max_size))[0]
        return contents.decode()

    async def exists(self, path: Path, *, user: str | None = None) -> bool:
        """False only if the sandbox says so: any doubt raises."""
        return bool((await self._do("exists", path=path, user=user))[0])

    async def list_folder(self, path: Path = ".", *, user: str | None = None) -> list[FileInfo]:
        """Sorted by name."""
        values = iter(await self._do("list", path=path, user=user))
        return [
            FileInfo(
                name=os.fsdecode(name),
                kind=_FILE_KINDS.get(kind, "other"),
                mode=mode,
                size=size,
                modified=modified,
            )
            for name, kind, mode, size, modified in zip(*[values] * 5, strict=True)
        ]

    async def remove(self, path: Path, *, user: str | None = None) -> None:
        """A file, a link or a whole folder. One that is not there counts as removed."""
        await self._do("remove", path=path, user=user)

    async def copy_in(self, host_path: Path, path: Path, *, user: str | None = None) -> None:
        """Stream a file or a folder in, so that `path` becomes its copy."""
        await self._do("copy_in", host_path=host_path, path=path, user=user)

    async def copy_out(
        self, path: Path, host_path: Path, *, user: str | None = None, max_size: Size | None = None
    ) -> None:
        """The same, outward. Nothing is written outside `host_path`."""
        await self._do("copy_out", path=path, host_path=host_path, user=user, max_size=max_size)

    async def checkpoint(
        self, paths: Path | Sequence[Path], *, user: str | None = None, max_size: Size = "128MiB"
    ) -> bytes:
        """Save files and folders, to restore in a sandbox of any provider."""
        values = await self._do("checkpoint", paths=_listed(paths), user=user, max_size=max_size)
        saved: bytes = values[0]
        return saved

    async def restore(self, checkpoint: bytes, *, user: str | None = None) -> None:
        await self._do("restore", contents=encoded(checkpoint), user=user)

    async def address(self, port: int) -> str:
        """Where a port that the sandbox publishes can be reached, as "HOST:PORT"."""
        return decoded((await self._do("address", port=port))[0])

    async def keep(self) -> str:
        """Close a `keepable` sandbox but keep it, and return its id for `sandloop kept enter`.

        Calls that are under way end first.
        """
        if not self._arguments["keepable"]:
            advice = "Open it with keepable=True."
            raise SandloopError.from_code("E0001", "the sandbox is not keepable", advice)
        call, self._call = self._serving(), None
        call.finish()
        try:
            kept = await _calls.reply(call)
        except BaseException:
            for late in call.reply(_calls.ENDED):
                _calls.log.warning("keep() was cancelled too late: %s is kept", decoded(late))
            raise
        if not kept:  # its provider was closed first
            raise self._not_open()
        return decoded(kept[0])
