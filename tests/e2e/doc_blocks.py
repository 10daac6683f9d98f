"""The pages of the manual, and the fenced blocks in them."""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

REPO = Path(__file__).resolve().parents[2]
FENCED = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
EXCUSE = re.compile(r"<!-- not run: (.+) -->\n+\Z")


@dataclass(frozen=True)
class Block:
    page: str  # as in docs/jobs.md
    line: int  # of the opening fence
    language: str  # empty if the fence names none
    text: str
    excuse: str | None  # the reason in a comment just above it: <!-- not run: needs sudo -->

    def __str__(self):
        return f"{self.page}:{self.line}"


def pages():
    """Every page, by its path in the repository."""
    found = [*sorted(REPO.glob("*.md")), *sorted(REPO.glob("docs/*.md"))]
    return [str(path.relative_to(REPO)) for path in found]


def blocks(*of_pages, language=None):
    """The blocks of these pages, or of all, in order. For pytest: parametrize with ids=str."""
    found = []
    for page in of_pages or pages():
        text = (REPO / page).read_text()
        for match in FENCED.finditer(text):
            line = text.count("\n", 0, match.start()) + 1
            excuse = EXCUSE.search(text, 0, match.start())
            contents = textwrap.dedent(match[3])
            found.append(Block(page, line, match[2], contents, excuse and excuse[1]))
    return [block for block in found if language in (None, block.language)]


def prose(page):
    """A page without its blocks."""
    return FENCED.sub("", (REPO / page).read_text())
