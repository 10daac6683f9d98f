"""The conformance check of ports, where one is published."""

import subprocess

import mock_server
from e2b_standin import StandIn
from standin.fixture import put_in_force

CHECK = ["provider", "check", "--only=library.ports"]


def test_a_page_comes_from_a_containers_port(docker):
    keys = ["--set=sandbox.network=all", "--set=sandbox.options.ports=8080"]
    assert "1 passed" in docker(*CHECK, "docker", "--image", docker.engine.busybox(), *keys).stdout


def test_a_page_comes_from_a_public_port_of_e2b(sandloop, tmp_path, monkeypatch):
    """A proxy leads the sandbox's public name to the stand-in, so no name is looked up."""
    certify = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=ports"
        " -addext subjectAltName=DNS:*.e2b.test,IP:127.0.0.1 -keyout ca.key -out ca.pem"
    )
    subprocess.run(certify.split(), cwd=tmp_path, check=True, capture_output=True)
    connect = mock_server.Handler.do_CONNECT

    def connect_to_standin(handler):
        handler.path = standin.url
        connect(handler)

    monkeypatch.setattr(mock_server.Handler, "do_CONNECT", connect_to_standin)
    with (
        StandIn(certificate="ca", certificates=tmp_path) as standin,
        mock_server.MockServer("127.0.0.1") as proxy,
    ):
        put_in_force(standin, monkeypatch)
        monkeypatch.setenv("E2B_DOMAIN", "e2b.test")
        route = {"HTTPS_PROXY": f"127.0.0.1:{proxy.server_address[1]}", "NO_PROXY": "127.0.0.1"}
        done = sandloop(*CHECK, "e2b", "--set=sandbox.options.public_ports=true", env=route)
    assert "1 passed" in done.stdout
    assert standin.calls("GET", "/page")
