"""A Compose file of one service, as sandloop's keys. What has no equal is refused, not ignored."""

import os
import re
import shlex
from pathlib import PurePath
from typing import Any

from inspect_ai.util import ComposeConfig, ComposeService

_RENAMED = {
    "image": "image",
    "working_dir": "workdir",
    "user": "user",
    "mem_limit": "memory",
    "cpus": "cpus",
    "pids_limit": "processes",
    "runtime": "runtime",
}
_TRANSLATED = {"build", "environment", "network_mode", "command", "entrypoint"}
_NEEDLESS = {"init", "stop_grace_period", "tty", "stdin_open", "x_default"}  # the guest is init
_IDLE_COMMAND = re.compile(r"(/usr)?(/bin/)?(tail -f /dev/null|sleep (infinity|inf|\d+d?))|")


def container_keys() -> dict[str, Any]:
    """What makes a sandbox like a container of Inspect's own."""
    provider = os.environ.get("SANDLOOP_PROVIDER") or "docker"
    is_engine = provider in ("docker", "podman")
    return {"provider": provider, "options": {"image_defaults": True} if is_engine else {}}


def _words(command: list[str] | str | None) -> list[str]:
    return shlex.split(command) if isinstance(command, str) else command or []


def _dockerfile(service: ComposeService) -> str:
    build = service.build
    keys = {"context": build} if isinstance(build, str) else dict(build or {})
    name = keys.pop("dockerfile", None) or "Dockerfile"
    context = keys.pop("context", None) or "."
    if os.path.dirname(os.path.normpath(name)) or any(keys.values()):
        raise ValueError("build takes only a context, and a dockerfile that is directly in it")
    return str(PurePath(context, name))


def _environment(given: list[str] | dict[str, str | None]) -> dict[str, str]:
    if isinstance(given, list):
        split = (entry.partition("=") for entry in given)
        given = {name: value if has_value else None for name, has_value, value in split}
    found = {name: os.environ.get(name) if v is None else v for name, v in given.items()}
    return {name: value for name, value in found.items() if value is not None}


def _as_text(node: object) -> object:
    """Compose takes `user: 1000` and `DEBUG: true`, and Inspect's model of it only text."""
    if isinstance(node, dict):
        return {key: _as_text(value) for key, value in node.items()}
    return str(node).lower() if isinstance(node, int | float) else node


def service_keys(tree: object) -> dict[str, Any]:
    config = ComposeConfig.model_validate(_as_text(tree))
    if len(config.services) != 1 or config.networks or config.volumes:
        raise ValueError("sandloop runs one service, with no networks or volumes of Compose's")
    [service] = config.services.values()
    given = {name for name, value in service if value is not None and not name.startswith("x-")}

    if unknown := given - _RENAMED.keys() - _TRANSLATED - _NEEDLESS:
        raise ValueError(f"sandloop has no equal of {', '.join(sorted(unknown))}")
    if not _IDLE_COMMAND.fullmatch(" ".join(_words(service.entrypoint) + _words(service.command))):
        raise ValueError("sandloop runs no command or entrypoint: start it in the sample's setup")
    if service.network_mode not in (None, "none", "bridge"):
        raise ValueError("network_mode must be none or bridge")

    keys = {ours: getattr(service, theirs) for theirs, ours in _RENAMED.items()}
    if service.build is not None:
        keys |= {"image": None, "dockerfile": _dockerfile(service)}
    keys["network"] = "none" if service.network_mode == "none" else "all"
    return {**container_keys(), **keys, "env": _environment(service.environment or {})}
