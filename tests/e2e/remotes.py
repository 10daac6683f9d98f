"""Every remote provider behind one face, each with a service that can be made to misbehave."""

import json
import re
from collections import Counter
from dataclasses import dataclass

import fault_proxy
import pytest
import standin
from conftest import wait_until
from containers import spare_the_last_look
from jobs import run_job, write_job

CLOUDS = ["e2b", "vercel", "daytona"]

#: The fault proxy's names for the stand-ins' faults, where they differ.
PROXY_FAULTS = {"RATE_LIMIT": "RATE_LIMIT_BEFORE", "LATE": "FORWARD_LATE"}

#: The method and path of each step.
STEPS = {
    "e2b": {
        "create": ("POST", "^/sandboxes$"),
        "list": ("GET", "^/v2/sandboxes"),
        "destroy": ("DELETE", "^/sandboxes/"),
        "renew": ("POST", "/timeout$"),
        "upload": ("POST", "^/files"),
        "start": ("POST", "/Start$"),
        "input": ("POST", "/SendInput$"),
    },
    "vercel": {
        "create": ("POST", "/v3/sandboxes"),
        "list": ("GET", r"/v2/sandboxes(\?|/sandloop-)"),
        "destroy": ("DELETE", "/v2/sandboxes/"),
        "renew": ("POST", "/extend-timeout"),
        "upload": ("POST", "/fs/write"),
        "start": ("POST", r"/cmd\?"),
        "output": ("POST", r"/cmd\?"),
        "input": ("POST", "/stdin"),
    },
    "daytona": {
        "create": ("POST", "^/api/sandbox$"),
        "list": ("GET", r"^/api/sandbox(\?|/sandloop-)"),
        "destroy": ("DELETE", "^/api/sandbox/"),
        "renew": ("POST", "/ttl/"),
        "upload": ("POST", "/files/"),
        "start": ("POST", "/(session|exec)$"),
        "output": ("GET", "/logs"),
        "input": ("POST", "/input$"),
    },
    "kubernetes": {
        "create": ("POST", r"/pods(\?|$)"),
        "list": ("GET", r"/pods\?(?!.*watch=)"),
        "destroy": ("DELETE", "/pods/"),
    },
    "docker": {
        "create": ("POST", "/containers/create"),
        "list": ("GET", "/containers/json"),
        "destroy": ("DELETE", "/containers/"),
    },
}
STEPS["podman"] = STEPS["docker"]


@dataclass
class Live:
    id: str
    attempt: str


class Census:
    """Stands among the rules, and counts each attempt's sandboxes before every change."""

    def __init__(self, remote):
        self.remote = remote
        self.most = 0

    def draw(self, method, *_):
        if method in ("POST", "DELETE"):
            self.most = max([self.most, *Counter(b.attempt for b in self.remote.alive()).values()])


class Remote:
    """The command, pointed at one provider. A subclass says what exists on the far side."""

    def __init__(self, sandloop, name, rules, records, flags=(), env=None):
        self.sandloop, self.name, self.rules, self.records = sandloop, name, rules, records
        self.flags = list(flags) or ["--provider", name]
        self.env = {"SANDLOOP_RETRY_DELAY": "20ms", **(env or {})}
        self.set(landing_time="1s")

    def set(self, **settings):
        for key, value in settings.items():
            self.env[f"SANDLOOP_{self.name}_{key}".upper()] = value

    def hurry(self, request_timeout):
        """Shorten each call but a create, so that a slow machine costs only more tries."""
        self.set(request_timeout=request_timeout, landing_time="20s", outage_timeout="10m")

    def wait_long_for_landings(self):
        self.set(landing_time="10m")

    def rule(self, faults, method, path, **options):
        faults = [fault_proxy.Fault[PROXY_FAULTS.get(name, name)] for name in faults]
        return fault_proxy.Rule(faults, method, path, **options)

    def fail(self, step, *faults, **options):
        """Put in force a rule with faults of these names, and return it."""
        self.rules.append(self.rule(faults, *STEPS[self.name][step], **options))
        return self.rules[-1]

    def refuse(self, step, status, **options):
        reply = fault_proxy.Reply(status, b'{"message":"no"}')
        return self.fail(step, "REPLACE", reply=reply, **options)

    def is_step(self, record, step):
        method, path = STEPS[self.name][step]
        return record.method == method and re.search(path, record.target)

    def calls(self, step):
        return [record for record in list(self.records) if self.is_step(record, step)]

    def steps(self, *names):
        """The order in which these were asked for."""
        return [name for each in list(self.records) for name in names if self.is_step(each, name)]

    def alive(self):
        raise NotImplementedError

    def take_census(self):
        self.rules.insert(0, Census(self))
        return self.rules[0]

    def __call__(self, *args, **options):
        return self.sandloop(*args, env=self.env, **options)

    def shell(self, script, *keys, flags=(), **options):
        """`keys` are under `sandbox`."""
        flags = [*self.flags, *flags, *(f"--set=sandbox.{key}" for key in keys)]
        return self("exec", *flags, "--", "sh", "-c", script, **options)

    def run(self, job, *flags, **options):
        """No attempt is tried again, as that would hide an error."""
        return run_job(
            self.sandloop, {"retries": 0} | job, *self.flags, *flags, env=self.env, **options
        )

    def start(self, job, *flags):
        write_job(self.sandloop, {"retries": 0} | job)
        words = ("run", "job.yaml", "--out", "out", *self.flags, *flags)
        return self.sandloop.start(*words, env=self.env, text=True)

    def hold(self, script="echo up; cat"):
        """Start a command that waits on its stdin, and return it once it has printed "up"."""
        words = ("exec", *self.flags, "--", "sh", "-c", script)
        process = self.sandloop.start(*words, env=self.env, stdin=-1, bufsize=0)
        assert process.stdout.readline() == b"up\n", process.communicate()
        return process

    def listed(self):
        return json.loads(self("list", "--provider", self.name, "--json").stdout)["sandboxes"]

    def await_none_left(self):
        wait_until(lambda: not self.alive())


class Cloud(Remote):
    def __init__(self, sandloop, name, server):
        super().__init__(sandloop, name, server.rules, server.requests)
        self.server, self.settings = server, server.settings

    def rule(self, faults, method, path, **options):
        return standin.Rule([standin.Fault[name] for name in faults], method, path, **options)

    def refuse(self, step, status, **options):
        return self.fail(step, "ERROR_BEFORE", status=status, **options)

    def alive(self):
        boxes = self.server.alive()
        return [Live(box.id, box.metadata.get("sandloop.attempt", "")) for box in boxes]


class Cluster(Remote):
    def __init__(self, sandloop, cluster):
        flags = ["--provider", "kubernetes", "--image", "busybox"]
        super().__init__(sandloop, "kubernetes", cluster.rules, cluster.records, flags)
        self.cluster = cluster

    def alive(self):
        pods = [pod["metadata"] for pod in self.cluster.pods()]
        return [Live(pod["name"], pod["annotations"]["sandloop.attempt"]) for pod in pods]


class Containers(Remote):
    def __init__(self, on, proxy):
        name = on.engine.provider
        super().__init__(on.sandloop, name, proxy.rules, proxy.records, on.flags(), on.env)
        self.engine, self.proxy = on.engine, proxy

    def wait_long_for_landings(self):
        self.env["SANDLOOP_RETRY_DELAY"] = "0.3s"  # an engine is given two of these
        spare_the_last_look(self.proxy)

    def alive(self):
        return [Live(c["Id"], c["Labels"]["sandloop.attempt"]) for c in self.engine.containers()]


def connect(request, sandloop, name):
    if name in CLOUDS:
        yield Cloud(sandloop, name, request.getfixturevalue("standin" if name == "e2b" else name))
    elif name == "kubernetes":
        yield Cluster(sandloop, request.getfixturevalue("cluster"))
    else:
        on = request.getfixturevalue(name)
        with on.proxy() as proxy:
            yield Containers(on, proxy)


def remote_fixture(*names):
    """A fixture that gives each of these providers in turn, and sees that nothing is left."""

    @pytest.fixture(params=names)
    def fixture(request, sandloop):
        for remote in connect(request, sandloop, request.param):
            yield remote
            assert not remote.alive(), "sandboxes were left"

    return fixture
