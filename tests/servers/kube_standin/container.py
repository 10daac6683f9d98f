"""A pod's one container, in namespaces that bubblewrap makes.

Every image is the same: the host's /usr, read-only, on a tmpfs. There are no cgroups. A small
memory limit is watched, and the whole container is killed past it, as under cgroup v2.
"""

from __future__ import annotations

import asyncio
import contextlib
import json
import os
import re
import signal
import subprocess
from pathlib import Path
from typing import Any

from standin.machine import SYSTEM_FILES, SYSTEM_FOLDERS, finish, ready

LARGEST_WATCHED_MEMORY = 1 << 30
UNITS = {"": 1, "k": 10**3, "M": 10**6, "G": 10**9, "Ki": 1 << 10, "Mi": 1 << 20, "Gi": 1 << 30}


def memory_limit(spec: dict[str, Any]) -> int:
    text = spec["resources"].get("limits", {}).get("memory", "1000Gi")
    digits, unit = re.findall(r"(\d+)(\w*)", text)[0]
    return int(digits) * UNITS[unit]


def command_line(spec: dict[str, Any], mounts: dict[str, Path], own_network: bool) -> list[str]:
    words = ["bwrap", "--as-pid-1", "--new-session", "--die-with-parent", "--chdir", "/"]
    words += [f"--unshare-{kind}" for kind in ("pid", "ipc", "uts", *["net"] * own_network)]
    words += ["--ro-bind", "/usr", "/usr", "--proc", "/proc", "--dev", "/dev"]
    words += ["--perms", "1777", "--dir", "/dev/shm", "--perms", "755", "--dir", "/etc"]
    for name in SYSTEM_FOLDERS:
        words += ["--symlink", f"usr/{name}", f"/{name}"]
    for path in SYSTEM_FILES:
        words += ["--ro-bind-try", path, path]
    for target, source in mounts.items():
        words += ["--ro-bind", str(source), target]
    words += ["--cap-drop", "ALL"]
    for name in spec.get("securityContext", {}).get("capabilities", {}).get("add", []):
        words += ["--cap-add", f"CAP_{name}"]
    return words


class Container:
    def __init__(self, spec: dict[str, Any], environment: dict[str, str]) -> None:
        self.spec = spec
        self.environment = {"PATH": "/usr/bin:/bin", **environment}
        self.out_of_memory = False
        self.pid = 0

    async def start(self, mounts: dict[str, Path], own_network: bool) -> None:
        reading, writing = os.pipe()
        words = command_line(self.spec, mounts, own_network)
        self._process = subprocess.Popen(
            [*words, "--info-fd", str(writing), *self.spec["command"]],
            stdin=subprocess.DEVNULL,
            env=self.environment,
            pass_fds=[writing],
            start_new_session=True,
        )
        os.close(writing)
        with open(reading, "rb") as info:
            await ready(reading)
            self.pid = json.loads(info.read())["child-pid"]
        self._ending = asyncio.create_task(finish(self._process))

    async def await_program(self) -> None:
        """Until then bubblewrap is still making its root."""
        pause = 0.002
        with contextlib.suppress(OSError):
            while Path(f"/proc/{self.pid}/comm").read_text() == "bwrap\n":
                await asyncio.sleep(pause := min(2 * pause, 0.5))

    @property
    def is_running(self) -> bool:
        return bool(self.pid) and not self._ending.done()

    def signal(self, number: int) -> None:
        if self.is_running:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def has(self, path: str) -> bool:
        return bool(self.pid) and os.path.exists(f"/proc/{self.pid}/root{path}")

    def _memory(self) -> int:
        pages = 0
        with contextlib.suppress(OSError):
            for process in Path(f"/proc/{self.pid}/root/proc").glob("[0-9]*"):
                pages += int((process / "statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGESIZE")

    async def wait(self) -> int:
        """Its exit code."""
        limit = memory_limit(self.spec)
        while limit <= LARGEST_WATCHED_MEMORY and self.is_running:
            await self.await_program()
            if self._memory() > limit:
                self.out_of_memory = True
                self.signal(signal.SIGKILL)
            await asyncio.sleep(0.02)
        return await asyncio.shield(self._ending)

    def enter(self, command: list[str], **stdio: Any) -> subprocess.Popen[bytes]:
        words = ["nsenter", f"--target={self.pid}", "--mount", "--pid", "--net", "--ipc", "--uts"]
        words += ["--root", "--wd", "--", *command]
        return subprocess.Popen(words, env=self.environment, start_new_session=True, **stdio)
