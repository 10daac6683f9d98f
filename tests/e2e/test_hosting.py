"""tests/unit/providers/hosting_test.c, on real containers."""

import os
import subprocess
from pathlib import Path

import engines
import pytest
from conftest import HANG_SECONDS, REPO


@pytest.mark.parametrize(("provider", "way"), [("docker", "guest"), ("podman", "engine")])
def test_a_container_serves_a_harness(request, provider, way):
    fixture = request.getfixturevalue(provider)
    image = fixture.engine.import_image("tools", engines.add_busybox, engines.add_tools)
    build = Path(os.environ.get("SANDLOOP", REPO / "build/sandloop")).parent
    subprocess.run(
        [build / "tests/providers_hosting_test", provider, image, way],
        env={**os.environ, **{name: str(value) for name, value in fixture.env.items()}},
        timeout=HANG_SECONDS,
        check=True,
    )
