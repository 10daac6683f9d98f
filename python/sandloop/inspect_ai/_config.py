"""From a task's sandbox configuration, in any of its forms, to one model."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import yaml
from inspect_ai.util import ComposeConfig, is_compose_yaml, is_dockerfile
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ..errors import SandloopError
from ._compose import container_keys, service_keys
from ._variables import expanded


class SandloopConfig(BaseModel):
    """The keys under a job's `sandbox`, and two more."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, hide_input_in_errors=True
    )

    provider: str | None = None
    image: str | None = None
    dockerfile: str | None = None
    rootfs: str | None = None
    workdir: str | None = None
    user: str | None = None
    memory: str | None = None
    disk: str | None = None
    cpus: float | None = None
    processes: str | None = None
    ttl: str | None = None
    network: str | dict[Literal["allow"], list[str]] | None = None
    mounts: list[str] = []
    metadata: dict[str, str | bool] = {}
    exec: Literal["guest", "engine"] | None = None
    runtime: str | None = None
    options: dict[str, str | bool] = {}
    env: dict[str, str | bool] = Field(default={}, repr=False)
    """Variables for every command."""
    keepable: bool = False
    """Let --no-sandbox-cleanup keep the sandboxes."""

    def __hash__(self) -> int:
        return hash((self.provider, self.image, self.dockerfile, self.rootfs))

    def _sandbox_arguments(self) -> dict[str, Any]:
        network = self.network["allow"] if isinstance(self.network, dict) else self.network
        return {**self.model_dump(exclude={"env"}), "network": network}


def _from_folder(config: SandloopConfig, folder: Path) -> SandloopConfig:
    paths = config.model_dump(include={"dockerfile", "rootfs"}, exclude_none=True)
    update = {key: os.path.join(folder, path) for key, path in paths.items()}
    mounts = [os.path.join(folder, mount) for mount in config.mounts]
    return config.model_copy(update={**update, "mounts": mounts})


def _read(path: Path, metadata: Mapping[str, object]) -> SandloopConfig:
    if is_dockerfile(str(path)):
        return SandloopConfig(**container_keys(), dockerfile=str(path))
    with path.open("rb") as file:
        tree = expanded(yaml.safe_load(file) or {}, metadata)
    keys = service_keys(tree) if is_compose_yaml(str(path)) else tree
    return _from_folder(SandloopConfig.model_validate(keys), path.parent)


def resolve(config: BaseModel | str | None, metadata: Mapping[str, object]) -> SandloopConfig:
    """`metadata` is the sample's, for the variables in a file."""
    try:
        if isinstance(config, str):
            return _read(Path(config).absolute(), metadata)
        if isinstance(config, ComposeConfig):
            tree = config.model_dump(by_alias=True, exclude_none=True)
            return SandloopConfig.model_validate(service_keys(tree))
        return SandloopConfig.model_validate(config or {})
    except ValidationError as error:  # its own text quotes the values, which may be secrets
        causes = [f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()]
        cause = "; ".join(causes)
    except (OSError, ValueError, yaml.YAMLError) as error:
        cause = str(error)
    source = config if isinstance(config, str) else "the sandbox's configuration"
    advice = "docs/inspect.md lists what sandloop takes."
    raise SandloopError.from_code("E0005", f"{source}: {cause}", advice)
