"""report.html, in headless Chromium."""

import json
import resource

import pytest
from browser import chromium
from jobs import run_job
from stored_runs import line, store, tallied

NAMES = ".attempt summary .mono"


@pytest.fixture(scope="module")
def browser():
    with chromium() as page:
        yield page


@pytest.fixture
def page(browser):
    yield browser
    assert browser.complaints == []
    assert [url.split(":")[0] for url in browser.requests] == ["file"]


def show(sandloop, page, folder, **options):
    summary = json.loads(sandloop("report", folder, "--json", **options).stdout)
    page.open(sandloop.folder / summary["files"]["html"])
    return summary


def test_it_shows_the_score_and_works_by_keyboard(sandloop, page):
    lines = [
        *tallied({"a": 2}, 2),
        line("b", "failed", stderr="Traceback\nKeyError: 'x'\n"),
        line("b", "failed", 1, stderr="KeyError: 'y'\n", run={"stdout": "a (Needle) here"}),
        line("c", "timeout", starved=True, finished=1.7e9 + 3),
        line("d", "error"),
    ]
    store(sandloop, "run", lines, unrun=[line("e")], k=[1, 2])
    show(sandloop, page, "run")
    assert page.texts(".score b") == ["33.3%", "\N{EN DASH}"]
    assert "95% interval" in page.texts(".score")[0]
    assert page.texts("#counts button") == [
        *("2passed", "2failed", "1timed out", "1of those starved"),
        *("1errors, not scored", "1not run", "2missing tasks"),
    ]
    assert page.texts(".cause .mono") == ["KeyError", "timed out", "the sandbox was lost"]
    assert {"create", "2.5 ms", "run", "40 ms"} <= set(page.texts("#phases text"))
    assert len(page.texts("#throughput .column")) == 4

    page.focus("#grid")
    page.press("ArrowRight", "ArrowRight")
    page.expect("#grid-caption", "c: 1 timed out")
    page.press("Enter")
    page.expect(NAMES, "c#0")

    page.focus("#grid")
    page.press("Tab", "Enter")
    page.expect(NAMES, "b#0", "b#1")
    page.press("/")
    page.type("(needle")
    page.expect(NAMES, "b#1")
    page.press("Tab", "Tab", "Tab", "Tab", "Enter")
    page.expect(".attempt pre", "a (Needle) here", "KeyError: 'y'\n")


def test_variants_are_apart(sandloop, page):
    store(sandloop, "run", [*tallied({"a": 1, "b": 0}, 1, variant="old"), line("z", variant="new")])
    show(sandloop, page, "run")
    assert page.texts("#variants td:nth-child(2)") == ["50.0%", "100.0%"]
    assert page.texts(NAMES) == ["a#0", "b#0"]
    page.focus("#variants tr:last-child button")
    page.press("Enter")
    page.expect(NAMES, "z#0")
    assert page.texts(".score b") == ["100.0%"]


def test_an_agents_work_and_a_kept_sandbox_are_shown(sandloop, page):
    tokens = {"input": 1200, "cached": 30, "output": 4}
    agent = {"iterations": 2, "completed": True, "tokens": tokens, "diff": "files/a/agent.diff"}
    store(sandloop, "run", [line("a", agent=agent, kept="k1")])
    show(sandloop, page, "run")
    page.focus(".attempt summary")
    page.press("Enter")
    page.expect(
        ".attempt p.quiet:first-child",
        "the agent had 2 iterations · tokens: 1,200 input, 30 cached, 4 output"
        " · diff in files/a/agent.diff · kept: sandloop kept enter k1",
    )


def test_a_run_with_no_results_in_light_and_dark(sandloop, page):
    store(sandloop, "run", [], unrun=[line("a")])
    show(sandloop, page, "run")
    assert "0 of 1 attempts" in page.texts(".note")[0]
    colours = set()
    for scheme in ("dark", "light"):
        page.prefer(scheme)
        colours.add(page.run("getComputedStyle(document.body).backgroundColor"))
    assert len(colours) == 2


def test_output_stays_text(sandloop, page):
    text = "<!--<script></script><img src=x onerror='hit=1'><script>hit=1</script>\u202e"
    job = {
        "tasks": [{"id": text}],
        "files": {"text": "{{id}}"},
        "env": {"SHOWN_WITH_THE_JOB": text},
        "run": r"cat text >&2; printf '\033[31m\0\377'; exit 1",
    }
    run_job(sandloop, job)
    show(sandloop, page, "out")
    page.run("document.querySelectorAll('details').forEach((node) => node.open = true)")
    shown = text.replace("\u202e", "\\u202e")
    page.expect(".attempt pre", "\\x1b[31m\\x00\ufffd", shown)
    assert page.texts(NAMES) == [f"{shown}#0"]
    assert page.run("[typeof hit, document.images.length]") == ["undefined", 0]


def test_the_policy_stops_any_other_script(sandloop, browser):
    path = store(sandloop, "run", [line("a")]) / "report.html"
    sandloop("report", "run")
    path.write_text(path.read_text() + "<script>hit = 1</script>")
    browser.open(path)
    assert browser.run("typeof hit") == "undefined"
    assert browser.texts(NAMES) == ["a#0"]


@pytest.mark.release
def test_a_hundred_thousand_attempts_in_bounded_memory(sandloop, page):
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (100 << 20, 100 << 20))

    noise = "output " * 150
    lines = [
        line(n // 10, "failed", n % 10, stdout=noise, stderr=f"kind_{n}", finished=1.7e9 + n)
        for n in range(100_000)
    ]
    folder = store(sandloop, "run", lines)
    show(sandloop, page, "run", preexec_fn=limit_memory)
    assert (folder / "report.html").stat().st_size < 60 << 20
    assert page.run("document.querySelectorAll('*').length") < 2000
    assert page.texts(".cause .mono")[0] == "(others)"
    page.press("/")
    page.type("kind_99999")
    page.expect(NAMES, "9999#9")
