"""What `cmake --install` gives, used from outside the checkout."""

import re
import shutil
import subprocess

import pytest
from conftest import REPO
from installs import BUILD, GREETING, HOST, MINIMAL, commands, files_under, install, output

pytestmark = pytest.mark.release

COMPONENTS = ["command", "library", "launcher", "development", "documentation"]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """It is moved after the install, so nothing can depend on where it was."""
    folder = tmp_path_factory.mktemp("install")
    return install(folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def libdir(prefix):
    return next(prefix.rglob("libsandloop.a")).parent


def is_shared(program):
    return "[libsandloop.so.0]" in output("readelf", "--dynamic", program)


def test_each_file_is_in_one_component(prefix, libdir, tmp_path):
    parts = {n: files_under(install(tmp_path / n, "--component", n)) for n in COMPONENTS}
    assert sorted(file for part in parts.values() for file in part) == sorted(files_under(prefix))
    lib = libdir.relative_to(prefix)
    assert {"bin/sandloop", "share/man/man1/sandloop.1"} <= parts["command"]
    assert f"{lib}/libsandloop.so.0" in parts["library"]
    assert "libexec/sandloop/sandloop-guest" in parts["launcher"]
    assert {f"{lib}/libsandloop.so", f"{lib}/libsandloop.a"} <= parts["development"]
    assert files_under(prefix / "include") == files_under(REPO / "include")
    assert "share/doc/sandloop/docs/errors.md" in parts["documentation"]


def test_nothing_names_the_checkout_or_the_build(prefix):
    for name in files_under(prefix):
        contents = (prefix / name).read_bytes()
        for folder in REPO, BUILD.resolve(), prefix.parent:
            assert f"{folder}/".encode() not in contents, name


def test_the_command_needs_no_library_of_ours(prefix):
    assert not is_shared(prefix / "bin/sandloop")
    assert output(prefix / "bin/sandloop", "exec", "--", "echo", "hi") == "hi\n"


@pytest.mark.parametrize(
    ("flags", "shared"),
    [
        ("$(pkg-config --cflags --libs sandloop)", True),
        ("$(pkg-config --static --cflags --libs sandloop)", True),
        ("-l:libsandloop.a -Wl,--as-needed $(pkg-config --static --cflags --libs sandloop)", False),
    ],
)
def test_programs_build_with_pkg_config(libdir, tmp_path, flags, shared):
    env = {"PKG_CONFIG_PATH": libdir / "pkgconfig", "LD_LIBRARY_PATH": libdir}
    for source, expected in (HOST, "local\n"), (MINIMAL.read_text(), GREETING):
        (tmp_path / "x.c").write_text(source)
        output("sh", "-c", f"cc x.c {flags}", env=env, cwd=tmp_path)
        assert is_shared(tmp_path / "a.out") == shared
        assert output(tmp_path / "a.out", env=env) == expected


def test_pkg_config_gives_the_version(prefix, libdir):
    env = {"PKG_CONFIG_PATH": libdir / "pkgconfig"}
    version = output("pkg-config", "--modversion", "sandloop", env=env)
    assert output(prefix / "bin/sandloop", "--version") == f"sandloop {version}"


def build_project(source, prefix):
    build = source / "build"
    output("cmake", "-G", "Ninja", "-S", source, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}")
    output("cmake", "--build", build)
    return build


def test_programs_build_with_find_package(prefix, tmp_path):
    (tmp_path / "host.c").write_text(HOST)
    (tmp_path / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.20)
        project(host C)
        find_package(sandloop 99 QUIET)
        if(sandloop_FOUND)
            message(FATAL_ERROR "a version that does not exist was found")
        endif()
        foreach(target sandloop static)
            find_package(sandloop 0.1 REQUIRED)
            add_executable(with_${target} host.c)
            target_link_libraries(with_${target} PRIVATE sandloop::${target})
        endforeach()
    """)
    build = build_project(tmp_path, prefix)
    assert is_shared(build / "with_sandloop")
    assert not is_shared(build / "with_static")
    assert output(build / "with_sandloop") == output(build / "with_static") == "local\n"


def test_the_installed_examples_build_by_themselves(prefix, tmp_path):
    source = shutil.copytree(prefix / "share/doc/sandloop/examples/embed", tmp_path / "embed")
    assert output(build_project(source, prefix) / "minimal") == GREETING


def test_the_man_page_has_no_fault_and_all_of_the_help(prefix):
    done = subprocess.run(
        ["man", "--warnings=w", "--local-file", prefix / "share/man/man1/sandloop.1"],
        env={"PATH": "/usr/bin:/bin", "MANWIDTH": "80", "LC_ALL": "C.UTF-8"},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")
    sections = re.split(r"^   sandloop ", done.stdout, flags=re.M)[1:]
    for name, section in zip(commands(), sections, strict=True):
        assert section.startswith(f"{name} [FLAGS]")
        text = " ".join(section.split())
        for line in output(prefix / "bin/sandloop", *name.split(), "--help").splitlines():
            if not line.startswith(("Usage:", "Flags:", "  -h,")):
                assert " ".join(line.replace("`", "").split()) in text


def test_a_launcher_that_is_named_is_used(prefix, sandloop):
    launcher = prefix / "libexec/sandloop/sandloop-guest"
    done = sandloop("provider", "doctor", "local", env={"SANDLOOP_LAUNCHER": launcher})
    assert f"launcher={launcher}\n" in done.stdout


@pytest.mark.parametrize(
    "change", [lambda b: b[:-1], lambda b: b + b"\0", lambda b: b[:-1] + b"x", lambda b: b""]
)
def test_a_launcher_of_another_build_is_refused(sandloop, change):
    launcher = sandloop.write("launcher", change((BUILD / "sandloop-guest").read_bytes()))
    launcher.chmod(0o755)
    done = sandloop("exec", "true", env={"SANDLOOP_LAUNCHER": launcher}, status=125)
    assert f"{launcher} is not the launcher of this build" in done.stderr
