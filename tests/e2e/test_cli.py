"""The command line as a whole: help, errors, `explain`, and the docs that are made from them."""

import json
import os
import re
from pathlib import Path

import pytest
from command_help import commands, flags, help_of

DOCS = Path(__file__).resolve().parents[2] / "docs"
CODES_HEADING = "## Codes\n"


def test_version(sandloop):
    assert re.fullmatch(r"sandloop \d+\.\d+\.\d+\n", sandloop("--version").stdout)


def test_no_command_shows_the_help_as_a_mistake(sandloop):
    done = sandloop(status=2)
    assert (done.stdout, done.stderr) == ("", sandloop("--help").stdout)


def test_every_command_and_flag_has_help_and_docs(sandloop):
    overview = (DOCS / "cli.md").read_text()
    manual = "".join(page.read_text() for page in DOCS.glob("*.md"))
    assert {"run", "exec", "provider install"} <= set(commands(sandloop.binary))
    for command in commands(sandloop.binary):
        assert max(map(len, help_of(sandloop.binary, command).splitlines())) <= 80
        assert f"\nsandloop {command} " in overview
        for flag in flags(sandloop.binary, command):
            assert f"`{flag.name}" in manual


def test_an_error_has_code_message_suggestion_and_docs(sandloop):
    done = sandloop("run", "job.yaml", "--sample", "x", status=2)
    assert done.stdout == ""
    assert done.stderr == (
        "sandloop: error E0001: `run` has no flag --sample\n"
        "  help: Did you mean --samples?\n"
        "  docs: docs/errors.md#E0001\n"
    )
    done = sandloop("run", "job.yaml", "--sample", "x", "--json", status=2)
    assert json.loads(done.stderr)["error"] == {
        "code": "E0001",
        "message": "`run` has no flag --sample",
        "suggestion": "Did you mean --samples?",
        "docs": "docs/errors.md#E0001",
    }


@pytest.mark.parametrize(
    "words", [("--jobs", "0"), ("--jobs", "-1"), ("--jobs", "many"), ("--profile", "loud")]
)
def test_a_bad_value_is_refused(sandloop, words):
    assert words[0][2:] in sandloop("run", "job.yaml", *words, status=2).stderr


def test_an_error_cannot_act_on_a_terminal_or_a_ci_log(sandloop):
    lines = sandloop("explain", "\x1b[2J\n::error::x\r##[error]", status=2).stderr.splitlines()
    assert len(lines) == 3
    assert r"\x1b[2J\n::error::x\r\x23#[error]" in lines[0]


@pytest.mark.parametrize("code", ["E0005", "e0005", "0005", "5", "E5", "sl_ejob"])
def test_explain_takes_any_spelling(sandloop, code):
    assert sandloop("explain", code).stdout.startswith("E0005: bad job file\n")


@pytest.mark.parametrize("code", ["E7777", "E", "", "14001", "E4001x"])
def test_explain_refuses_what_is_no_code(sandloop, code):
    assert "sandloop explain" in sandloop("explain", code, status=2).stderr


def test_the_page_of_errors_is_current(sandloop):
    """UPDATE_DOCS=1 rewrites the page's table."""
    rows = json.loads(sandloop("explain", "--json").stdout)
    assert len(rows) == len(sandloop("explain").stdout.splitlines())
    table = "\n| code | meaning | what to do | exit status | in C |\n|---|---|---|---|---|\n"
    for row in rows:
        anchor = row["docs"].removeprefix("docs/errors.md#")
        table += (
            f'| <a id="{anchor}"></a>{row["code"]} | {row["meaning"]} | {row["suggestion"]} '
            f"| {row['exit_status']} | `{row['name']}` |\n"
        )
    page = DOCS / "errors.md"
    current = page.read_text().partition(CODES_HEADING)[0] + CODES_HEADING + table
    if os.environ.get("UPDATE_DOCS"):
        page.write_text(current)
    assert page.read_text() == current, "run this test with UPDATE_DOCS=1"


def test_results_that_cannot_be_written_are_an_error(sandloop):
    with open("/dev/full", "w") as full:
        assert "E4005" in sandloop("explain", stdout=full, status=1).stderr


def test_a_reader_that_has_gone_is_no_news(sandloop):
    reader, writer = os.pipe()
    os.close(reader)
    assert sandloop("explain", stdout=writer, status=141).stderr == ""
    os.close(writer)
