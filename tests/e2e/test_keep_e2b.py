"""Kept sandboxes on the E2B stand-in."""

import pytest
from e2b_support import account  # noqa: F401
from keep_support import Keeper, OnEveryProviderThatSuspends
from standin import Fault, Rule


@pytest.fixture
def keeper(sandloop, standin):
    def states():
        return [box.state for box in standin.alive()]

    return Keeper(sandloop, ["--provider", "e2b"], {}, states, ["paused"])


class TestE2b(OnEveryProviderThatSuspends):
    def check_abandoned(self, keeper):
        """It runs until its lease ends."""
        assert sorted(keeper.states()) == ["paused", "running"]


def test_its_processes_live_on_and_the_key_is_not_recorded(keeper, standin):
    kept = keeper.keep({"run": "sleep 600 & echo $! > pid; exit 1"})
    keeper.shell(kept, "kill -0 $(cat pid)")
    assert [box.asked["autoPause"] for box in standin.alive()] == [True]
    key = standin.environment["E2B_API_KEY"].encode()
    assert not [file for file in keeper.registry.glob("*/*") if key in file.read_bytes()]
    keeper.stop(kept)


def test_the_last_look_for_strays_spares_it(keeper, standin):
    standin.rules.append(Rule(Fault.DROP_REPLY, method="POST", path="^/sandboxes$", times=1))
    kept = keeper.keep()
    assert keeper.states() == ["paused"]
    keeper.stop(kept)


def test_an_entry_stays_until_its_sandbox_is_known_to_be_gone(keeper, standin, start_standin):
    kept = keeper.keep()
    standin.rules.append(Rule(Fault.RESET_BEFORE, method="DELETE", path="^/sandboxes/"))
    keeper("kept", "stop", kept, status=1)
    standin.rules.clear()
    other_account = start_standin().environment
    for verb in ("stop", "enter"):
        assert "E8030" in keeper("kept", verb, kept, env=other_account, status=2).stderr
    assert (keeper.ids(), keeper.states()) == ([kept], ["paused"])
    keeper.stop(kept)
