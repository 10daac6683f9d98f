"""The `kubernetes` provider, on a real control plane with a stand-in for the node."""

import base64
import fcntl
import json
import random
import re
import signal
import subprocess
import sys
from collections import Counter
from functools import partial

import pytest
from conftest import REPO, conformance_flags, sized, wait_until
from fault_proxy import Fault, Reply, Rule
from jobs import Run, jsonl, run_job, write_job

pytest_plugins = ["kube_standin.fixture"]

EXAMPLES = REPO / "examples/kubernetes"
ON_CLUSTER = ("--provider", "kubernetes", "--image", "any")
OPEN = ("--set", "sandbox.network=all")
POLICY = ("networking.k8s.io/v1", "NetworkPolicy")
CREATE, EXEC, WATCH, LIST = "/pods$", "/exec", "watch=true", r"/pods\?(?!.*watch=)"
AT_GATE = "touch up; flock -s /gate true"


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setenv("SANDLOOP_RETRY_DELAY", "50ms")


@pytest.fixture
def gate(cluster, tmp_path):
    """Commands wait AT_GATE until it is closed."""
    cluster.node.mounts["/gate"] = tmp_path / "gate"
    with (tmp_path / "gate").open("w") as file:
        (tmp_path / "gate").chmod(0o644)
        fcntl.flock(file, fcntl.LOCK_EX)
        yield file


def shell(sandloop, script, *flags, **options):
    return sandloop("exec", *ON_CLUSTER, *flags, "--", "sh", "-c", script, **options)


def run(sandloop, job, *flags, **options):
    return run_job(sandloop, job, *ON_CLUSTER, *flags, **options)


@pytest.fixture
def start_run(sandloop):
    """Starts a run, and returns its process. What is left of it at the end is killed."""
    started = []

    def start(job, *flags):
        write_job(sandloop, job)
        words = ("run", "job.yaml", *ON_CLUSTER, "--out", "out", *flags)
        started.append(sandloop.start(*words, stdout=subprocess.DEVNULL, stderr=None))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


def finished(sandloop, process):
    process.wait(300)
    return Run(process, sandloop.folder / "out")


def await_pods(cluster, count):
    for least in range(1, count + 1):
        cluster.plane.wait_for(lambda least=least: len(cluster.node.pods) >= least)


def await_commands(cluster, count):
    """Returns the names of the pods, once that many have made the file `up`."""
    await_pods(cluster, count)
    pods = dict(cluster.node.pods)
    for pod in pods.values():
        cluster.plane.wait_for(partial(pod.container.has, "/workspace/up"))
    return [name for _, name in pods]


# ---- The stand-in, and what every provider must do ----


def test_kubectl_can_exec_on_the_stand_in(cluster):
    def kubectl(*words, **options):
        return cluster.plane.kubectl("-n", cluster.namespace, *words, **options)

    container = {"name": "main", "image": "any", "command": ["sleep", "600"]}
    spec = {"automountServiceAccountToken": False, "terminationGracePeriodSeconds": 1}
    cluster.add("v1", "Pod", "plain", {"spec": spec | {"containers": [container]}})
    cluster.plane.wait_for(lambda: cluster.pods()[0]["status"]["phase"] == "Running")
    noise = random.Random(1).randbytes(1 << 20)
    script = "cat; cat /proc/1/comm >&2; exit 3"
    done = kubectl("exec", "-i", "plain", "--", "sh", "-c", script, input=noise, check=False)
    assert (done.returncode, done.stdout) == (3, noise)
    assert done.stderr.startswith(b"sleep\n")


def test_conformance(sandloop, cluster):
    cluster.bypass_proxy()
    words = ["kubernetes", "--image", "any", "--json", *conformance_flags()]
    done = sandloop("provider", "check", *words, status=None, timeout=600)
    checks = json.loads(done.stdout)["checks"]
    assert [check for check in checks if check["verdict"] == "failed"] == []
    refused = {check["needs"] for check in checks if check["verdict"] == "refused"}
    assert refused <= {"processes", "disk", "mounts", "ports", "suspend"}
    assert not cluster.pods()


@pytest.mark.published
def test_cruxeval_gives_the_published_verdicts(sandloop, cluster, data):
    def rows(name):
        return [json.loads(line) for line in (data / "cruxeval" / name).read_text().splitlines()]

    cluster.bypass_proxy()
    count = sized(500, 60)
    samples = sandloop.write("samples.jsonl", jsonl(rows("output_samples.jsonl")[:count]))
    files = ("--tasks", data / "cruxeval/cruxeval.jsonl", "--samples", samples, "--out", "out")
    job = EXAMPLES.parent / "cruxeval/job.yaml"
    process = sandloop(
        "run", job, *ON_CLUSTER, *files, "--limit", count // 10, "--jobs", 6, timeout=600
    )
    results = Run(process, sandloop.folder / "out").results
    assert {(row["task"], row["sample"]): row["verdict"] for row in results} == {
        (row["id"], row["sample"]): "passed" if row["passed"] else "failed"
        for row in rows("output_expected.jsonl")[:count]
    }
    assert len(results) == count


@pytest.mark.release
def test_many_pods_share_one_watch_and_lose_nothing(
    sandloop, cluster, start_run, gate, monkeypatch
):
    for name in ("KUBERNETES_REQUEST", "CREATE", "CALL"):  # a slow machine must cause no retry
        monkeypatch.setenv(f"SANDLOOP_{name}_TIMEOUT", "10m")
    pods = sized(1000, 280)
    process = start_run(
        {"run": AT_GATE, "repeat": pods, "retries": 0, "timeout": "1h"}, "--jobs", pods
    )
    await_pods(cluster, pods // 3)
    wait_until(lambda: cluster.node.bridge.cut(WATCH))
    await_pods(cluster, sized(600, 260))  # more than a page of a list
    cluster.node.bridge.stale_watches = 1
    wait_until(lambda: cluster.node.bridge.cut(WATCH))
    wait_until(lambda: cluster.calls("GET", "continue="))  # the 410 has led to a long list
    await_commands(cluster, pods)
    gate.close()
    assert finished(sandloop, process).summary["passed"] == pods
    assert not cluster.pods()

    calls = Counter(record.method for record in cluster.records)
    assert calls["POST"] - 1 == calls["DELETE"] == len(cluster.calls("GET", EXEC)) == pods
    # Four watches follow from the cuts and the 410. The server ends others when it sees fit: after
    # a minute, or if they lag. So the calls are only few, beside the pods.
    assert len(cluster.calls("GET", WATCH)) >= 4
    assert calls["GET"] - pods < pods / 5


# ---- The pod ----


def test_a_pod_has_its_limits_and_no_token(sandloop, cluster, start_run, gate):
    classes = "/apis/node.k8s.io/v1/runtimeclasses"
    cluster.plane.call("POST", classes, {"metadata": {"name": "gvisor"}, "handler": "runsc"})
    options = {"node_selector": "pool=tests", "tolerate": "a=b, c", "pull_secret": "login"}
    sandbox = {"memory": "1536M", "cpus": 0.25, "ttl": "1h", "runtime": "gvisor"}
    sandbox |= {"options": options, "metadata": {"team": "any text, $(even) this"}}
    process = start_run({"run": f"{AT_GATE}; id -u; cat /proc/1/comm", "sandbox": sandbox})
    await_commands(cluster, 1)
    (pod,) = cluster.pods()
    gate.close()
    assert finished(sandloop, process).only["stdout"] == "1000\nguest\n"

    spec, size = pod["spec"], {"cpu": "250m", "memory": str(1536 << 20)}
    assert spec["containers"][0]["resources"] == {"requests": size, "limits": size}
    assert 3600 < spec["activeDeadlineSeconds"] < 3800
    assert [volume["name"] for volume in spec["volumes"]] == ["guest"]
    assert (spec["runtimeClassName"], spec["imagePullSecrets"]) == ("gvisor", [{"name": "login"}])
    assert spec["nodeSelector"]["pool"] == "tests"
    assert spec["tolerations"][:2] == [
        {"key": "a", "operator": "Equal", "value": "b"},
        {"key": "c", "operator": "Exists"},
    ]
    assert pod["metadata"]["annotations"]["team"] == "any text, $(even) this"


@pytest.mark.parametrize(
    ("key", "words"),
    [
        ("runtime=absent", 'RuntimeClass "absent" not found'),
        ("processes=10", "podPidsLimit"),
        ("options.tolerate==any", "must be like"),
        ("memory=512", "at least 16M"),
    ],
)
def test_what_cannot_be_had_is_refused(sandloop, cluster, key, words):
    assert words in shell(sandloop, "true", "--set", f"sandbox.{key}", status=125).stderr
    assert len(cluster.calls("POST", CREATE)) <= 1


@pytest.mark.parametrize(
    ("image", "words", "tries"), [("missing", "E2001", 1), ("far.test/image", "i/o timeout", 4)]
)
def test_an_image_that_cannot_be_pulled(sandloop, cluster, image, words, tries):
    command = ("exec", "--provider", "kubernetes", "--image", image, "--", "true")
    done = sandloop(*command, status=125, env={"SANDLOOP_RETRY_DELAY": "5ms"})
    assert f"cannot pull {image}" in done.stderr
    assert words in done.stderr
    assert len(cluster.calls("POST", CREATE)) == tries
    assert not cluster.pods()


def test_a_full_quota_queues_attempts(sandloop, cluster):
    cluster.limit_pods(3)
    done = run(sandloop, {"run": "true", "repeat": 12, "retries": 0}, "--jobs", 12)
    assert done.summary["passed"] == 12
    assert 403 in {record.status for record in cluster.calls("POST", CREATE)}


def test_a_pod_that_no_node_takes_waits_for_room(sandloop, cluster):
    flags = ("--set", "sandbox.options.node_selector=pool=absent", "--", "true")
    with sandloop.start(
        "exec", *ON_CLUSTER, *flags, env={"SANDLOOP_CREATE_TIMEOUT": "2s"}
    ) as process:
        said = next(line for line in process.stderr if b"waiting for room" in line)
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert b"didn't match Pod's node affinity/selector" in said
    assert not cluster.pods()


def test_the_indexed_job_is_valid_and_its_shards_cover_the_tasks(sandloop, cluster):
    words = ("create", "--dry-run=server", "-o", "json", "-f", EXAMPLES / "indexed-job.yaml")
    spec = json.loads(cluster.plane.kubectl("-n", cluster.namespace, *words).stdout)["spec"]
    write_job(sandloop, {"tasks": [{"id": number} for number in range(6)], "run": "true"})
    account = sandloop.write("account/token", cluster.token).parent
    sandloop.write("account/namespace", cluster.namespace + "\n")
    sandloop.write("account/ca.crt", (cluster.plane.folder / "ca.pem").read_text())
    in_pod = {"KUBECONFIG": None, "HOME": account, "SANDLOOP_KUBERNETES_ACCOUNT_FOLDER": account}
    in_pod |= {
        "KUBERNETES_SERVICE_HOST": "127.0.0.1",
        "KUBERNETES_SERVICE_PORT": cluster.plane.port,
    }
    tasks = []
    for shard in range(spec["completions"]):
        command = spec["template"]["spec"]["containers"][0]["command"][1:]
        process = sandloop(*(word.replace("$(SHARD)", str(shard)) for word in command), env=in_pod)
        tasks += Run(process, sandloop.folder / f"runs/shard-{shard}").column("task")
    assert sorted(map(int, tasks)) == list(range(6))


# ---- The network ----


def test_no_network_needs_a_policy(sandloop, cluster):
    cluster.plane.call("DELETE", cluster.collection(*POLICY))
    assert (
        "no network policy denies egress" in run(sandloop, {"run": "true"}, status=2).process.stderr
    )
    assert not cluster.calls("POST", CREATE)
    assert shell(sandloop, "echo ok", *OPEN).stdout == "ok\n"


@pytest.mark.parametrize(
    ("selector", "selects"),
    [
        ({}, True),
        ({"matchLabels": {"sandloop.network": "all"}}, False),
        ({"matchExpressions": [{"key": "app", "operator": "NotIn", "values": ["web"]}]}, True),
        ({"matchExpressions": [{"key": "app", "operator": "In", "values": ["web"]}]}, False),
        ({"matchExpressions": [{"key": "sandloop.token", "operator": "Exists"}]}, True),
        ({"matchExpressions": [{"key": "sandloop.token", "operator": "DoesNotExist"}]}, False),
    ],
)
def test_a_second_policy_must_not_open_a_way(sandloop, cluster, selector, selects):
    spec = {
        "podSelector": selector,
        "policyTypes": ["Egress"],
        "egress": [{"ports": [{"port": 53}]}],
    }
    cluster.add(*POLICY, "dns", {"spec": spec})
    done = shell(sandloop, "true", status=125 * selects)
    assert ('the policy "dns" allows some egress' in done.stderr) == selects


def test_nothing_runs_where_the_policy_is_ignored(sandloop, cluster):
    cluster.node.enforces_policies = False
    done = shell(
        sandloop, "echo ran", status=125, env={"SANDLOOP_KUBERNETES_POLICY_TIMEOUT": "0.5s"}
    )
    assert (done.stdout, len(cluster.calls("POST", CREATE))) == ("", 1)
    assert "does not enforce its network policy" in done.stderr
    assert shell(sandloop, "echo ran", *OPEN).stdout == "ran\n"


def test_an_allow_list_is_served_through_the_guest(sandloop, cluster):
    """The test's own API server stands for a listed host, and the proxy before it for another."""
    program = (
        "import os, sys, urllib.parse, http.client\n"
        "proxy = urllib.parse.urlparse(os.environ['https_proxy']).netloc\n"
        "for url in sys.argv[1:]:\n"
        "    tunnel = http.client.HTTPConnection(proxy)\n"
        "    tunnel.request('CONNECT', url.removeprefix('https://'))\n"
        "    print(tunnel.getresponse().status)\n"
    )
    job = {"run": ["python3", "-c", program, cluster.plane.url, cluster.url]}
    job["sandbox"] = {"network": {"allow": [f"127.0.0.1:{cluster.plane.port}"]}}
    assert run(sandloop, job).only["stdout"] == "200\n403\n"
    (create,) = cluster.calls("POST", CREATE)
    assert json.loads(create.body)["metadata"]["labels"]["sandloop.network"] == "none"


# ---- Verdicts, and what is left ----


@pytest.mark.parametrize(
    ("script", "reason"),
    [("tail /dev/zero", "out_of_memory"), ("kill 1; kill -9 -1; sleep 60", "crashed")],
)
def test_what_code_brings_on_itself_has_failed(sandloop, cluster, script, reason):
    result = run(sandloop, {"run": script, "sandbox": {"memory": "64M", "user": "root"}}).only
    assert (result["verdict"], result["reason"]) == ("failed", reason)


@pytest.mark.parametrize(
    ("message", "verdict"),
    [
        ("Pod ephemeral local storage usage exceeds the total limit of containers 1Gi.", "failed"),
        ('Container sandbox exceeded its local ephemeral storage limit "1Gi".', "failed"),
        ("The node was low on resource: ephemeral-storage.", "error"),
    ],
    ids=["pod", "container", "node"],
)
def test_an_eviction_for_the_pods_own_disk_has_failed(
    sandloop, cluster, start_run, gate, message, verdict
):
    process = start_run({"run": AT_GATE, "retries": 0})
    (name,) = await_commands(cluster, 1)
    pod = cluster.plane.call("GET", f"{cluster.path}/pods/{name}")
    pod["status"] = {"phase": "Failed", "reason": "Evicted", "message": message}
    del pod["metadata"]["resourceVersion"]
    cluster.plane.call("PUT", f"{cluster.path}/pods/{name}/status", pod)
    cluster.plane.call("DELETE", f"{cluster.path}/pods/{name}")
    result = finished(sandloop, process).only
    assert result["verdict"] == verdict
    assert message in json.dumps(result).replace('\\"', '"')


@pytest.mark.parametrize("expiry", [None, "event", "status"])
def test_a_pod_that_is_taken_away_is_an_error(sandloop, cluster, start_run, gate, expiry):
    """If the watch is away meanwhile, and comes back to a 410, only a new list shows it."""
    process = start_run({"run": AT_GATE, "retries": 0})
    (name,) = await_commands(cluster, 1)
    if expiry:
        cluster.rules.append(Rule(Fault.RESET_BEFORE, path=WATCH))
        wait_until(lambda: cluster.node.bridge.cut(WATCH))
    cluster.plane.call("DELETE", f"{cluster.path}/pods/{name}")
    wait_until(lambda: not cluster.node.pods)
    cluster.node.bridge.stale_watches = int(expiry == "event")
    cluster.rules[:] = [Rule(Fault.REPLACE, path=WATCH, times=1, reply=Reply(410))] * (
        expiry == "status"
    )
    result = finished(sandloop, process).only
    assert (result["verdict"], result["error"]["code"]) == ("error", "E3005")
    assert "the pod was deleted" in result["error"]["message"]
    assert len(cluster.calls("GET", LIST)) == 1 + bool(expiry)


def test_cuts_lose_no_byte_and_repeat_no_command(sandloop, cluster):
    noise = random.Random(1).randbytes(3 << 20)
    script = "echo x >>n; cat; cat n"
    faults = (Fault.RESET_AFTER, Fault.ERROR_BEFORE, Fault.RATE_LIMIT_BEFORE)
    cluster.rules += [Rule(fault, path=EXEC, skip=1, times=1, retry_after="0") for fault in faults]
    source = sandloop.write("noise", noise)
    with (
        source.open("rb") as stdin,
        sandloop.start("exec", *ON_CLUSTER, "--", "sh", "-c", script, stdin=stdin) as process,
    ):
        got = b""
        while piece := process.stdout.read(400_000):
            got += piece
            cluster.node.bridge.cut(EXEC)
    assert (process.returncode, got) == (0, noise + b"x\n")
    assert all(rule.fired for rule in cluster.rules)
    assert len(cluster.calls("POST", CREATE)) == 1


def test_a_stream_that_answers_no_ping_is_replaced(sandloop, cluster, monkeypatch):
    monkeypatch.setenv("SANDLOOP_KUBERNETES_REQUEST_TIMEOUT", "2s")
    monkeypatch.setenv("SANDLOOP_KUBERNETES_LANDING_TIME", "1s")
    cluster.rules.append(Rule(Fault.STALL_BODY, path=EXEC, times=1))
    assert shell(sandloop, "echo ok").stdout == "ok\n"
    assert len(cluster.calls("GET", EXEC)) > 1


def test_a_killed_runs_pods_end_by_themselves(sandloop, cluster, start_run, gate, monkeypatch):
    def listed():
        rows = json.loads(sandloop("list", "--provider", "kubernetes", "--json").stdout)[
            "sandboxes"
        ]
        return {(row["id"], row["state"], row["image"]) for row in rows}

    monkeypatch.setenv("SANDLOOP_KUBERNETES_LEASE", "1s")
    process = start_run({"run": AT_GATE, "repeat": 2})
    names = await_commands(cluster, 2)
    sandloop("gc", "--provider", "kubernetes")
    assert listed() == {(name, "running", "any") for name in names}
    process.kill()
    process.wait()
    wait_until(lambda: listed() == {(name, "succeeded", "any") for name in names})
    sandloop("gc", "--provider", "kubernetes")
    assert not cluster.pods()


def test_a_missing_right_is_named(sandloop, cluster):
    path = cluster.collection("rbac.authorization.k8s.io/v1", "Role") + "/sandloop"
    role = cluster.plane.call("GET", path)
    role["rules"][0]["verbs"].remove("watch")
    cluster.plane.call("PUT", path, role)
    cluster.await_rights("watch", allowed=False)
    assert "cannot watch resource" in run(sandloop, {"run": "true"}, status=3).process.stderr
    assert not cluster.pods()


# ---- Credentials ----

PLUGIN = f"""#!{sys.executable}
import json, os, pathlib, sys
asked = json.loads(os.environ["KUBERNETES_EXEC_INFO"])
assert asked["spec"]["cluster"]["server"] and os.environ["SHADOWED"] == "kubeconfig"
with open("plugin.log", "a") as log:
    print("ran", file=log)
print(json.dumps(asked | {{"status": json.loads(pathlib.Path(sys.argv[1]).read_text())}}))
"""


def use_config(sandloop, monkeypatch, text):
    monkeypatch.setenv("KUBECONFIG", str(sandloop.write("kube/config", text)))


def plugin_user(sandloop, monkeypatch, status):
    monkeypatch.setenv("SHADOWED", "host")
    sandloop.write("kube/plugin", PLUGIN).chmod(0o755)
    answer = sandloop.write("answer", json.dumps(status))
    how = {"command": "./plugin", "args": [str(answer)], "provideClusterInfo": True}
    how |= {"env": [{"name": "SHADOWED", "value": "kubeconfig"}]}
    return {"exec": {"apiVersion": "client.authentication.k8s.io/v1", **how}}


@pytest.mark.parametrize("form", ["files", "data", "plugin"])
def test_a_client_certificate(sandloop, cluster, monkeypatch, form):
    def pem(name):
        return (cluster.plane.folder / name).read_text()

    def packed(name):
        return base64.b64encode(pem(name).encode()).decode()

    role = {"roleRef": {"kind": "Role", "name": "sandloop"}}
    subjects = {"subjects": [{"kind": "User", "name": "client"}]}
    cluster.add("rbac.authorization.k8s.io/v1", "RoleBinding", "client", role | subjects)
    cluster.await_rights("create", user="client")
    sandloop.write("kube/me.pem", pem("client.pem"))
    sandloop.write("kube/me.key", pem("client.key"))
    granted = {"clientCertificateData": pem("client.pem"), "clientKeyData": pem("client.key")}
    user = {
        "files": {"client-certificate": "me.pem", "client-key": "me.key"},
        "data": {
            "client-certificate-data": packed("client.pem"),
            "client-key-data": packed("client.key"),
        },
        "plugin": plugin_user(sandloop, monkeypatch, granted),
    }[form]
    trust = {"certificate-authority": None, "certificate-authority-data": packed("ca.pem")}
    trust |= {"server": cluster.plane.url, "tls-server-name": "localhost"}
    use_config(sandloop, monkeypatch, cluster.kubeconfig(user, **trust))
    assert shell(sandloop, "echo ok").stdout == "ok\n"


@pytest.mark.parametrize("source", ["file", "plugin"])
def test_a_token_is_replaced_once_it_is_refused(
    sandloop, cluster, monkeypatch, start_run, gate, source
):
    plugin = plugin_user(sandloop, monkeypatch, {"token": cluster.token})
    sandloop.write("kube/token", cluster.token + "\r\n")
    user = plugin if source == "plugin" else {"tokenFile": "token"}
    use_config(sandloop, monkeypatch, cluster.kubeconfig(user))
    process = start_run({"run": AT_GATE, "repeat": 3})
    await_commands(cluster, 3)
    fresh = cluster.new_token()
    sandloop.write("answer", json.dumps({"token": fresh}))
    sandloop.write("kube/token", fresh)
    cluster.rules.append(Rule(Fault.REPLACE, method="DELETE", times=1, reply=Reply(401)))
    gate.close()
    assert finished(sandloop, process).summary["passed"] == 3
    deletes = cluster.calls("DELETE", "/pods/")
    assert any(("Authorization", f"Bearer {fresh}") in call.headers for call in deletes)
    assert not cluster.pods()
    if source == "plugin":
        assert (sandloop.folder / "plugin.log").read_text() == "ran\nran\n"


def test_the_first_file_to_define_a_thing_wins(sandloop, cluster, monkeypatch):
    first = sandloop.write(
        "first",
        "\ufeffcurrent-context: mine\r\ncontexts:\r\n- name: mine\r\n  context:\r\n"
        f"    {{cluster: test, user: test, namespace: {cluster.namespace}}}\r\n"
        f"users:\r\n- name: test\r\n  user:\r\n    token: {cluster.token}\r\nclusters: null\r\n",
    )
    second = sandloop.write("second", cluster.kubeconfig({"token": "wrong"}))
    monkeypatch.setenv("KUBECONFIG", f"absent:{first}::{sandloop.write('empty', '')}:{second}")
    done = sandloop("provider", "doctor", "kubernetes", "--image", "any", "--json")
    assert json.loads(done.stdout)["facts"]["context"] == "mine"


@pytest.mark.parametrize(
    ("user", "fields", "words"),
    [
        ({"token": "made-up-secret"}, {}, "E1001"),
        ({"token": "made-up-secret\nX: y"}, {}, "a character that no token has"),
        ({"token": "made-up-secret", "as": "root"}, {}, "`as` is not supported"),
        ({"client-key-data": "made-up-secret"}, {}, "client-key-data is not base64"),
        ({"exec": {"command": "sandloop-no-such-plugin"}}, {}, "is not installed"),
        ({"exec": {"command": "echo", "args": ["made-up-secret"]}}, {}, "neither a token nor"),
        (None, {"server": "http://127.0.0.1:1"}, "must start with https://"),
        (None, {"tls-server-name": "elsewhere.test"}, "E5002"),
    ],
)
def test_bad_credentials_are_explained_and_never_shown(
    sandloop, cluster, monkeypatch, user, fields, words
):
    use_config(sandloop, monkeypatch, cluster.kubeconfig(user, **fields))
    said = shell(sandloop, "true", status=125).stderr
    assert words in said
    assert not re.search(f"made-up-secret|{cluster.token}", said)
