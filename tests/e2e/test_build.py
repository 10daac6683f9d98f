"""What the build promises: layers that hold, stacks that are safe to switch, and good manners."""

import json
import os
import subprocess

import pytest
from conftest import REPO
from installs import BUILD, MINIMAL, output

LAYERS = "runtime formats feedback net guest sandbox providers agent sweep cli".split()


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


@pytest.mark.release
def test_a_missing_library_is_named_with_its_package(tmp_path):
    done = subprocess.run(
        ["cmake", "-G", "Ninja", "-S", REPO, "-B", tmp_path],
        env=os.environ | {"PKG_CONFIG_LIBDIR": str(tmp_path), "PKG_CONFIG_PATH": ""},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert "install libuv1-dev" in " ".join(done.stderr.split())


@pytest.mark.release
def test_a_parent_project_gets_the_library_and_none_of_our_settings(tmp_path):
    """Only the parent's own file is compiled: the examples link the same target in this build."""
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.20)
        project(parent C)
        add_subdirectory("{REPO}" sandloop)
        add_executable(meter "{MINIMAL}") # bench/ has a target of that name
        target_link_libraries(meter PRIVATE sandloop::sandloop)
    """)
    build = tmp_path / "build"
    output("cmake", "-G", "Ninja", "-S", tmp_path, "-B", build)
    assert "CMAKE_BUILD_TYPE:STRING=\n" in (build / "CMakeCache.txt").read_text()
    assert not (build / "compile_commands.json").exists()
    assert not (build / "CPackConfig.cmake").exists()
    output("cmake", "--install", build, "--prefix", tmp_path / "prefix")
    assert not (tmp_path / "prefix").exists()

    steps = output("ninja", "-C", build, "-t", "commands", "meter").splitlines()
    [compiling] = [step for step in steps if step.endswith(MINIMAL.name)]
    assert "-Wconversion" not in compiling
    assert "libsandloop.a" in steps[-1]
    output("sh", "-c", compiling, cwd=build)
