"""The conformance check of ports, where one is published."""

import shutil
import subprocess

import mock_server
import pytest

CHECK = ["provider", "check", "--only=library.ports"]


def test_a_page_comes_from_a_containers_port(docker):
    keys = ["--set=sandbox.network=all", "--set=sandbox.options.ports=8080"]
    assert "1 passed" in docker(*CHECK, "docker", "--image", docker.engine.busybox(), *keys).stdout


@pytest.fixture
def standin_certificates(tmp_path):
    """One that also covers the names of ports."""
    certify = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=ports"
        " -addext subjectAltName=DNS:*.e2b.test,IP:127.0.0.1 -keyout server.key -out server.pem"
    )
    subprocess.run(certify.split(), cwd=tmp_path, check=True, capture_output=True)
    shutil.copy(tmp_path / "server.pem", tmp_path / "ca.pem")
    return tmp_path


def test_a_page_comes_from_a_public_port_of_e2b(sandloop, standin, monkeypatch):
    """A proxy leads the sandbox's public name to the stand-in, so no name is looked up."""
    connect = mock_server.Handler.do_CONNECT

    def connect_to_standin(handler):
        handler.path = standin.url
        connect(handler)

    monkeypatch.setattr(mock_server.Handler, "do_CONNECT", connect_to_standin)
    with mock_server.MockServer("127.0.0.1") as proxy:
        env = {
            "E2B_DOMAIN": "e2b.test",
            "HTTPS_PROXY": f"127.0.0.1:{proxy.server_address[1]}",
            "NO_PROXY": "127.0.0.1",
        }
        done = sandloop(*CHECK, "e2b", "--set=sandbox.options.public_ports=true", env=env)
    assert "1 passed" in done.stdout
    assert standin.calls("GET", "/page")
