"""What a sandbox runs on: a folder as its root, in namespaces that bubblewrap makes.

It has the host's /usr, read-only, but a /usr/local of its own, and no network but its own
loopback. If the tests run as root, its user and `root` are real users, though root has only the
capabilities for files, users and signals. If not, both are one user. There is no sudo.
"""

from __future__ import annotations

import asyncio
import contextlib
import os
import shutil
import socket
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from . import init

USERS = {"root": 0, "user": 1000}
HOMES = {"root": "/root", "user": "/home/user"}
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
CAPABILITIES = ("CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "SETGID", "SETUID")
SYSTEM_FOLDERS = ("bin", "sbin", "lib", "lib64")
SYSTEM_FILES = ("/etc/alternatives", "/etc/ld.so.cache")


class GoneError(Exception):
    """The machine has stopped."""


def make_base_root(root: Path, user: str = "user") -> None:
    accounts = [("root", 0, "/root"), (user, USERS["user"], f"/home/{user}")]
    for name in ("etc", f"home/{user}", "root", "tmp", "var/tmp", "run", "opt", ".usr-local/bin"):
        (root / name).mkdir(parents=True)
    for folder, _, _ in os.walk(root):
        os.chmod(folder, 0o755)
    for name, mode in {"tmp": 0o1777, "var/tmp": 0o1777, "root": 0o700}.items():
        (root / name).chmod(mode)
    for name in SYSTEM_FOLDERS:
        (root / name).symlink_to(f"usr/{name}")
    files = {
        "passwd": [f"{name}:x:{uid}:{uid}::{home}:/bin/bash" for name, uid, home in accounts],
        "group": [f"{name}:x:{uid}:" for name, uid, _ in accounts],
        "hosts": ["127.0.0.1 localhost e2b.local"],
    }
    for name, lines in files.items():
        (root / "etc" / name).write_text("\n".join([*lines, ""]))
        (root / "etc" / name).chmod(0o644)
    if os.getuid() == 0:
        os.chown(root / "home" / user, USERS["user"], USERS["user"])


def command_line(root: Path) -> list[str]:
    words = ["bwrap", "--as-pid-1", "--new-session", "--hostname", "e2b.local", "--chdir", "/"]
    words += [f"--unshare-{kind}" for kind in ("pid", "net", "ipc", "uts")]
    words += ["--bind", str(root), "/", "--ro-bind", "/usr", "/usr"]
    words += ["--bind", str(root / ".usr-local"), "/usr/local", "--proc", "/proc", "--dev", "/dev"]
    words += ["--perms", "1777", "--tmpfs", "/dev/shm", "--ro-bind", init.__file__, "/.envd"]
    for path in SYSTEM_FILES:
        words += ["--ro-bind-try", path, path]
    if os.getuid() == 0:
        words += ["--cap-drop", "ALL"]
        words += [word for name in CAPABILITIES for word in ("--cap-add", f"CAP_{name}")]
    else:
        words += ["--unshare-user", "--uid", str(USERS["user"]), "--gid", str(USERS["user"])]
    return [*words, "/usr/bin/python3", "-ISB", "-Xutf8", "/.envd"]


async def ready(fd: int, writing: bool = False) -> None:
    loop = asyncio.get_running_loop()
    event = asyncio.Event()
    (loop.add_writer if writing else loop.add_reader)(fd, event.set)
    try:
        await event.wait()
    finally:
        (loop.remove_writer if writing else loop.remove_reader)(fd)


async def write_all(fd: int, data: bytes) -> None:
    """`fd` does not block."""
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[os.write(fd, rest) :]
        except BlockingIOError:
            await ready(fd, writing=True)


async def finish(process: subprocess.Popen[bytes]) -> int:
    fd = os.pidfd_open(process.pid)
    try:
        await ready(fd)
    finally:
        os.close(fd)
    return process.wait()


async def copy_root(source: Path, target: Path) -> None:
    """Files that vanish meanwhile are left out, which is why cp's status does not count."""
    with subprocess.Popen(["cp", "-a", source, target], stderr=subprocess.DEVNULL) as copying:
        await finish(copying)


class Machine:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._endings: dict[int, asyncio.Future[int]] = {}
        self._turn = asyncio.Lock()
        self._answer: asyncio.Future[Any] | None = None
        self._channel: socket.socket | None = None
        self._process: subprocess.Popen[bytes] | None = None

    async def start(self, image: Path) -> None:
        await copy_root(image, self.root)
        self._channel, far_end = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with far_end:
            self._process = subprocess.Popen(
                command_line(self.root),
                stdin=far_end.fileno(),
                stdout=subprocess.DEVNULL,
                env={"PATH": PATH},
                start_new_session=True,
            )
        asyncio.get_running_loop().add_reader(self._channel, self._receive)
        await self.call("isdir", "/")

    async def call(self, name: str, *arguments: object, fds: Sequence[int] = ()) -> Any:
        """Run one of init.py's calls. Raises its OSError, or GoneError.

        `spawn` gives the pid, and a future for the wait status.
        """
        async with self._turn:
            if not self._channel:
                raise GoneError
            try:
                init.send(self._channel, (name, *arguments), tuple(fds))
            except ConnectionError as problem:
                raise GoneError from problem
            self._answer = asyncio.get_running_loop().create_future()
            try:
                return await asyncio.shield(self._answer)
            finally:
                await asyncio.wait([self._answer])  # or the next call would take it for its own

    async def signal_all(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError, GoneError):
            await self.call("kill", -1, int(number))

    def _receive(self) -> None:
        assert self._channel
        try:
            message, fds = init.receive(self._channel)
        except (EOFError, ConnectionError):
            self._hang_up()
            return
        assert isinstance(message, tuple)
        assert self._answer
        kind, value = message
        if kind == "exit":
            if ending := self._endings.pop(value[0], None):
                ending.set_result(value[1])
        elif kind == "started":
            self._endings[value] = asyncio.get_running_loop().create_future()
            self._answer.set_result((value, self._endings[value]))
        elif kind == "error":
            self._answer.set_exception(OSError(value, os.strerror(value)))
        else:
            self._answer.set_result(fds[0] if fds else value)

    def _hang_up(self) -> None:
        if self._channel:
            asyncio.get_running_loop().remove_reader(self._channel)
            self._channel.close()
            self._channel = None
        if self._answer and not self._answer.done():
            self._answer.set_exception(GoneError())

    async def stop(self) -> None:
        """End every process, and remove the files."""
        self._hang_up()
        if self._process:
            await finish(self._process)
            self._process = None
        await asyncio.to_thread(shutil.rmtree, self.root, ignore_errors=True)
