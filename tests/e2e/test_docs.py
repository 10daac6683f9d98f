"""The docs as text: links lead somewhere, and the commands and flags that they name exist."""

import os
import re
import shlex

import pytest
from command_help import commands, flags
from doc_blocks import REPO, blocks, pages, prose

#: From `sandloop` to the end of its command, which may go on after a backslash.
COMMAND = re.compile(r"(?:^|[|;&(] *)(?:\w+=\S+ )*(?:[^\s=]*/)?sandloop ((?:\\\n|[^\n])*)", re.M)
SPAN = re.compile(r"`([^`]+)`")


def anchors(page):
    """Those that GitHub gives to headings, and those that are written out."""
    text = prose(page)
    headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    made = {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
    return made | set(re.findall(r'<a id="([^"]+)"', text))


def links(page):
    """Each as a path in the repository and an anchor, which may be empty."""
    for target in re.findall(r"\]\(([^)\s]+)\)", SPAN.sub("code", prose(page))):
        path, _, anchor = target.partition("#")
        if "://" not in path:
            yield os.path.normpath(os.path.join(page, "..", path)) if path else page, anchor


@pytest.mark.parametrize("page", pages())
def test_links_resolve(page):
    broken = [
        f"{path}#{anchor}"
        for path, anchor in links(page)
        if not (REPO / path).exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert set(pages()) - {path for path, _ in links("README.md")} == {"README.md"}


def mistakes(binary, line):
    """The words of a command line that sandloop does not know."""
    lexer = shlex.shlex(line.replace("\\\n", " "), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    words = list(lexer)
    command = next((c for c in commands(binary) if c.split() == words[: c.count(" ") + 1]), None)
    if not command:
        groups = [[name.split()[0]] for name in commands(binary)]
        return [] if words in (["--help"], ["--version"], *groups) or words[0].isupper() else [line]
    known = {name for flag in flags(binary, command) for name in (flag.name, flag.alias)}
    wrong = []
    for word in words:
        if word in ("--", "|", "&&", "||", ";", ")"):
            break
        name = word.partition("=")[0] if word.startswith("--") else word[:2]
        if re.match(r"--?[a-z]", word) and name not in known:
            wrong.append(f"{name} in: {line}")
    return wrong


@pytest.mark.parametrize("page", pages())
def test_commands_and_flags_exist(binary, page):
    """In the blocks that no test can run as well, and in the text."""
    scripts = [block.text for block in blocks(page, language="sh")]
    spans = [span.replace("\n", " ") for span in SPAN.findall(prose(page))]
    lines = [line for text in scripts + spans for line in COMMAND.findall(text)]
    lines = [line for line in lines if not line.startswith("checkpoint ")]  # a file's text
    assert [wrong for line in lines for wrong in mistakes(binary, line)] == []


@pytest.mark.parametrize("line", ["runn job.yaml", "run j --sample x", "kept lst", "gc \\\n -j4"])
def test_a_wrong_command_would_be_noticed(binary, line):
    assert mistakes(binary, line)
