"""${NAME} and ${NAME:-DEFAULT} in a configuration, as Compose and Inspect have them."""

import os
from collections.abc import Mapping
from string import Template
from typing import Any


class _Text(Template):
    braceidpattern = r"\w+(?::?-[^{}]*)?"


class _Variables(dict[str, str]):
    def __missing__(self, reference: str) -> str:
        name, has_default, default = reference.partition("-")
        value = self.get(name.rstrip(":"))
        if value is None and not has_default:
            raise ValueError(f"the variable {name} is not set")
        return default if value is None or (name.endswith(":") and not value) else value


def expanded(tree: object, metadata: Mapping[str, object]) -> Any:  # noqa: ANN401
    """Only values are expanded, so a sample's metadata cannot add a key."""
    variables = _Variables(os.environ)
    for key, value in metadata.items():
        variables[f"SAMPLE_METADATA_{key.replace(' ', '_').upper()}"] = str(value)

    def expand(node: object) -> object:
        if isinstance(node, dict):
            return {key: expand(value) for key, value in node.items()}
        if isinstance(node, list):
            return [expand(item) for item in node]
        return _Text(node).substitute(variables) if isinstance(node, str) else node

    return expand(tree)
