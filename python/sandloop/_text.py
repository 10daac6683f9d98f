"""Text on its way to and from the library."""

import re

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
