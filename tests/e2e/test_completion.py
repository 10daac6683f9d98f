"""The installed completions, in real shells."""

import os
import pty
import re
import subprocess
import tty

import pytest
from conftest import HANG_SECONDS
from installs import commands, install, output

pytestmark = pytest.mark.release

# What is typed before Tab, and the line that it becomes.
LINES = {
    "ru": "run",
    "--vers": "--version",
    "kept hi": "kept history",
    "hi": "hi",
    "run --rech": "run --recheck-timeouts",
    "gc --rech": "gc --rech",
    "run jo": "run job.yaml",
    "gc jo": "gc jo",
    "run --json --tasks jo": "run --json --tasks job.yaml",
    "run --jobs jo": "run --jobs jo",
    "run --out fo": "run --out folder",
    "run -o fo": "run -o folder",
    "report fo": "report folder",
    "run --provider kub": "run --provider kubernetes",
    "run --profile hu": "run --profile human",
    "run --profile=ag": "run --profile=agent",
    "run --keep fa": "run --keep failed",
    "exec -- cat jo": "exec -- cat job.yaml",
    "agent --strategy me": "agent --strategy merge-to-head",
    "provider check dayt": "provider check daytona",
}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return install(tmp_path_factory.mktemp("install"), "--component", "command")


def typed_into(shell, setup, lines, folder):
    """Press Tab and Enter after each line. A function stands for sandloop, and notes its words."""
    keys = f'{setup}\nsandloop() {{ echo "$*" >>../lines; }}\n'
    keys += "".join(f"sandloop {line}\t\n" for line in lines) + "exit\n"
    keyboard, terminal = pty.openpty()
    tty.setcbreak(terminal)
    with open(keyboard, "wb", buffering=0) as typing, open(terminal, "rb") as stdin:
        typing.write(keys.encode())
        env = {"PATH": os.environ["PATH"], "HOME": folder.parent, "TERM": "dumb"}
        shown = subprocess.PIPE
        options = {"cwd": folder, "env": env, "timeout": HANG_SECONDS, "start_new_session": True}
        subprocess.run(shell, stdin=stdin, stdout=shown, stderr=shown, check=True, **options)
    return (folder.parent / "lines").read_text().splitlines()


def in_bash(prefix, lines, folder):
    setup = f". {prefix}/share/bash-completion/completions/sandloop"
    return typed_into(["bash", "--norc", "-i"], setup, lines, folder)


def in_zsh(prefix, lines, folder):
    setup = f"fpath+={prefix}/share/zsh/site-functions; autoload compinit; compinit -u -D"
    return typed_into(["zsh", "--no-rcs", "-i"], setup, lines, folder)


def in_fish(prefix, lines, folder):
    """It has a command that does what Tab does. Tab takes those that start with the word first."""
    script = 'for line in $argv; echo (complete -C "sandloop $line" | string split -f1 \\t); end'
    env = {"PATH": f"{prefix}/bin:{os.environ['PATH']}", "XDG_DATA_DIRS": prefix / "share"}
    env |= {"HOME": folder.parent}
    offers = output("fish", "-c", script, "--", *lines, env=env, cwd=folder).splitlines()
    for line, offered in zip(lines, offers, strict=True):
        before, word = re.fullmatch(r"(.*?)(\S*)", line).groups()
        fitting = [offer for offer in offered.split() if offer.startswith(word)]
        yield before + (fitting[0] if len(fitting) == 1 else word)


@pytest.mark.parametrize("complete", [in_bash, in_zsh, in_fish])
def test_tab_completes(prefix, tmp_path, complete):
    folder = tmp_path / "work"
    (folder / "folder").mkdir(parents=True)
    (folder / "fog.txt").touch()
    (folder / "job.yaml").touch()
    lines = LINES | {f"{name} --hel": f"{name} --help" for name in commands()}
    completed = [line.rstrip("/") for line in complete(prefix, list(lines), folder)]
    assert completed == list(lines.values())
