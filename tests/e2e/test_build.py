"""What the build promises: layers that hold, and a binary that is safe to switch stacks in."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from conftest import REPO

LAYERS = "runtime formats feedback net guest sandbox providers agent sweep cli".split()
BUILD = Path(os.environ.get("SANDLOOP", REPO / "build/sandloop")).parent


def compiles(layer, header, folder):
    """Whether a file that includes `header` builds with the layer's own command."""
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    entry = next(each for each in commands if f"/sl_{layer}.dir/" in each["command"])
    source = folder / "probe.c"
    source.write_text(f'#include "{header}"\n')
    command = f"{entry['command'].partition(' -o ')[0]} -fsyntax-only {source}"
    done = subprocess.run(command, shell=True, cwd=entry["directory"], capture_output=True)
    return done.returncode == 0


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_cannot_include_a_later_one(layer, tmp_path):
    headers = {name: min((REPO / name).glob("*.h")).relative_to(REPO) for name in LAYERS}
    assert compiles(layer, headers[layer], tmp_path)
    for later in LAYERS[LAYERS.index(layer) + 1 :]:
        assert not compiles(layer, headers[later], tmp_path)


def test_no_include_climbs_out_of_its_layer():
    sources = [path for layer in LAYERS for path in (REPO / layer).rglob("*.[ch]")]
    assert sources
    assert [path for path in sources if '#include "..' in path.read_text()] == []


def readelf(option, path):
    return subprocess.check_output(["readelf", "--wide", option, path], text=True)


def test_the_stack_is_not_executable(binary):
    [stack] = [line for line in readelf("--segments", binary).splitlines() if "GNU_STACK" in line]
    assert stack.split()[6] == "RW"


def test_no_support_for_shadow_stacks_is_claimed(binary, tmp_path):
    """Debian's libc claims none either, which would hide a claim: so the switch is tried alone."""
    switch = tmp_path / "switch.o"
    protect = (
        "-fcf-protection" if os.uname().machine == "x86_64" else "-mbranch-protection=standard"
    )
    subprocess.check_call(["cc", protect, "-c", REPO / "runtime/switch.S", "-o", switch])
    for path in binary, switch:
        assert not {"SHSTK", "GCS"} & set(readelf("--notes", path).replace(",", " ").split())
