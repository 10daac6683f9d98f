"""The .deb: unpacked, and installed by dpkg where the machine does not see it."""

import json
import os
import subprocess
from dataclasses import replace

import pytest
from conftest import ORDINARY_UID, REPO
from installs import BUILD, BY_CPU_TIME, HOST, assert_scored_the_demo, files_under, output
from jobs import jsonl

pytestmark = pytest.mark.release

EXAMPLES = "usr/share/doc/sandloop/examples"
LAUNCHER = "/usr/libexec/sandloop/sandloop-guest"
LINK = "/etc/apparmor.d/sandloop"
UNPACKED = REPO / "build/unpacked"

# Changes to the system's folders go to a tmpfs, until stdin closes. It starts with no AppArmor.
OVERLAY = """
    mount -t tmpfs tmpfs "$1"
    for folder in /usr /etc /var; do
        upper=$1$folder
        mkdir "$upper" "$upper.work"
        mount -t overlay -o "lowerdir=$folder,upperdir=$upper,workdir=$upper.work" none $folder
    done
    rm -rf /etc/apparmor.d /usr/sbin/apparmor_parser /usr/bin/aa-enabled
    rm -rf /var/lib/man-db/auto-update /etc/dpkg/dpkg.cfg.d /usr/local/libexec/sandloop
    echo ready
    cat
"""


@pytest.fixture(scope="module")
def deb(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deb")
    output("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder)
    [package] = folder.glob("sandloop_*_*.deb")
    return package


@pytest.fixture(scope="module")
def root(deb):
    output("dpkg-deb", "--extract", deb, deb.parent / "root")
    return deb.parent / "root"


@pytest.fixture
def unpacked(root, sandloop):
    return replace(sandloop, binary=root / "usr/bin/sandloop")


@pytest.fixture
def system(tmp_path_factory):
    """Runs a shell line in a private view of this machine, and returns its output."""
    if os.getuid() != 0:
        pytest.skip("mounting an overlay needs root")
    command = ["unshare", "--mount", "sh", "-ec", OVERLAY, "sh", tmp_path_factory.mktemp("changes")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"ready\n"
        enter = ["nsenter", f"--target={holder.pid}", "--mount", "sh", "-ec"]
        yield lambda line, **options: output(*enter, line, **options)


def test_it_has_debians_layout_and_needs_what_a_build_does(deb, root):
    assert {
        "usr/share/man/man1/sandloop.1.gz",
        "usr/share/bash-completion/completions/sandloop",
        "usr/share/zsh/vendor-completions/_sandloop",
        "usr/share/fish/vendor_completions.d/sandloop.fish",
        "usr/share/doc/sandloop/docs/install.md",
    } <= files_under(root)
    assert [path.name for path in root.iterdir()] == ["usr"]
    assert (root / LAUNCHER[1:]).read_bytes() == (BUILD / "sandloop-guest").read_bytes()
    depends = output("dpkg-deb", "--field", deb, "Depends").split(", ")
    assert {"libuv1-dev", "pkgconf", "libseccomp2"} <= {each.split()[0] for each in depends}


def test_unpacked_it_scores_the_demo(root, unpacked):
    job = root / EXAMPLES / "demo/job.yaml"
    assert_scored_the_demo(unpacked("run", job, *BY_CPU_TIME, "--json").stdout)


@pytest.mark.published
def test_unpacked_it_scores_humaneval(root, unpacked, data):
    tasks = data / "humaneval/HumanEval.jsonl"
    rows = map(json.loads, tasks.read_text().splitlines())
    right = [{"task_id": row["task_id"], "completion": row["canonical_solution"]} for row in rows]
    samples = unpacked.write("samples.jsonl", jsonl(right))
    job = root / EXAMPLES / "humaneval/job.yaml"
    done = unpacked(
        "run", job, "--tasks", tasks, "--samples", samples, "--set", "timeout=10m", "--json"
    )
    assert json.loads(done.stdout)["passed"] == 164


def test_an_ordinary_user_has_all_of_it_until_it_is_purged(deb, system, sandloop):
    def as_user(line):
        user = f"setpriv --reuid={ORDINARY_UID} --regid={ORDINARY_UID} --clear-groups"
        env = {"LINE": line, "HOME": sandloop.folder, "PATH": "/usr/bin"}
        return system(f'cd; {user} sh -ec "$LINE"', env=env)

    os.chown(sandloop.write("host.c", HOST).parent, ORDINARY_UID, -1)
    system(f"dpkg --install {deb}; test ! -e /etc/apparmor.d")
    assert as_user("cc host.c $(pkg-config --cflags --libs sandloop); ./a.out") == "local\n"
    flags = " ".join(BY_CPU_TIME)
    assert_scored_the_demo(as_user(f"sandloop run /{EXAMPLES}/demo/job.yaml {flags} --json"))
    assert "SANDLOOP(1)" in as_user("man sandloop")

    assert f"launcher={LAUNCHER}\n" in as_user("sandloop provider doctor local")
    system(f"echo >>{LAUNCHER}")  # as if it were another build's
    assert "launcher=" not in as_user("sandloop provider doctor local")

    system(f"dpkg --purge sandloop; test ! -e {LAUNCHER}; test ! -e /usr/share/doc/sandloop")


def test_the_profile_is_kept_from_a_parser_that_does_not_know_userns(deb, system):
    if not (UNPACKED / "sbin/apparmor_parser").exists():
        pytest.skip("scripts/test unpacks Debian 12's AppArmor")
    system(f"cp {UNPACKED}/sbin/apparmor_parser /usr/sbin; cp -r {UNPACKED}/etc/apparmor* /etc")
    system(f"cp -r {UNPACKED}/usr/share/apparmor-features /usr/share")
    system(f"dpkg --install {deb}; test ! -L {LINK}")
    system("apparmor_parser --skip-kernel-load --skip-cache /etc/apparmor.d/lsb_release")


def newer_apparmor(folder):
    """A package that stands in for AppArmor 4, which accepts everything and notes each call."""
    files = {
        "DEBIAN/control": "Package: newer\nVersion: 4\nArchitecture: all\nMaintainer: tests\n"
        "Description: a stand-in\n",
        "etc/apparmor.d/abi/4.0": "",
        "usr/bin/aa-enabled": "#!/bin/sh\n",
        "usr/sbin/apparmor_parser": '#!/bin/sh\necho "$*" >>/var/calls\n',
    }
    for name, text in files.items():
        path = folder / "newer" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    output("chmod", "-R", "755", folder / "newer")
    output("dpkg-deb", "--build", folder / "newer")
    return folder / "newer.deb"


def test_the_profile_comes_with_a_newer_apparmor_and_goes_with_the_package(deb, system, tmp_path):
    system(f"dpkg --install {deb}; dpkg --install {newer_apparmor(tmp_path)}")
    assert "userns," in system(f"cat {LINK}")
    assert system("tail -1 /var/calls") == f"--replace --skip-cache {LINK}\n"
    system(f"dpkg --remove sandloop; test ! -L {LINK}")
    assert system("tail -1 /var/calls") == "--remove\n"

    system(f"echo own >{LINK}; dpkg --install {deb}; dpkg --purge sandloop")
    assert system(f"cat {LINK}") == "own\n"
