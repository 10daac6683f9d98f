"""Real runs of `inspect eval`, and what the provider makes of configurations and faults."""

import os
import re
import subprocess
import sys

import pytest
import sandloop as package
from conftest import HANG_SECONDS, REPO
from inspect_ai.log import read_eval_log
from inspect_ai.model._call_tools import tool_call_error
from inspect_ai.util import ComposeConfig, ComposeService, SandboxTimeoutError
from inspect_ai.util._sandbox.limits import override_max_exec_output_size
from py_support import on_asyncio, tools_image, use_engine
from sandloop.inspect_ai import SandloopConfig, SandloopEnvironment
from sandloop.inspect_ai._config import resolve

pytestmark = on_asyncio

TASK = REPO / "examples/inspect/task.py"


def inspect(folder, *words):
    done = subprocess.run(
        [sys.executable, "-m", "inspect_ai._cli.main", *map(str, words)],
        cwd=folder,
        env={**os.environ, "HOME": str(folder), "INSPECT_DISPLAY": "plain"},
        capture_output=True,
        text=True,
        timeout=HANG_SECONDS * 3,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def evaluate(folder, *words):
    (folder / "task.py").write_text(TASK.read_text())
    output = inspect(folder, "eval", "task.py", "-T", "samples=3", *words)
    [log] = map(read_eval_log, map(str, folder.glob("logs/*.eval")))
    assert log.status == "success", output
    assert [sample.scores["file_has_target"].answer for sample in log.samples] == [
        "100",
        "101",
        "102",
    ]
    return output


async def test_an_eval_on_local_can_keep_its_sandboxes(tmp_path, binary):
    (tmp_path / "sandloop.yaml").write_text("keepable: true")
    output = evaluate(tmp_path, "--sandbox", "sandloop", "--no-sandbox-cleanup")
    kept = re.findall(r"sandloop kept enter (\w+)", output)
    answers = [
        subprocess.check_output([binary, "kept", "enter", k, "cat", "largest"]) for k in kept
    ]
    assert sorted(answers) == [b"100\n", b"101\n", b"102\n"]

    await SandloopEnvironment.cli_cleanup(kept[0])
    listed = subprocess.check_output([binary, "kept", "list"], text=True)
    assert [each in listed for each in kept] == [False, True, True]


async def test_an_eval_on_docker_takes_a_compose_file(docker, tmp_path, monkeypatch):
    use_engine(docker, monkeypatch)
    service = f"image: {tools_image(docker)}, command: tail -f /dev/null, x-local: true, init: true"
    (tmp_path / "compose.yaml").write_text(f"services: {{default: {{{service}}}}}")
    evaluate(tmp_path, "--sandbox", "sandloop")


async def opened(config, metadata=None):
    environments = await SandloopEnvironment.sample_init("task", config, metadata or {})
    return environments["default"]


@pytest.fixture
async def open_sample():
    configs = []

    async def open_one(config=None, metadata=None):
        configs.append(config)
        return await opened(config, metadata)

    yield open_one
    for config in configs:
        await SandloopEnvironment.task_cleanup("task", config, cleanup=True)


async def test_a_service_has_its_images_user_and_folder(docker, open_sample, tmp_path, monkeypatch):
    use_engine(docker, monkeypatch)
    image = tools_image(docker, name="with-folder", changes=("WORKDIR /home",))
    config = ComposeConfig(services={"default": ComposeService(image=image, environment=["A=b"])})
    environment = await open_sample(config)
    result = await environment.exec(["sh", "-c", "echo $(id -u) $PWD $A"])
    assert result.stdout == "0 /home b\n"
    connection = await environment.connection()
    assert connection.container == docker.engine.containers()[0]["Id"]
    await SandloopEnvironment.task_cleanup("task", config, cleanup=True)


async def test_output_keeps_its_tail_and_failures_say_why(open_sample):
    environment = await open_sample()
    with override_max_exec_output_size(4):
        assert (await environment.exec(["seq", "100"])).stdout == "100\n"
    missing = await environment.exec(["no-such-program"])
    assert (missing.returncode, "no-such-program" in missing.stderr) == (127, True)
    with pytest.raises(SandboxTimeoutError) as raised:
        await environment.exec(["sleep", "600"], timeout=1)
    assert raised.value.reason == "command"


async def test_what_the_model_brings_on_itself_goes_to_the_model(open_sample):
    environment = await open_sample(SandloopConfig(memory="64MB", disk="1MB"))
    result = await environment.exec(["tail", "/dev/zero"])
    assert (result.returncode, "memory" in result.stderr) == (137, True)
    with pytest.raises(PermissionError, match="No space"):
        await environment.write_file("big", bytes(2 << 20))
    with pytest.raises(FileNotFoundError):
        await environment.read_file("/etc/passwd/below")


async def test_no_path_or_text_of_the_models_ends_the_sample(open_sample):
    async def shown(call):
        with pytest.raises((OSError, ValueError)) as raised:
            await call
        return tool_call_error(raised.value, "tool").error.message

    environment = await open_sample()
    await environment.exec(["sh", "-c", "mkfifo fifo; ln -s loop loop"])
    causes = {
        "fifo": "fifo",
        "loop": "symbolic links",
        "x" * 300: "too long",
        "x/" * 3000: "4095 bytes",
        "": "4095 bytes",
        "a\0": "null byte",
        "\ud800": "surrogates",
    }
    for path, words in causes.items():
        assert words in await shown(environment.read_file(path))
        assert words in await shown(environment.write_file(path, "text"))
    assert "not a regular file" in await shown(environment.read_file("/dev/zero"))
    assert "surrogates" in await shown(environment.write_file("a", "\udc80"))
    assert "surrogates" in await shown(environment.exec(["echo", "\ud800"]))
    assert "surrogates" in await shown(environment.exec(["cat"], input="\ud800"))


async def test_a_configuration_does_not_show_its_variables():
    assert "s3cret" not in repr(SandloopConfig(env={"KEY": "s3cret"}))
    with pytest.raises(ValueError, match=r"env\.KEY") as raised:
        SandloopConfig(env={"KEY": ["s3cret"]})
    assert "s3cret" not in str(raised.value)


async def test_a_lost_sandbox_is_no_error_of_the_tools(open_sample, standin, monkeypatch):
    monkeypatch.setenv("SANDLOOP_RETRY_DELAY", "10ms")
    environment = await open_sample(SandloopConfig(provider="e2b"))
    standin.perform(standin.fleet.kill(standin.sandboxes[0]))
    with pytest.raises(package.SandboxLostError):
        await environment.exec(["true"])


async def test_a_file_is_read_as_people_save_it(tmp_path, monkeypatch):
    monkeypatch.setenv("EMPTY", "")
    text = """\ufeffimage: repo:${SAMPLE_METADATA_BASE_TAG}
memory: 1073741824

network: {allow: [example.org]}
mounts: [data:/data]
env: {A: "${EMPTY:-a}${EMPTY-b}${UNSET-c}$$", N: 1, B: true}
"""
    (tmp_path / "sandloop.yaml").write_bytes(text.replace("\n", "\r\n").encode())
    config = resolve(str(tmp_path / "sandloop.yaml"), {"base tag": "1\nuser: root"})
    assert (config.image, config.user) == ("repo:1\nuser: root", None)
    assert config.env == {"A": "ac$", "N": "1", "B": True}
    assert config.mounts == [f"{tmp_path}/data:/data"]
    assert config._sandbox_arguments()["network"] == ["example.org"]
    assert SandloopEnvironment.config_deserialize(config.model_dump()) in {config}


async def test_compose_and_dockerfiles_keep_inspects_network_rules(tmp_path):
    def network(name, text):
        (tmp_path / name).write_text(text)
        config = resolve(str(tmp_path / name), {})
        assert (config.provider, config.dockerfile) == ("docker", str(tmp_path / "Dockerfile"))
        return config.network

    assert network("Dockerfile", "FROM scratch") is None
    assert network("compose.yaml", "services: {a: {build: .}}") == "all"
    assert network("compose.yaml", "services: {a: {build: {}, network_mode: none}}") == "none"


async def test_a_service_may_have_numbers_and_booleans_for_text(tmp_path):
    keys = "user: 1000, mem_limit: 1073741824, cpus: 0.5, init: true, environment: {N: 1, B: true}"
    (tmp_path / "compose.yaml").write_text(f"services: {{a: {{image: a, x-local: true, {keys}}}}}")
    config = resolve(str(tmp_path / "compose.yaml"), {})
    assert (config.user, config.memory, config.cpus) == ("1000", "1073741824", 0.5)
    assert config.env == {"N": "1", "B": "true"}


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("sandloop.yaml", "imag: a", "imag: Extra inputs"),
        ("sandloop.yaml", "image: ${NOT_SET_ANYWHERE}", "NOT_SET_ANYWHERE is not set"),
        ("sandloop.yaml", "image: [", "line 1"),
        ("sandloop.yaml", "env: {KEY: [s3cret]}", "env.KEY"),
        ("sandloop.yaml", "- a", "dictionary"),
        ("compose.yaml", "services: {a: {image: a}, b: {image: b}}", "one service"),
        ("compose.yaml", "services: {a: {image: a, cap_add: [ALL]}}", "no equal of cap_add"),
        ("compose.yaml", "services: {a: {image: a, command: ./server}}", "runs no command"),
        ("compose.yaml", "services: {a: {image: a, network_mode: host}}", "network_mode"),
        ("compose.yaml", "services: {a: {build: {dockerfile: x/Dockerfile}}}", "build takes"),
    ],
)
async def test_what_cannot_be_honoured_is_refused(tmp_path, name, text, words):
    (tmp_path / name).write_text(text)
    with pytest.raises(package.JobError, match=f"(?s){name}: .*{words}") as raised:
        await opened(str(tmp_path / name))
    assert "s3cret" not in str(raised.value)
    assert raised.value.__context__ is None
