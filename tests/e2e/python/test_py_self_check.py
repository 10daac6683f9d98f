"""Inspect's own checks of a sandbox."""

import contextlib

import pytest
from inspect_ai.util import SandboxUserUnsupportedError
from inspect_ai.util._sandbox import self_check
from py_support import on_asyncio, tools_image, use_engine
from sandloop.inspect_ai import SandloopConfig, SandloopEnvironment

pytestmark = on_asyncio

#: Root reads and writes any file. Inspect excuses its own root sandbox from the same checks.
ROOT_IS_NOT_DENIED = {
    "test_read_file_not_allowed",
    "test_write_text_file_without_permissions",
    "test_write_binary_file_without_permissions",
}
#: `local` has one user, and says so.
NEED_A_SECOND_USER = {"test_exec_as_user", "test_read_file_as_user", "test_write_file_as_user"}
EXCUSED = {
    "docker-root": (ROOT_IS_NOT_DENIED, AssertionError),
    "docker": (set(), AssertionError),
    "local": (NEED_A_SECOND_USER, SandboxUserUnsupportedError),
}
CHECKS = [name for name in dir(self_check) if name.startswith("test_")]


@pytest.fixture
def config(kind, request, monkeypatch):
    if kind == "local":
        return None
    docker = request.getfixturevalue("docker")
    use_engine(docker, monkeypatch)
    user = "root" if kind == "docker-root" else None
    return SandloopConfig(provider="docker", image=tools_image(docker), user=user)


@pytest.mark.parametrize("kind", EXCUSED)
async def test_every_check_passes_but_those_excused(kind, config):
    assert len(CHECKS) >= 44
    excused, cause = EXCUSED[kind]
    environments = await SandloopEnvironment.sample_init("checks", config, {})
    try:
        for name in CHECKS:
            print(name)  # shown if it fails
            with pytest.raises(cause) if name in excused else contextlib.nullcontext():
                await getattr(self_check, name)(environments["default"])
    finally:
        await SandloopEnvironment.task_cleanup("checks", config, cleanup=True)
