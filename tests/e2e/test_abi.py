"""What a program that is built today may rely on for good: symbols, layouts and headers."""

import re
import shutil
import subprocess

import abi
import pytest
from conftest import REPO
from installs import BUILD, output

pytestmark = pytest.mark.release

HEADERS = sorted((REPO / "include/sandloop").glob("*.h"))
LISTED = abi.SYMBOLS.read_text().split()
UPDATE = "record what is new with `python3 tests/e2e/abi.py`"
STRICT = ["-pedantic", "-Wall", "-Wextra", "-Werror", f"-I{REPO}/include"]
LANGUAGES = ["gcc -xc -std=c11", "clang -xc -std=c11"]
LANGUAGES += ["g++ -xc++ -std=c++17", "clang++ -xc++ -std=c++17"]


@pytest.fixture(scope="module")
def facts():
    return abi.measure()


def test_the_headers_keep_to_the_record(facts):
    recorded = abi.parse(abi.RECORD.read_text())
    assert list(abi.breaks(recorded, facts)) == []
    assert facts == recorded, UPDATE


def test_the_list_of_symbols_is_what_the_headers_mark_as_public(facts):
    text = "".join(header.read_text() for header in HEADERS)
    assert sorted(re.findall(r"^SL_API [^;(]*?(\w+)\(", text, re.M)) == abi.symbols(facts)
    assert abi.symbols(facts) == LISTED, UPDATE
    assert [name for name in LISTED if not re.match("sl_[a-z]", name)] == []


def global_symbols(*arguments):
    lines = output("nm", "--extern-only", "--defined-only", *arguments).splitlines()
    return sorted(words[2] for words in map(str.split, lines) if words[1:] and words[1] != "A")


def test_the_shared_library_exports_the_list_with_a_version():
    library = BUILD / "libsandloop.so"
    assert global_symbols("--dynamic", library) == sorted(f"{n}@@SANDLOOP_0.1" for n in LISTED)
    assert "Library soname: [libsandloop.so.0]" in output("readelf", "--dynamic", library)


def test_the_static_library_has_no_other_global_symbol():
    assert global_symbols(BUILD / "libsandloop.a") == LISTED


def measure_edited(folder, edits):
    shutil.copytree(REPO / "include/sandloop", folder / "sandloop")
    for header, old, new in edits:
        path = folder / "sandloop" / header
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))
    return abi.measure(folder)


def test_each_kind_of_break_is_seen(facts, tmp_path):
    edits = {
        "symbol sl_version was": ("base.h", "*sl_version(void)", "*sl_version(int)"),
        "symbol sl_status_at is gone": ("error.h", "*sl_status_at(", "*sl_other("),
        "typedef sl_deadline was": ("base.h", "uint64_t sl_deadline", "int64_t sl_deadline"),
        "macro SL_FOREVER was": ("base.h", "SL_FOREVER UINT64_MAX", "SL_FOREVER 0"),
        "SL_FAULT_REJECTED was 2": ("error.h", "SL_FAULT_REJECTED,", "SL_X, SL_FAULT_REJECTED,"),
        "size sl_error was": ("error.h", "} sl_error;", "char x; } sl_error;"),
        "sl_exec_opts.check was": ("exec.h", "bool check;", "bool x, check;"),
        "sl_agent_opts.x is in bytes": ("agent.h", "bool isolated;", "bool isolated, x;"),
    }
    broken = "\n".join(abi.breaks(facts, measure_edited(tmp_path, edits.values())))
    assert [complaint for complaint in edits if complaint not in broken] == []


def test_an_addition_is_seen_and_is_no_break(facts, tmp_path):
    edits = [
        ("exec.h", "} sl_exec_opts;", "uint64_t x; } sl_exec_opts;"),
        ("exec.h", "} sl_exec_result;", "uint64_t x; } sl_exec_result;"),
        ("error.h", "} sl_fault;", "SL_X } sl_fault; SL_API void sl_x(void);"),
    ]
    grown = measure_edited(tmp_path, edits)
    assert len(grown) == len(facts) + 4
    assert list(abi.breaks(facts, grown)) == []


@pytest.mark.parametrize("language", LANGUAGES)
def test_each_header_compiles_alone_and_twice(language, tmp_path):
    for header in HEADERS:
        include = f"#include <sandloop/{header.name}>\n"
        (tmp_path / header.stem).write_text(f"{include}{include}extern int not_empty;\n")
    output(*language.split(), *STRICT, "-fsyntax-only", *tmp_path.iterdir())


def test_sandloop_h_has_every_header():
    included = output("cc", "-MM", f"-I{REPO}/include", REPO / "include/sandloop/sandloop.h")
    assert [header.name for header in HEADERS if str(header) not in included] == []


@pytest.mark.parametrize("language", [*LANGUAGES, "g++ -xc++ -std=c++20"])
def test_the_initialisers_work_and_the_functions_link(language, facts, tmp_path):
    sized = [n[7:-5] for n, place in facts.items() if n.endswith(".size") and place == "0 size_t"]
    assert {"sl_exec_opts", "sl_job_opts", "sl_driver"} <= set(sized)
    statics = "".join(f"static {name} a_{name} = {name.upper()}_INIT;\n" for name in sized)
    checks = "".join(f"assert(a_{name}.size == sizeof({name}));\n" for name in sized)
    source = f"""
        #include <sandloop/sandloop.h>
        #include <assert.h>
        #include <string.h>
        {statics}
        #pragma GCC diagnostic ignored "-Wmissing-field-initializers"
        int main(void)
        {{
            sl_exec_opts local = SL_EXEC_OPTS_INIT;
            sl_driver driver = {{SL_DRIVER_HEAD}};

            {checks}
            assert(local.size == sizeof local && !local.argv && !local.rows);
            assert(driver.size == sizeof driver && driver.version == SL_DRIVER_VERSION);
            return strcmp(sl_version(), SL_VERSION);
        }}\n"""
    link = [f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lsandloop", "-o", tmp_path / "program"]
    output(*language.split(), *STRICT, "-", *link, input=source)
    subprocess.check_call([tmp_path / "program"])
