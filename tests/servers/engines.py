"""Real container engines for tests and benchmarks, and images made for them by import."""

from __future__ import annotations

import contextlib
import http.client
import io
import json
import os
import re
import secrets
import shutil
import socket
import subprocess
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

DOCKER_SOCKET = Path(os.environ.get("SANDLOOP_TEST_DOCKER", "/var/run/docker.sock"))
BUSYBOX = "/bin/busybox"
PYTHON = Path("/usr/bin/python3")
START_SECONDS = 60

Filler = Callable[[tarfile.TarFile], None]


class UnixConnection(http.client.HTTPConnection):
    def __init__(self, path: Path) -> None:
        super().__init__("engine")
        self.path = path

    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(300)
        self.sock.connect(str(self.path))


class Engine:
    """Knows what is ours on an engine by a tag that is in the name of each image that we make."""

    def __init__(self, provider: str, path: Path) -> None:
        self.provider = provider
        self.path = path
        self.tag = f"sandloop-test-{secrets.token_hex(4)}"
        self.images: list[str] = []
        self.env = {"DOCKER_HOST" if provider == "docker" else "CONTAINER_HOST": f"unix://{path}"}

    def request(
        self, method: str, path: str, body: Any = None, headers: Any = None, **query: Any
    ) -> tuple[int, bytes]:
        if isinstance(body, dict):
            body, headers = json.dumps(body), {"Content-Type": "application/json"}
        with contextlib.closing(UnixConnection(self.path)) as connection:
            connection.request(
                method, f"{path}?{urlencode(query, doseq=True)}", body, headers or {}
            )
            response = connection.getresponse()
            return response.status, response.read()

    def call(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        status, reply = self.request(method, path, body, **query)
        if status >= 300:
            raise RuntimeError(f"{method} {path}: {status} {reply!r}")
        return json.loads(reply) if reply else None

    def answers(self) -> bool:
        try:
            return self.request("GET", "/_ping")[0] == 200
        except OSError:
            return False

    def containers(self) -> list[dict[str, Any]]:
        """Those that are made from our images."""
        listed = self.call("GET", "/containers/json", all=1)
        return [c for c in listed if self.tag in f"{c['Image']} {c['Labels']}"]

    def import_image(self, name: str, *fillers: Filler, changes: tuple[str, ...] = ()) -> str:
        image = f"localhost/{self.tag}-{name}:1"
        if image in self.images:
            return image
        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w") as tar:
            for fill in fillers:
                fill(tar)
        status, reply = self.request(
            "POST",
            "/images/create",
            archive.getvalue(),
            fromSrc="-",
            repo=image,
            changes=(*changes, f"LABEL made-by={self.tag}"),
        )
        if status != 200 or b'"error"' in reply:
            raise RuntimeError(f"import {image}: {reply!r}")
        self.images.append(image)
        return image

    def busybox(self) -> str:
        return self.import_image("busybox", add_busybox)

    def python(self) -> str:
        return self.import_image("python", add_busybox, add_python)

    def remove_containers(self) -> None:
        for container in self.containers():
            self.request("DELETE", f"/containers/{container['Id']}", force=1, v=1)

    def clean_up(self) -> None:
        self.remove_containers()
        for image in reversed(self.images):
            self.request("DELETE", f"/images/{image}", force=1)


def add_entry(tar: tarfile.TarFile, name: str, text: str = "", **fields: Any) -> None:
    entry = tarfile.TarInfo(name)
    entry.size = len(text)
    for key, value in fields.items():
        setattr(entry, key, value)
    tar.addfile(entry, io.BytesIO(text.encode()))


def add_busybox(tar: tarfile.TarFile) -> None:
    add_entry(tar, "bin", type=tarfile.DIRTYPE, mode=0o755)
    add_entry(tar, "etc/passwd", "root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n")
    add_entry(tar, "etc/group", "root:x:0:\nnogroup:x:65534:\n")
    tar.add(BUSYBOX, "bin/busybox")
    for applet in set(subprocess.check_output([BUSYBOX, "--list"], text=True).split()) - {
        "busybox"
    }:
        add_entry(tar, f"bin/{applet}", type=tarfile.SYMTYPE, linkname="busybox")


def add_python(tar: tarfile.TarFile) -> None:
    """The system's Python, with its standard library and the shared libraries that they need."""
    program = PYTHON.resolve()
    library = Path("/usr/lib") / program.name

    tar.add(program, "usr/bin/python3")
    tar.add(library, filter=lambda entry: None if "/config-" in entry.name else entry)
    add_libraries(tar, program, *library.glob("lib-dynload/*.so"))


def add_tools(tar: tarfile.TarFile) -> None:
    """What agents' images have beyond busybox: the system's bash, git and tools for accounts."""
    tools = "bash git timeout perl su passwd".split()
    tools += "adduser useradd userdel usermod groupadd chfn gpasswd".split()
    programs = [Path(shutil.which(name, path="/bin:/usr/sbin") or name) for name in tools]
    programs += Path("/lib").glob("*/security/pam_permit.so")
    for program in programs:
        tar.add(program.resolve(), str(program).replace("/bin/", "/usr/bin/"))
    add_libraries(tar, *(program for program in programs if program.name != "adduser"))
    for modules in (
        *Path("/usr/lib").glob("*/perl-base"),
        *Path("/usr/share/perl5").glob("Debian/Add*"),
    ):
        tar.add(modules)
    pam = "".join(f"{kind} required pam_permit.so\n" for kind in ("auth", "account", "session"))
    add_entry(tar, "etc/pam.d/other", pam)
    add_entry(tar, "etc/shadow", "root:*:1::::::\n", mode=0o640, gid=42)
    add_entry(tar, "bin/bash", type=tarfile.SYMTYPE, linkname="/usr/bin/bash")
    add_entry(tar, "usr/bin/env", type=tarfile.SYMTYPE, linkname="/bin/busybox")
    add_entry(tar, "etc/login.defs", "USERGROUPS_ENAB yes\n")
    add_entry(tar, "etc/adduser.conf", "ADD_EXTRA_GROUPS=0\nUSERS_GROUP=nogroup\n")
    for folder in "home", "run", "etc/skel":
        add_entry(tar, folder, type=tarfile.DIRTYPE, mode=0o755)
    add_entry(tar, "tmp", type=tarfile.DIRTYPE, mode=0o1777)


def add_libraries(tar: tarfile.TarFile, *programs: Path | str) -> None:
    linked = subprocess.check_output(["ldd", *programs], text=True)
    for path in set(re.findall(r"\s(/\S+) \(0x", linked)):
        tar.add(os.path.realpath(path), path)


@contextlib.contextmanager
def started(
    argv: list[Any], is_up: Callable[[], bool], env: dict[str, str] | None = None
) -> Iterator[None]:
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(
            argv, env={"PATH": os.environ["PATH"], **(env or {})}, stdout=log, stderr=log
        ) as server,
    ):
        try:
            deadline = time.monotonic() + START_SECONDS
            while not is_up():
                if server.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise RuntimeError(f"{argv[0]} did not start: {log.read()!r}")
                time.sleep(0.05)
            yield
        finally:
            server.terminate()


@contextlib.contextmanager
def docker_engine() -> Iterator[Engine]:
    engine = Engine("docker", DOCKER_SOCKET)
    try:
        yield engine
    finally:
        engine.clean_up()


@contextlib.contextmanager
def podman_service() -> Iterator[Engine]:
    """A service with storage of its own, which shares nothing with the system's Podman."""
    with tempfile.TemporaryDirectory(prefix="sandloop-podman-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        engine = Engine("podman", folder / "podman.sock")
        # Its defaults want systemd, and the right to raise hard limits.
        (folder / "containers.conf").write_text(
            '[containers]\ndefault_ulimits = []\n[engine]\ncgroup_manager = "cgroupfs"\n'
            'events_logger = "file"\nruntime = "runc"\nlock_type = "file"\n'
        )
        argv = ["podman", "--root", folder / "root", "--runroot", folder / "run"]
        argv += ["--tmpdir", folder / "tmp", "system", "service", "--time=0"]
        env = {"CONTAINERS_CONF": str(folder / "containers.conf")}
        with started([*argv, f"unix://{engine.path}"], engine.answers, env):
            try:
                yield engine
            finally:
                engine.clean_up()
        subprocess.run(["umount", folder / "root/overlay"], capture_output=True)
