"""test_torture.py, on container engines."""

import pytest
from containers import spare_the_last_look
from torture import KINDS, Rack, torture


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("engine", ["docker", "podman"])
def test_containers(request, engine, mode, kind):
    on = request.getfixturevalue(engine)
    with on.proxy() as proxy:
        spare_the_last_look(proxy)  # memory may run out just after a create is sent
        torture(Rack(on.sandloop, on.flags(mode), on.env, on.engine.containers), kind, most=3)
