"""test_torture.py, on container engines."""

import pytest
from torture import KINDS, Rack, torture


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("engine", ["docker", "podman"])
def test_containers(request, engine, mode, kind):
    on = request.getfixturevalue(engine)
    torture(Rack(on.sandloop, on.flags(mode), on.env, on.engine.containers), kind, most=3)
