"""`sandloop config`."""

import json
import os

import pytest

NO_PROXIES = {name: None for name in os.environ if name.lower().endswith("_proxy")}


def config(sandloop, *flags, **env):
    return json.loads(sandloop("config", "--json", *flags, env=NO_PROXIES | env).stdout)


def test_each_value_has_its_source(sandloop):
    shown = config(sandloop, SANDLOOP_RETRY_DELAY="5s", SANDLOOP_CREATE_TIMEOUT="")["providers"]
    built_in = json.loads(sandloop("provider", "list", "--json").stdout)
    assert list(shown) == [provider["name"] for provider in built_in]
    assert shown["local"]["retry_delay"] == {
        "value": "5s",
        "variable": "SANDLOOP_RETRY_DELAY",
        "source": "SANDLOOP_RETRY_DELAY",
    }
    assert shown["host"]["create_timeout"]["source"] == "default"


def test_providers_can_be_picked(sandloop):
    assert list(config(sandloop, "--provider", "Host")["providers"]) == ["host"]
    assert "E8001" in sandloop("config", "--provider", "host,nope", status=4).stderr


def test_the_proxy_variable_in_force_is_named(sandloop):
    env = {"https_proxy": "a:1", "HTTPS_PROXY": "b:1", "no_proxy": "", "NO_PROXY": "c"}
    assert config(sandloop, **env)["proxy"] == {
        "http": {"value": None, "variable": "HTTP_PROXY", "source": "default"},
        "https": {"value": "a:1", "variable": "https_proxy", "source": "https_proxy"},
        "bypass": {"value": "c", "variable": "NO_PROXY", "source": "NO_PROXY"},
    }


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("http://me:hunter2@proxy:3128", "http://***@proxy:3128"),
        ("me:hunter2@proxy", "***@proxy"),
        ("HTTP://me:a/b@c#hunter2@proxy/", "HTTP://***@proxy/"),
        ("https://hunter2@proxy", "https://***@proxy"),
        (" http://me:hunter2@proxy", "***@proxy"),
        ("unix:///run/user@1000/a:b@c", "unix:///run/user@1000/a:b@c"),
    ],
)
def test_credentials_in_addresses_are_masked(sandloop, address, shown):
    env = {"HTTPS_PROXY": address, "CONTAINER_HOST": address, "E2B_API_KEY": "hunter2"}
    assert config(sandloop, **env)["proxy"]["https"]["value"] == shown
    done = sandloop("config", env=NO_PROXIES | env)
    assert shown in done.stdout
    assert "hunter2" not in done.stdout + done.stderr


def test_values_stay_text(sandloop):
    done = sandloop("config", "--provider", "local", env={"SANDLOOP_CGROUP": "\x1b[2J\nx"})
    rows = [line.split() for line in done.stdout.splitlines()]
    assert ["cgroup", "SANDLOOP_CGROUP", "variable", r"\x1b[2J\nx"] in rows


def test_it_works_with_the_engine_down(sandloop):
    host = config(sandloop, "--provider", "docker")["providers"]["docker"]["host"]
    assert (host["value"], host["source"]) == (os.environ["DOCKER_HOST"], "DOCKER_HOST")


def test_a_setting_that_is_wrong_is_shown_beside_the_error(sandloop):
    env = {"DOCKER_HOST": "tcp://127.0.0.1:1", "DOCKER_TLS": "1", "DOCKER_TLS_VERIFY": None}
    done = sandloop("config", env=env, status=2)
    assert "tcp://127.0.0.1:1" in done.stdout
    assert "HTTPS_PROXY" in done.stdout.upper()
    assert "provider docker: DOCKER_TLS without" in done.stderr
