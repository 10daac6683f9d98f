"""What the SDK does not show of the stand-in: its faults, its caps and its bytes."""

import base64
import http.client
import json
import ssl
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import pytest
from conftest import wait_until
from e2b_standin import Fault, Rule
from e2b_standin.connect import STREAM_TYPE, frame

pytestmark = pytest.mark.release  # no C runs here, so once is enough

BROKEN = (ConnectionError, ssl.SSLError, http.client.HTTPException)


class Client:
    def __init__(self, environment):
        self.address = environment["E2B_API_URL"].removeprefix("https://")
        self.key = environment["E2B_API_KEY"]
        self.tls = ssl.create_default_context(cafile=environment["SSL_CERT_FILE"])

    @contextmanager
    def open(self, method, target, body=None, headers=None, timeout=120):
        link = http.client.HTTPSConnection(self.address, context=self.tls, timeout=timeout)
        with closing(link):
            link.request(method, target, body, headers or {"X-API-Key": self.key})
            with link.getresponse() as reply:
                yield reply

    def call(self, *arguments, **options):
        with self.open(*arguments, **options) as reply:
            return reply.status, reply.read()

    def create(self, path="/v2/sandboxes", **fields):
        return json.loads(self.call("POST", path, json.dumps({"templateID": "base"} | fields))[1])

    def stream(self, box, method, message):
        headers = routed(box) | {"Content-Type": STREAM_TYPE}
        return self.open("POST", f"/process.Process/{method}", frame(message), headers)

    def start(self, box, line, **fields):
        return self.stream(box, "Start", {"process": {"cmd": "sh", "args": ["-c", line]}} | fields)

    def run(self, box, line):
        with self.start(box, line) as reply:
            return list(frames(reply))


def routed(box, port=49983):
    token = {"X-Access-Token": box["envdAccessToken"]} if "envdAccessToken" in box else {}
    return {"E2b-Sandbox-Id": box["sandboxID"], "E2b-Sandbox-Port": str(port)} | token


def frames(reply):
    while head := reply.read(5):
        yield json.loads(reply.read(int.from_bytes(head[1:], "big")))


@pytest.fixture
def client(standin):
    return Client(standin.environment)


def test_zero_values_are_omitted_and_errors_come_inside_a_200(client):
    box = client.create()
    assert client.run(box, "true")[1:] == [
        {"event": {"end": {"exited": True, "status": "exit status 0"}}},
        {},
    ]
    with client.stream(box, "Connect", {"process": {"pid": 999}}) as reply:
        assert (reply.status, next(frames(reply))["error"]["code"]) == (200, "not_found")
    with client.stream(box, "Start", {"process": {"cmd": "absent"}}) as reply:
        assert list(frames(reply))[-2]["event"]["end"]["exitCode"] == 127
    assert client.run(box, "x" * 200000)[0]["error"]["code"] == "invalid_argument"


def test_only_the_first_tag_is_found(client):
    box = client.create()
    for tag in "ab":
        with client.start(box, "sleep 600", tag=tag) as reply:
            next(frames(reply))
    for tag, key in (("a", "event"), ("b", "error")):
        with client.stream(box, "Connect", {"process": {"tag": tag}}) as reply:
            assert key in next(frames(reply))


def test_a_sandbox_is_insecure_unless_asked(client):
    for fields, status in (({}, 200), ({"secure": True}, 401)):
        box = client.create("/sandboxes", **fields)
        box.pop("envdAccessToken", None)
        assert client.call("GET", "/files?path=/etc/passwd", None, routed(box))[0] == status


def test_ranges(client):
    box = client.create()
    client.run(box, "printf abcdef >f")
    replies = [
        client.call("GET", "/files?path=f", None, routed(box) | {"Range": f"bytes={span}"})
        for span in ("2-", "1-2", "6-")
    ]
    assert (replies[:2], replies[2][0]) == ([(206, b"cdef"), (206, b"bc")], 416)


def test_ports(client):
    box = client.create(network={"allowPublicTraffic": False})
    host = {"Host": f"8000-{box['sandboxID']}.localhost"}
    assert client.call("GET", "/f", None, host)[0] == 403
    host["e2b-traffic-access-token"] = box["trafficAccessToken"]
    assert json.loads(client.call("GET", "/f", None, host)[1])["port"] == 8000
    client.run(box, "echo hi >f; python3 -m http.server -b 127.0.0.1 8000 >/dev/null 2>&1 &")
    wait_until(lambda: client.call("GET", "/f", None, host) == (200, b"hi\n"))


@pytest.mark.parametrize(
    ("fault", "status", "made"),
    [
        (Fault.RESET_BEFORE, None, 0),
        (Fault.RESET_AFTER, None, 1),
        (Fault.DROP_REPLY, None, 1),
        (Fault.CUT, None, 1),
        (Fault.LATE, None, 1),
        (Fault.RATE_LIMIT, 429, 0),
        (Fault.ERROR_BEFORE, 503, 0),
        (Fault.ERROR_AFTER, 503, 1),
        (Fault.GATEWAY_TIMEOUT, 504, 1),
    ],
)
def test_faults(standin, client, fault, status, made):
    standin.rules.append(Rule(fault, status=503, seconds=None if fault is Fault.CUT else 0.05))
    try:
        seen, _ = client.call("POST", "/sandboxes", '{"templateID":"base"}')
    except BROKEN:
        seen = None
    assert seen == status
    wait_until(lambda: len(standin.sandboxes) == made)
    assert [(each.fault, each.handled) for each in standin.requests] == [(fault, bool(made))]


@pytest.mark.parametrize("fault", [Fault.STALL_REPLY, Fault.STALL_BODY])
def test_stalls(standin, client, fault):
    standin.rules.append(Rule(fault))
    with pytest.raises(TimeoutError):
        client.call("GET", "/sandboxes", timeout=0.2)
    standin.rules[0].seconds = 0.1
    assert client.call("GET", "/sandboxes") == (200, b"[]")


def test_the_gateway_cuts_a_stream_but_not_its_command(standin, client):
    box = client.create()
    with client.start(box, "sleep 600", tag="a") as reply:  # which may take longer than the limit
        next(frames(reply))
    standin.settings.gateway_seconds = 0.5
    with (
        client.stream(box, "Connect", {"process": {"tag": "a"}}) as reply,
        pytest.raises(http.client.IncompleteRead),
    ):
        list(frames(reply))
    assert not standin.sandboxes[0].processes[0].end
    standin.settings.start_seconds = 600
    assert client.call("POST", "/sandboxes", '{"templateID":"base"}')[0] == 504


def test_a_cap_on_streams(standin, client):
    box = client.create()
    standin.settings.max_streams = 2
    with ExitStack() as stack:
        replies = [stack.enter_context(client.start(box, "sleep 600")) for _ in range(3)]
        assert [reply.status for reply in replies] == [200, 200, 429]
    wait_until(lambda: standin.proxy.streams == 0)


def test_many_sandboxes_leave_no_descriptor_behind(standin, client):
    def attempt(number):
        box = client.create()
        output = client.run(box, f"echo {number}")[1]["event"]["data"]["stdout"]
        assert client.call("DELETE", f"/sandboxes/{box['sandboxID']}")[0] == 204
        return int(base64.b64decode(output))

    with ThreadPoolExecutor(20) as pool:
        assert list(pool.map(attempt, range(120))) == list(range(120))
    assert not standin.alive()
    wait_until(lambda: len(list(Path("/proc/self/fd").iterdir())) < 100)


def test_as_a_program(tmp_path):
    program = Path(__file__).parents[1] / "servers/e2b_standin"
    flags = ["--env-file=env", "--report=report", "--set=max_sandboxes=1", "--until-eof"]
    flags += ["--rule", '{"fault": "429", "times": 1}']
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-B", program, *flags], cwd=tmp_path, **pipes) as server:
        assert server.stdout.readline().startswith(b"https://127.0.0.1:")
        client = Client(dict(line.split("=") for line in (tmp_path / "env").read_text().split()))
        assert [client.create().get("code") for _ in range(3)] == [429, None, 429]
    assert server.returncode == 0
    report = json.loads((tmp_path / "report").read_text())
    assert [each["fault"] for each in report["requests"]] == ["429", None, None]
    assert [each["state"] for each in report["sandboxes"]] == ["running"]
