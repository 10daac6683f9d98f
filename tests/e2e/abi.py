"""The binary interface that the public headers declare, and its record in tests/data/abi.

`python3 tests/e2e/abi.py` adds what is new to the record. It refuses to record a break.
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

REPO = Path(__file__).resolve().parents[2]
RECORD = REPO / "tests/data/abi/record.txt"
SYMBOLS = REPO / "tests/data/abi/symbols.txt"

# The library makes these, and a program sees each through a pointer of its own, so they may grow.
# Any other struct may grow only if it starts with its size.
HANDED_OUT = {
    "sl_agent_event",
    "sl_agent_result",
    "sl_commit",
    "sl_driver_order",
    "sl_exec_result",
    "sl_file_info",
    "sl_kept_change",
    "sl_kept_command",
    "sl_kept_info",
    "sl_provider_info",
    "sl_source",
    "sl_status_info",
    "sl_summary",
}
NOT_A_NUMBER = re.compile(r"SL_API|SL_VERSION|\w+_INIT|\w+_HEAD")


def clang(include, source, *options):
    command = ["clang", "-std=c11", f"-I{include}", *options, "-xc", "-"]
    return subprocess.check_output(command, input=source, text=True)


def members(node, kind):
    return [member for member in node.get("inner", []) if member["kind"] == kind]


def declared(node):
    """Yield (name, printf format, argument) for each fact of one declaration."""
    name, kind = node.get("name", ""), node["kind"]
    if kind == "EnumDecl":
        for constant in members(node, "EnumConstantDecl"):
            yield (
                f"constant {constant['name']}",
                f"%lld in {name}",
                f"(long long){constant['name']}",
            )
    if not name.startswith("sl_"):
        return
    if kind in ("FunctionDecl", "VarDecl"):
        yield f"symbol {name}", "%s", json.dumps(node["type"]["qualType"])
    elif kind == "TypedefDecl":
        yield f"typedef {name}", "%s", json.dumps(node["type"]["qualType"])
    elif kind == "RecordDecl" and node.get("completeDefinition"):
        tag = f"{node['tagUsed']} {name}"
        yield f"size {name}", "%zu", f"sizeof({tag})"
        for field in members(node, "FieldDecl"):
            place = f"offsetof({tag}, {field['name']})"
            yield f"member {name}.{field['name']}", f"%zu {field['type']['qualType']}", place


def defined(macros):
    """Likewise for the output of `-dM`. A name that ends in _ is not for programs to use."""
    for name, parameters in sorted(re.findall(r"^#define (SL_\w*[^\W_])(\(| )", macros, re.M)):
        if parameters == "(" or NOT_A_NUMBER.fullmatch(name):
            yield f"macro {name}", "%s", '"defined"'
        else:
            yield f"macro {name}", "%llu", f"(unsigned long long)({name} | 0)"


def parse(text):
    return dict(line.split(": ", 1) for line in text.splitlines())


def measure(include=REPO / "include"):
    """The facts of the headers, from a program that the compiler's view of them is turned into."""
    headers = sorted((include / "sandloop").glob("*.h"))
    source = "".join(f"#include <sandloop/{header.name}>\n" for header in headers)
    tree = json.loads(clang(include, source, "-fsyntax-only", "-Xclang", "-ast-dump=json"))
    facts = [fact for node in tree["inner"] for fact in declared(node)]
    facts += defined(clang(include, source, "-E", "-dM"))
    body = "".join(f'printf("{name}: {form}\\n", {value});\n' for name, form, value in facts)
    with tempfile.TemporaryDirectory() as folder:
        program = f"{source}#include <stdio.h>\nint main(void) {{\n{body}}}\n"
        clang(include, program, "-o", f"{folder}/facts")
        return parse(subprocess.check_output([f"{folder}/facts"], text=True))


def symbols(facts):
    return sorted(name.split()[1] for name in facts if name.startswith("symbol "))


def breaks(old, new):
    """Yield each difference that a program built against `old` would not survive."""

    def has_grown_safely(fact):
        kind, struct = fact.split()
        may_grow = struct in HANDED_OUT or old.get(f"member {struct}.size") == "0 size_t"
        return kind == "size" and may_grow and int(new[fact]) > int(old[fact])

    def is_in_old_padding(fact):
        kind, name = fact.split()
        struct = name.partition(".")[0]
        old_size = 0 if struct in HANDED_OUT else int(old.get(f"size {struct}", 0))
        return kind == "member" and int(new[fact].split()[0]) < old_size

    for fact, was in old.items():
        if fact not in new:
            yield f"{fact} is gone"
        elif new[fact] != was and not has_grown_safely(fact):
            yield f"{fact} was {was}, and is {new[fact]}"
    for fact in filter(is_in_old_padding, sorted(new.keys() - old.keys())):
        yield f"{fact} is in bytes that older programs leave unset"


def update():
    facts = measure()
    if broken := list(breaks(parse(RECORD.read_text()), facts)):
        sys.exit("\n".join(["This would break programs that are already built:", *broken]))
    RECORD.write_text("".join(f"{name}: {value}\n" for name, value in facts.items()))
    SYMBOLS.write_text("".join(f"{name}\n" for name in symbols(facts)))


if __name__ == "__main__":
    update()
