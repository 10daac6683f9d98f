"""The grading service of examples/embed. Every test ends with its drain and a check for leaks."""

import os
import signal
import socket
import statistics
import subprocess
import uuid
from collections import Counter
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path

import pytest
from conftest import HANG_SECONDS, processes_with, wait_until
from embed_support import EXAMPLES, service_load

Client, post = service_load.Client, service_load.post
GRADER = EXAMPLES / "grader"
MIB = 1 << 20
BEGUN = {"queued": b"", "started": b""}
STATS = b"GET /stats HTTP/1.1\r\n\r\n"


def serving(*flags, command=("sh", "answer")):
    """No time limit is near, unless `flags` has one."""
    return service_load.serving(GRADER, *service_load.LOAD_FLAGS, *flags, "--", *command)


@pytest.fixture(scope="module")
def shared():
    with serving() as service:
        yield service


def grade(service, answer):
    with service.submit(answer) as client:
        reply = client.read_until()
        assert client.reply.read() == b""
        return reply


def status_of(service, request):
    with Client(service.port, request) as client:
        return client.status()


class Sleeper:
    """An answer that says `before`, and then waits until the test lets it say `after`."""

    def __init__(self):
        self.marker = f"600.{uuid.uuid4().int % 10**12}"
        self.answer = f"echo before; sleep {self.marker} & wait; echo after"

    def pids(self):
        return processes_with(f"sleep\0{self.marker}")

    def wake(self):
        wait_until(self.pids)
        os.kill(self.pids()[0], signal.SIGKILL)


def is_refused(service):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", service.port)) != 0


def test_output_arrives_while_the_answer_runs(shared):
    sleeper = Sleeper()
    with shared.submit(sleeper.answer) as client:
        assert client.read_until("stdout") == BEGUN | {"stdout": b"before\n"}
        sleeper.wake()
        assert client.read_until() == {"stdout": b"after\n", "passed": b"exit code 0"}


@pytest.mark.parametrize(
    ("answer", "reply"),
    [
        ("", {"passed": b"exit code 0"}),
        ("echo no >&2; exit 3", {"stderr": b"no\n", "failed": b"exit code 3"}),
        ("kill -9 $$", {"failed": b"killed by signal 9"}),
        (
            r"printf '\0\377\npassed 0\n\n'; exit 1",
            {"stdout": b"\0\xff\npassed 0\n\n", "failed": b"exit code 1"},
        ),
    ],
)
def test_verdicts(shared, answer, reply):
    assert grade(shared, answer) == BEGUN | reply


def test_endless_output_fails(shared):
    reply = grade(shared, "yes")
    assert reply["failed"] == b"more than 16 MiB of output"
    assert 15 * MIB < len(reply["stdout"]) <= 16 * MIB


def test_python_is_the_default():
    with serving(command=()) as service:
        assert grade(service, "assert 6 * 7 == 42")["passed"]
        assert b"AssertionError" in grade(service, "assert 6 * 9 == 42")["stderr"]


def test_a_slow_answer_times_out():
    with serving("--timeout-ms", "500") as service:
        assert grade(service, "exec sleep 600").keys() == {*BEGUN, "timeout"}


def test_a_missing_interpreter_is_an_error():
    with serving(command=["no-such-program"]) as service:
        assert b"could not start no-such-program" in grade(service, "")["error"]


def test_a_dead_launcher_is_an_error_and_the_next_answer_is_graded():
    with serving() as service, service.submit(Sleeper().answer) as client:
        client.read_until("stdout")
        pid = service.process.pid
        (launcher,) = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        os.kill(int(launcher), signal.SIGKILL)
        assert client.read_until().keys() == {"error"}
        assert grade(service, "true")["passed"]


def test_an_attempt_is_cancelled_when_its_client_leaves():
    sleeper = Sleeper()
    with serving("--jobs", "1") as service:
        with service.submit(sleeper.answer):
            wait_until(sleeper.pids)
            with service.submit("true") as queued:
                queued.read_until("queued")
                assert service.stats()["queued"] == 1
            wait_until(lambda: service.stats()["abandoned"] == 1)
            assert sleeper.pids()
        stats = service.settle()
        assert (stats["abandoned"], stats["passed"], stats["running"]) == (2, 0, 0)
        assert not sleeper.pids()
        assert grade(service, "true")["passed"]


def test_a_full_queue_is_refused():
    sleeper = Sleeper()
    with (
        serving("--jobs", "1", "--queue", "1") as service,
        service.submit(sleeper.answer) as running,
        service.submit("true") as queued,
    ):
        assert status_of(service, post(b"true")) == 503
        sleeper.wake()
        assert running.read_until()["passed"]
        assert queued.read_until()["passed"]


def test_clients_past_the_limit_wait_to_be_accepted():
    with serving("--jobs", "1", "--queue", "0") as service, ExitStack() as exits:
        silent = [exits.enter_context(Client(service.port, b"")) for _ in range(65)]
        with Client(service.port, STATS) as last:
            silent[0].leave()
            assert last.status() == 200
            assert b'"connections": 65,' in last.reply.read()


def test_a_slow_client_holds_back_its_answer_and_loses_nothing(shared):
    last = 2_000_000 + uuid.uuid4().int % 100_000  # 16 MB, which is more than the sockets hold
    with shared.submit(f"exec seq {last}") as client:
        reply = client.read_until("stdout")
        for _ in range(20):
            assert grade(shared, "true")["passed"]
        assert processes_with(f"seq\0{last}")
        rest = client.read_until()
    assert rest["passed"]
    assert reply["stdout"] + rest["stdout"] == subprocess.check_output(["seq", str(last)])


def test_flooding_a_slow_client_does_not_turn_a_timeout_into_an_error():
    marker = uuid.uuid4().hex

    def stall_until_it_is_killed():
        with service.submit(f"yes {marker}") as client:
            reply = client.read_until("stdout")
            if "stdout" in reply:
                wait_until(lambda: not processes_with(marker))
                reply |= client.read_until()
        assert reply.keys() - {"stdout"} == {*BEGUN, "timeout"}
        return "stdout" in reply and b"held up" in reply["timeout"]

    with serving("--timeout-ms", "1000") as service:
        wait_until(stall_until_it_is_killed)  # on a busy machine, it may not have got that far


def test_clients_that_stall_are_dropped():
    """On a busy machine any request may be late and get a 408, so each is made until it is not."""

    def has_dropped_one():
        with Client(service.port, STATS) as client:
            return b'"abandoned": 1,' in client.reply.read()

    with serving("--patience-ms", "500") as service, ExitStack() as exits:
        assert status_of(service, post(b"true")[:-1]) == 408
        wait_until(lambda: exits.enter_context(Client(service.port, post(b"yes"))).status() == 200)
        wait_until(has_dropped_one)


CHUNKED = b"POST /grade HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"
REQUESTS = {
    "noise": (b"\x16\x03\x01\x02\0\x01", 400),
    "two lengths": (b"POST /grade HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\n", 400),
    "bad chunk": (CHUNKED + b"zz\r\n", 400),
    "web page": (b"POST /grade HTTP/1.1\r\norigin: null\r\n\r\n", 403),
    "other method": (b"GET /grade HTTP/1.1\r\n\r\n", 404),
    "long target": (b"POST /grade" + b"e" * 1000 + b" HTTP/1.1\r\n\r\n", 404),
    "large length": (b"POST /grade HTTP/1.1\r\nContent-Length: 1048577\r\n\r\n", 413),
    "large body": (post(b"#" * 4 * MIB), 413),
    "large chunks": (CHUNKED + (b"80000\r\n" + b"#" * (MIB // 2) + b"\r\n") * 3, 413),
    "large head": (b"POST /grade HTTP/1.1\r\nA: " + b"a" * 16384, 431),
    "largest body": (post(b"#" * MIB), 200),
    "other header": (b"POST /grade HTTP/1.1\r\nOriginal: yes\r\n\r\n", 200),
}


@pytest.mark.parametrize("name", REQUESTS)
def test_requests(shared, name):
    request, status = REQUESTS[name]
    assert status_of(shared, request) == status


def test_a_request_may_come_in_pieces_and_be_followed_by_anything(shared):
    with Client(shared.port, b"") as client:
        client.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for byte in CHUNKED + b"5\r\necho \r\n2\r\nhi\r\n0\r\n\r\n" + post(b"false"):
            client.socket.send(bytes([byte]))
        assert client.status() == 200
        assert client.read_until() == BEGUN | {"stdout": b"hi\n", "passed": b"exit code 0"}


def test_sigterm_drains():
    sleeper = Sleeper()
    with serving("--jobs", "1") as service:
        with (
            Client(service.port, b"POST /gra") as unfinished,
            service.submit(sleeper.answer) as running,
            service.submit("true") as queued,
        ):
            service.process.terminate()
            assert unfinished.status() == 503
            assert is_refused(service)
            sleeper.wake()
            assert running.read_until()["stdout"] == b"before\nafter\n"
            assert queued.read_until()["passed"]
        assert service.process.wait(HANG_SECONDS) == 0


def test_a_second_signal_cancels_the_attempts():
    sleeper = Sleeper()
    with serving("--jobs", "1") as service:
        with service.submit(sleeper.answer) as running, service.submit("true") as queued:
            wait_until(sleeper.pids)
            service.process.terminate()
            wait_until(lambda: is_refused(service))
            service.process.terminate()
            assert running.read_until()["error"] == b"cancelled"
            assert queued.read_until() == {"queued": b"", "error": b"cancelled"}
        assert service.process.wait(HANG_SECONDS) == 0
    assert not sleeper.pids()


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--jobs", "0"], "0 is not a number from 1"),
        (["--port", "-1"], "-1 is not a number"),
        (["--nonsense"], "usage:"),
        (["--address", "nowhere"], "listen on nowhere"),
        (["--provider", "nothing"], "nothing"),
        (["--image", "debian"], "image"),
    ],
)
def test_bad_flags(flags, complaint):
    command = [GRADER, "--port", "0", *flags]
    done = subprocess.run(command, capture_output=True, text=True, timeout=HANG_SECONDS)
    assert done.returncode > 0
    assert complaint in done.stderr
    assert "Sanitizer" not in done.stderr


def check_load(rounds, requests):
    """Returns the service's footprint after each round."""
    outcomes, footprints = Counter(), []
    with serving() as service:
        for _ in range(rounds):
            outcomes += service_load.load(service, requests)
            stats = service.settle()
            footprints.append(service.footprint())
        # Even now it may be closing our last connection, or making a spare sandbox.
        most = footprints[0].descriptors + service_load.SPARES
        wait_until(lambda: service.footprint().descriptors <= most)
    assert outcomes == service_load.expected_of(rounds * requests)
    assert {kind: stats[kind] for kind in outcomes} == outcomes
    return footprints


def test_a_load_leaks_nothing():
    check_load(2, 100)


@pytest.mark.release
def test_a_long_load_leaves_memory_flat():
    """A leak shows in every round. A stall, which makes attempts pile up, shows in few."""
    sizes = [footprint.resident_bytes for footprint in check_load(10, 200)]  # bench/ makes 10,000
    assert statistics.median(after - before for before, after in pairwise(sizes)) < 200 * 256
