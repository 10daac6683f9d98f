"""A mapping as the library takes it: KEY=VALUE. A value may be a secret, so no error quotes one."""

import os
from collections.abc import Mapping
from numbers import Real

from .errors import SandloopError


def _pair(key: object, value: object) -> str:
    if not isinstance(key, str):
        raise TypeError(f"a name must be str, not {type(key).__name__}")
    if "=" in key:
        raise SandloopError.from_code("E0001", f"{key.partition('=')[0]!r} has = in its name")
    if isinstance(value, str | bytes | os.PathLike):
        return "=".join([key, os.fsdecode(value)])
    if isinstance(value, Real):
        return f"{key}={str(value).lower()}"
    raise TypeError(f"{key} must be text, a number or a bool, not {type(value).__name__}")


def pairs(mapping: Mapping[str, object] | None) -> list[str] | None:
    if mapping is None:
        return None
    if not isinstance(mapping, Mapping):
        raise TypeError(f"expected a mapping, not {type(mapping).__name__}")
    return [_pair(key, value) for key, value in mapping.items()]
