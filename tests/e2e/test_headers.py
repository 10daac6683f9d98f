"""What the public headers promise: each function's contract, and structs that can grow."""

import os
import re
import subprocess

import pytest
from conftest import REPO

HEADERS = sorted((REPO / "include/sandloop").glob("*.h"))
DECLARATION = re.compile(r"^SL_API ([^;(]*?)(\w+)\(([^;]*);", re.MULTILINE)
OWNERSHIP = ("The caller owns", "Lends", "is static", "Borrows", "Copies", "Frees", "Keeps nothing")


def comment_before(text):
    """The words of the doc comment that ends `text`, if one does."""
    if not text.endswith("*/\n"):
        return ""
    comment = text[text.rindex("/*") :]
    return " ".join(re.sub(r"\n \*|/\*\*|\*/", " ", comment).split()) if comment[2] == "*" else ""


def breaches(text):
    """Yield what each declaration's comment fails to say, in the words of base.h."""
    for found in DECLARATION.finditer(text):
        result, name, parameters = found.groups()
        comment = comment_before(text[: found.start()])

        def says(*phrases, comment=comment):
            return any(phrase in comment for phrase in phrases)

        if says("Waits") == says("Does not wait"):
            yield f"{name}: whether it waits"
        gives_memory = "*" in result or re.search(r"\*\*|sl_bytes \*", parameters)
        if not says(*OWNERSHIP):
            yield f"{name}: who owns what"
        elif gives_memory and not says("The caller owns", "Lends", "is static"):
            yield f"{name}: who owns its output"
        if name.endswith(("_close", "_free")) and not says("Frees"):
            yield f"{name}: what it frees"


@pytest.mark.parametrize("header", HEADERS, ids=lambda header: header.name)
def test_every_function_says_whether_it_waits_and_who_owns_what(header):
    text = header.read_text()
    assert list(breaches(text)) == []
    assert len(DECLARATION.findall(text)) == len(re.findall(r"(?<!#define )\bSL_API\b", text))


@pytest.mark.parametrize(
    ("text", "missing"),
    [
        ("/** Waits. Keeps nothing. */\nSL_API void sl_a(void);\nSL_API void sl_b(void);", 2),
        ("/** Waits. Does not wait. Keeps nothing. */\nSL_API void sl_a(void);", 1),
        ("/** Waits. Keeps nothing. */\nSL_API sl_status sl_a(sl_b **out);", 1),
        ("/** Waits. Keeps nothing. */\nSL_API const char *sl_a(void);", 1),
        ("/** Waits. Keeps nothing. */\nSL_API void sl_a_close(sl_a *a);", 1),
        ("/**\n * Does not\n * wait. Frees `a`.\n */\nSL_API void sl_a_close(sl_a *a);", 0),
    ],
)
def test_the_check_sees_what_a_comment_lacks(text, missing):
    assert len(list(breaches(text))) == missing


def test_every_function_is_tried_with_wrong_arguments():
    tested_elsewhere = {"runtime.h", "sync.h", "job.h"}
    text = "".join(h.read_text() for h in HEADERS if h.name not in tested_elsewhere)
    test = (REPO / "tests/unit/sandbox/arguments_test.c").read_text()
    assert [name for _, name, _ in DECLARATION.findall(text) if f"{name}(" not in test] == []


def test_a_struct_that_carries_its_size_has_no_padding_at_its_end():
    """A field that was added there would not change `size`, and would be read from old callers."""
    text = re.sub(r"/\*.*?\*/", "", "".join(h.read_text() for h in HEADERS), flags=re.DOTALL)
    source = "#include <sandloop/sandloop.h>\n"
    structs = re.findall(r"typedef struct (\w+) \{\s*size_t size;(.*?);\s*\}", text, re.DOTALL)
    for name, fields in structs:
        field = fields.rsplit(";")[-1]
        last = (re.search(r"\(\*(\w+)\)", field) or re.search(r"(\w+)$", field)).group(1)
        end = f"offsetof({name}, {last}) + sizeof((({name} *)0)->{last})"
        source += f'_Static_assert({end} == sizeof({name}), "{name} ends in padding");\n'
    assert {"sl_exec_opts", "sl_driver", "sl_event"} <= {name for name, _ in structs}
    compiler = [os.environ.get("CC", "cc"), "-fsyntax-only", f"-I{REPO}/include", "-xc", "-"]
    subprocess.run(compiler, input=source, text=True, check=True)
