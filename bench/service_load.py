"""A client of the example grading service, and a load of them. The tests use it too."""

import json
import os
import socket
import subprocess
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

HANG_SECONDS = 120
VERDICTS = ("passed", "failed", "timeout", "error")
JOBS, CLIENTS = 4, 8
SPARES = min(len(os.sched_getaffinity(0)), 16)  # that `local` may keep ready, a descriptor each
LOAD_FLAGS = ("--jobs", str(JOBS), "--timeout-ms", "600000", "--patience-ms", "600000")


class Client:
    def __init__(self, port: int, request: bytes) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port), HANG_SECONDS)
        self.reply = self.socket.makefile("rb")
        self.socket.sendall(request)

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.leave()

    def leave(self) -> None:
        self.reply.close()
        self.socket.close()

    def status(self) -> int:
        """Reads the whole head."""
        status = int(self.reply.readline().split()[1])
        while self.reply.readline().strip():
            continue
        return status

    def record(self) -> tuple[str, bytes]:
        kind, size = self.reply.readline().split()
        return kind.decode(), self.reply.read(int(size) + 1)[:-1]

    def read_until(self, *kinds: str) -> dict[str, bytes]:
        """The bytes of each kind of record, up to one of `kinds` or a verdict."""
        parts: dict[str, list[bytes]] = {}
        while not parts.keys() & {*kinds, *VERDICTS}:
            kind, data = self.record()
            parts.setdefault(kind, []).append(data)
        return {kind: b"".join(pieces) for kind, pieces in parts.items()}


def post(answer: bytes) -> bytes:
    return b"POST /grade HTTP/1.1\r\nContent-Length: %d\r\n\r\n%s" % (len(answer), answer)


@dataclass(frozen=True)
class Footprint:
    resident_bytes: int
    peak_bytes: int
    descriptors: int


@dataclass(frozen=True)
class Service:
    process: "subprocess.Popen[str]"
    port: int

    def submit(self, answer: str) -> Client:
        client = Client(self.port, post(answer.encode()))
        if (status := client.status()) != 200:
            client.leave()
            raise ConnectionRefusedError(status)
        return client

    def stats(self) -> dict[str, int]:
        with Client(self.port, b"GET /stats HTTP/1.1\r\n\r\n") as client:
            client.status()
            return dict(json.load(client.reply))

    def settle(self) -> dict[str, int]:
        """The stats, once the connection that asks for them is the only one."""
        deadline = time.monotonic() + HANG_SECONDS
        while (stats := self.stats())["connections"] > 1:
            if time.monotonic() > deadline:
                raise TimeoutError(stats)
            time.sleep(0.02)
        return stats

    def footprint(self) -> Footprint:
        folder = Path(f"/proc/{self.process.pid}")
        fields = dict(line.split(":", 1) for line in (folder / "status").read_text().splitlines())
        resident, peak = (1024 * int(fields[name].split()[0]) for name in ("VmRSS", "VmHWM"))
        return Footprint(resident, peak, len(os.listdir(folder / "fd")))


@contextmanager
def serving(program: Path, *words: str, env: Mapping[str, str] | None = None) -> Iterator[Service]:
    """On a free port. Afterwards it must drain and exit with 0, as it does not after a leak."""
    command = [str(program), "--port", "0", *words]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env) as process:
        try:
            assert process.stdout
            yield Service(process, int(process.stdout.readline().rpartition(":")[2]))
            process.terminate()
            if process.wait(HANG_SECONDS) != 0:
                raise subprocess.CalledProcessError(process.returncode, command)
        finally:
            process.kill()


def make_request(service: Service, number: int) -> str:
    """Of each ten, one is abandoned at some stage, two fail and seven pass. Says which it was."""
    if number % 10 == 0:
        with service.submit("echo begun; sleep 600") as client:
            client.read_until(("queued", "started", "stdout")[number % 3])
        return "abandoned"
    code, verdict = (3, "failed") if number % 10 < 3 else (0, "passed")
    expected = {"queued": b"", "started": b"", "stdout": b"%d\n" % number}
    with service.submit(f"echo {number}; exit {code}") as client:
        reply = client.read_until()
    return verdict if reply == expected | {verdict: b"exit code %d" % code} else f"wrong: {reply}"


def expected_of(requests: int) -> Counter[str]:
    return Counter(passed=requests * 7 // 10, failed=requests // 5, abandoned=requests // 10)


def load(service: Service, requests: int, per_second: float = float("inf")) -> Counter[str]:
    """The service must have LOAD_FLAGS, and the command `sh answer`."""
    start = time.monotonic()

    def make_when_due(number: int) -> str:
        time.sleep(max(0, start + number / per_second - time.monotonic()))
        return make_request(service, number)

    with ThreadPoolExecutor(CLIENTS) as clients:
        return Counter(clients.map(make_when_due, range(requests)))
