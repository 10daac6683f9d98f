"""Pulls from a real registry, builds, and the ways to reach an engine, all on the real engine."""

import base64
import json
import os
import secrets
import socket
import ssl

import engines
import pytest
from certificates import make_certificates
from conftest import REPO
from fault_proxy import Fault, Reply, Rule

REGISTRY = os.environ.get("SANDLOOP_TEST_REGISTRY", REPO / "build/unpacked/usr/bin/docker-registry")
PASSWORD = "made-up-5d1c7e"
# PASSWORD under bcrypt, which is all that the registry reads.
DIGEST = "$2b$04$YFxlUM75jmc7K6G8FnG2COBceGgoGQ6vtXsZ7ih5Q5LEeAwDgDP/."
PULL = "/images/create"


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def port():
    """It stays bound, so that it is given to no one else. A server can still listen on it."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


@pytest.fixture(scope="module")
def registry(tmp_path_factory, port):
    """The address of a registry on loopback that wants a password."""
    if not os.path.exists(REGISTRY):
        pytest.skip(f"{REGISTRY} is missing; scripts/test unpacks it")
    folder = tmp_path_factory.mktemp("registry")
    (folder / "users").write_text(f"tester:{DIGEST}\n")
    config = {
        "version": 0.1,
        "storage": {"filesystem": {"rootdirectory": str(folder)}},
        "http": {"addr": f"127.0.0.1:{port}"},
        "auth": {"htpasswd": {"realm": "test", "path": str(folder / "users")}},
    }
    (folder / "config.yml").write_text(json.dumps(config))
    with engines.started([REGISTRY, "serve", folder / "config.yml"], lambda: listens(port)):
        yield f"127.0.0.1:{port}"


@pytest.fixture
def pushed(docker, registry):
    """The name of an image that only the registry has."""
    engine, mark = docker.engine, secrets.token_hex(4)
    local = engine.import_image(
        mark, engines.add_busybox, lambda t: engines.add_entry(t, "is", mark)
    )
    name = f"{registry}/{engine.tag}/{mark}"
    login = json.dumps({"username": "tester", "password": PASSWORD}).encode()
    engine.call("POST", f"/images/{local}/tag", repo=name)
    auth = {"X-Registry-Auth": base64.urlsafe_b64encode(login).decode()}
    assert b"error" not in engine.request("POST", f"/images/{name}/push", headers=auth)[1]
    for image in (name, local):
        engine.call("DELETE", f"/images/{image}")
    engine.images.append(name)
    return name


def log_in(docker, registry, password=PASSWORD):
    auth = base64.b64encode(f"tester:{password}".encode()).decode()
    docker.sandloop.write("config/config.json", json.dumps({"auths": {registry: {"auth": auth}}}))


def test_many_attempts_share_one_pull(docker, registry, pushed):
    log_in(docker, registry)
    with docker.proxy() as proxy:
        done = docker("run", docker.job(6, "cat /is"), *docker.flags(image=pushed), "--jobs=6")
    assert {result["stdout"] for result in docker.results()} == {pushed[-8:]}
    assert sum(PULL in record.target for record in proxy.records) == 1
    assert "sandloop progress" in done.stderr
    assert PASSWORD not in done.stderr


@pytest.mark.parametrize("password", [None, "wrong-9b2f4a"])
def test_a_refused_login_stops_the_run(docker, registry, pushed, password):
    if password:
        log_in(docker, registry, password)
    done = docker("run", docker.job(6), *docker.flags(image=pushed), status=3)
    assert "wrong-9b2f4a" not in done.stderr


def test_an_image_that_is_nowhere_is_not_found(docker, registry):
    log_in(docker, registry)
    done = docker("run", docker.job(6), *docker.flags(image=f"{registry}/nothing"), status=4)
    assert "E2001" in done.stderr


def test_a_pull_is_tried_again_after_a_rate_limit_and_a_cut(docker, registry, pushed):
    log_in(docker, registry)
    limit = Reply(200, b'{"errorDetail":{"message":"toomanyrequests: slow down"}}\n')
    rules = (
        Rule(Fault.REPLACE, path=PULL, times=1, reply=limit),
        Rule(Fault.RESET_BEFORE, path=PULL, times=1),
    )
    with docker.proxy(*rules):
        assert docker.shell("cat /is", image=pushed).stdout == pushed[-8:]


@pytest.fixture
def builder(docker):
    """Runs `cat /built` in an image from ctx/Dockerfile, and returns that and the builds made."""

    def build(**options):
        with docker.proxy() as proxy:
            done = docker.shell("cat /built", "dockerfile=ctx/Dockerfile", image=False, **options)
        return done.stdout + done.stderr, sum("/build?" in r.target for r in proxy.records)

    yield build
    filters = json.dumps(
        {"label": [f"made-by={docker.engine.tag}"], "reference": ["sandloop-build"]}
    )
    for image in docker.engine.call("GET", "/images/json", filters=filters):
        docker.engine.request("DELETE", f"/images/{image['Id']}", force=1)


def test_a_build_is_cached_by_its_content(docker, builder):
    write = docker.sandloop.write
    write(
        "ctx/Dockerfile", f"FROM {docker.engine.busybox()}\nCOPY . /c\nRUN cat /c/*.txt >/built\n"
    )
    write("ctx/.dockerignore", "secret*\n")
    write("ctx/a.txt", "first")
    output, builds = builder()
    assert (output[:5], builds) == ("first", 1)
    write("ctx/secret.txt", "left out")
    assert builder() == ("first", 0)
    write("ctx/a.txt", "other")
    output, builds = builder()
    assert (output[:5], builds, "left out" in output) == ("other", 1, False)


def test_a_failed_build_shows_its_last_lines(docker, builder):
    step = "RUN echo $((6 * 7)) is wrong; exit 3"
    docker.sandloop.write("ctx/Dockerfile", f"FROM {docker.engine.busybox()}\n{step}\n")
    output, builds = builder(status=125)
    assert ("42 is wrong" in output, builds) == (True, 1)


def test_an_engine_behind_tls_with_a_client_certificate(docker, mode):
    folder = docker.sandloop.folder
    make_certificates(folder)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=folder / "ca.pem")
    tls.load_cert_chain(folder / "server.pem", folder / "server.key")
    tls.verify_mode = ssl.CERT_REQUIRED
    (folder / "client.pem").rename(folder / "cert.pem")
    (folder / "client.key").rename(folder / "key.pem")

    with docker.proxy(listen=0, tls=tls) as proxy:
        docker.env |= {"DOCKER_HOST": proxy.url, "DOCKER_TLS_VERIFY": 1, "DOCKER_CERT_PATH": folder}
        docker.env |= {"https_proxy": "http://127.0.0.1:1", "no_proxy": "127.0.0.1"}
        assert docker.shell("cat; echo b", mode, stdin="a").stdout == "ab\n"
        assert "E5001" in docker.shell("true", env={"no_proxy": "other.test"}, status=125).stderr
        (folder / "other-ca.pem").rename(folder / "ca.pem")
        assert "E5002" in docker.shell("true", status=125).stderr


def test_a_unix_socket_is_never_proxied(docker):
    dead = "http://127.0.0.1:1"
    env = {"http_proxy": dead, "https_proxy": dead, "no_proxy": None, "NO_PROXY": None}
    assert docker.shell("echo ok", env=env).stdout == "ok\n"


def test_bench_shows_providers_side_by_side(docker):
    flags = ["--provider=local,docker", "--image", docker.engine.busybox(), "--count=2", "--json"]
    report = docker("bench", *flags, "--mode=burst").stdout
    assert ['"local"' in report, '"docker"' in report] == [True, True]


def test_a_template_builds_an_image(docker, builder):
    name = f"{docker.engine.tag}-template"
    template = {
        "base": docker.engine.busybox(),
        "workdir": "/app",
        "copy": {"a": "a"},
        "run": "cp a b",
    }
    docker.sandloop.write("t/a", "copied ")
    docker.sandloop.write("t/t.yaml", json.dumps(template))
    docker.engine.images.append(name)
    docker("template", "build", "t/t.yaml", "--provider=docker", "--name", name)
    assert docker.shell("cat /app/b; id -un", image=name).stdout == "copied user\n"
