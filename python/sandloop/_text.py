"""Text on its way to and from the library."""

import re
from collections.abc import Mapping

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def decoded(data: bytes) -> str:
    return data.decode(errors="replace")


def encoded(contents: str | bytes | bytearray | memoryview) -> bytes:
    if isinstance(contents, str):
        return contents.encode()
    return contents if isinstance(contents, bytes) else memoryview(contents).tobytes()


def printable(text: str) -> str:
    """For a message that may quote a sandbox, and may end up in a terminal."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def pairs(mapping: Mapping[str, object] | None) -> list[str] | None:
    """As KEY=VALUE."""
    if mapping is None:
        return None
    for key, value in mapping.items():
        if "=" in key or value is None:
            raise ValueError(f"{key.partition('=')[0]!r} must have a value, and no = in its name")
    return [f"{key}={str(v).lower() if isinstance(v, bool) else v}" for key, v in mapping.items()]
