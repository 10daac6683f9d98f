"""Kept containers, on both engines."""

import shutil

import pytest
from keep_support import FAILING, NOTES_PATCH, Keeper, OnEveryProviderThatSuspends


@pytest.fixture(params=["docker", "podman"])
def on_engine(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def keeper(on_engine):
    def states():
        """Podman has two names for one that has ended."""
        return [c["State"].replace("stopped", "exited") for c in on_engine.engine.containers()]

    return Keeper(on_engine.sandloop, on_engine.flags(), on_engine.env, states, ["exited"])


class TestContainers(OnEveryProviderThatSuspends):
    pass


def test_without_the_guest(keeper):
    job = {**FAILING, "setup": "echo ready > setup.txt; ln setup.txt same.txt"}
    kept = keeper.keep(job, "--set=sandbox.exec=engine")
    assert keeper.states() == ["exited"]
    assert keeper.shell(kept, "sed -n 2p notes.txt").stdout == "2\n"
    assert keeper("kept", "diff", kept).stdout == NOTES_PATCH
    keeper.stop(kept)


def test_it_needs_no_cache_and_may_be_removed_by_someone_else(keeper, on_engine):
    kept = keeper.keep()
    shutil.rmtree(keeper.env["SANDLOOP_CACHE"])
    keeper.shell(kept, "test -f notes.txt", env={"SANDLOOP_GUEST_DELIVERY": "copy"})
    on_engine.engine.remove_containers()
    assert f"sandloop kept stop {kept}" in keeper.shell(kept, "true", status=4).stderr
    keeper.stop(kept)
