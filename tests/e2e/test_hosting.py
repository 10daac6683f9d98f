"""tests/unit/providers/hosting_test.c, on real containers."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import engines
import pytest
from conftest import HANG_SECONDS, REPO

PAM = "".join(f"{kind} required pam_permit.so\n" for kind in ("auth", "account", "session"))


def add_accounts_tools(tar):
    """The system's own useradd, su and git, which need more of root's powers than busybox's."""
    programs = [shutil.which(name, path="/usr/sbin:/usr/bin") for name in ("useradd", "groupadd", "su", "git")]
    modules = list(Path("/lib").glob("*/security/pam_permit.so"))
    linked = subprocess.check_output(["ldd", *programs, *modules], text=True)

    for program in programs:
        tar.add(os.path.realpath(program), f"usr/bin/{Path(program).name}")
    for path in {*map(str, modules), *re.findall(r"\s(/\S+) \(0x", linked)}:
        tar.add(os.path.realpath(path), path)
    engines.add_entry(tar, "etc/pam.d/su", PAM)
    engines.add_entry(tar, "etc/login.defs", "USERGROUPS_ENAB yes\n")
    engines.add_entry(tar, "etc/shadow", "root:*:1::::::\n", mode=0o640, gid=42)


@pytest.mark.parametrize(("provider", "way"), [("docker", "guest"), ("podman", "engine")])
def test_a_container_serves_a_harness(request, provider, way):
    fixture = request.getfixturevalue(provider)
    image = fixture.engine.import_image("accounts", engines.add_busybox, add_accounts_tools)
    build = Path(os.environ.get("SANDLOOP", REPO / "build/sandloop")).parent
    subprocess.run(
        [build / "tests/providers_hosting_test", provider, image, way],
        env={**os.environ, **{name: str(value) for name, value in fixture.env.items()}},
        timeout=HANG_SECONDS,
        check=True,
    )
