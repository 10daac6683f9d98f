"""The commands and flags that the binary's help lists."""

import functools
import re
import subprocess
from typing import NamedTuple


class Flag(NamedTuple):
    alias: str  # or empty
    name: str
    value: str  # empty for a switch


@functools.cache
def help_of(binary, command=""):
    return subprocess.check_output([binary, *command.split(), "--help"], text=True)


def commands(binary):
    return re.findall(r"^  ([a-z]+(?: [a-z]+)?) +[A-Z]", help_of(binary), re.MULTILINE)


def flags(binary, command):
    rows = re.findall(r"^  (?:(-\w),|   ) (--[\w-]+) ?(\S*)", help_of(binary, command), re.M)
    return [Flag(*row) for row in rows]
