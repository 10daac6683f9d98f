"""What the tests of kept sandboxes share, and those that every provider must pass."""

import contextlib
import json
import os
import resource
import secrets
import shlex
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field

import pytest
from conftest import processes_with, wait_until
from jobs import write_job

FAILING = {
    "files": {"notes.txt": "one\ntwo\nthree\n"},
    "setup": "echo ready > setup.txt",
    "run": "sed -i s/two/2/ notes.txt; exit 3",
}
NOTES_PATCH = """\
diff --git a/notes.txt b/notes.txt
--- a/notes.txt
+++ b/notes.txt
@@ -1,3 +1,3 @@
 one
-two
+2
 three
"""


def limit_file_size():
    """Enough for a run's own files, and for the guest."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))


@dataclass
class Keeper:
    """The command, with a registry of its own and one provider."""

    sandloop: object
    flags: list = field(default_factory=list)
    env: dict = field(default_factory=dict)
    states: Callable[[], list] = list  # of the sandboxes that the provider has
    at_rest: list = field(default_factory=list)  # what those are while one is kept

    def __post_init__(self):
        self.registry = self.sandloop.folder / "state/kept"
        self.env = {**self.env, "SANDLOOP_STATE": self.registry.parent}

    def __call__(self, *args, env=None, **options):
        return self.sandloop(*args, env={**self.env, **(env or {})}, **options)

    def start(self, *args, **options):
        return self.sandloop.start(*args, env=self.env, **options)

    def run_args(self, job, *flags, keep="failed"):
        write_job(self.sandloop, job)
        out = f"out-{secrets.token_hex(4)}"
        return ["run", "job.yaml", "--out", out, "--keep", keep, *self.flags, *flags]

    def run(self, job, *flags, keep="failed", **options):
        return self(*self.run_args(job, *flags, keep=keep), **options)

    def keep(self, job=FAILING, *flags, **options):
        """Run a job of one attempt, and return the id that it is kept under."""
        before = self.ids()
        ran = self.run(job, *flags, **options)
        new = set(self.ids()) - set(before)
        assert len(new) == 1, ran.stderr
        return new.pop()

    def ids(self):
        """All that is in the registry's folder."""
        return sorted(os.listdir(self.registry)) if self.registry.exists() else []

    def json(self, *args):
        return json.loads(self("kept", *args, "--json").stdout)

    def shell(self, kept, script, **options):
        return self("kept", "enter", kept, "--", "sh", "-c", script, **options)

    def hold(self, kept, script=""):
        """Enter it with a command that waits on its stdin."""
        argv = ["kept", "enter", kept, "--", "sh", "-c", f"{script}\necho up; cat"]
        process = self.start(*argv, stdin=subprocess.PIPE)
        assert process.stdout.readline() == b"up\n", process.communicate()
        return process

    def stop(self, kept):
        assert self("kept", "stop", kept).stdout == f"Stopped {kept}\n"
        assert (self.ids(), self.states()) == ([], [])


@dataclass
class Window:
    """A terminal with a shell of the host's, in a tmux server of its own."""

    keeper: Keeper

    def tmux(self, *args, check=True):
        env = {**os.environ, **{name: str(value) for name, value in self.keeper.env.items()}}
        argv = ["tmux", "-S", self.keeper.sandloop.folder / "tmux.sock", "-f", os.devnull, *args]
        return subprocess.run(argv, env=env, check=check, capture_output=True, text=True).stdout

    def type(self, line):
        self.tmux("send-keys", "-l", line, ";", "send-keys", "Enter")

    def screen(self):
        return self.tmux("capture-pane", "-p", "-J")

    def expect(self, text):
        try:
            wait_until(lambda: text in self.screen())
        except AssertionError:
            raise AssertionError(f"no {text!r} in:\n{self.screen()}") from None

    def enter(self, kept):
        """Return once the sandbox's shell has shown its prompt."""
        self.tmux("send-keys", "-R", ";", "clear-history")
        binary = shlex.quote(str(self.keeper.sandloop.binary))
        self.type(f"{binary} kept enter {kept}; echo left-with-$?")
        wait_until(lambda: self.screen().rstrip().endswith(("$", "#")))


@contextlib.contextmanager
def window(keeper):
    opened = Window(keeper)
    opened.tmux("new-session", "-d", "-x", "100", "-y", "30", "env PS1='host> ' sh")
    try:
        opened.expect("host>")
        yield opened
    finally:
        opened.tmux("kill-server", check=False)


class OnEveryProvider:
    """Inherit from it where there is a `keeper` fixture."""

    def test_a_failed_attempt_is_kept_entered_changed_and_stopped(self, keeper):
        kept = keeper.keep()
        assert keeper.states() == keeper.at_rest
        with window(keeper) as terminal:
            terminal.enter(kept[:5])
            terminal.type("echo is-$(sed -n 2p notes.txt)-$(stty size | tr ' ' x)")
            terminal.expect("is-2-30x100")
            terminal.type("until [ \"$(stty size)\" = '20 90' ]; do sleep .1; done; echo =$((3*3))")
            terminal.tmux("resize-window", "-x", "90", "-y", "20")
            terminal.expect("=9")
            terminal.type("echo mended > fix.txt; rm setup.txt; exit 7")
            terminal.expect("left-with-7")
            assert keeper.states() == keeper.at_rest

            terminal.enter(kept)
            terminal.type(
                "echo has-$(cat fix.txt)-$(ls | wc -l); echo late > late.txt; echo $((6*7))!"
            )
            terminal.expect("has-mended-2")
            terminal.expect("42!")
        # The terminal has closed under it.
        wait_until(lambda: not processes_with(f"kept\0enter\0{kept}"))
        assert keeper.states() == keeper.at_rest
        assert keeper.shell(kept, "cat late.txt").stdout == "late\n"

        assert keeper("kept", "diff", kept).stdout == NOTES_PATCH
        commands = keeper.json("history", kept)["commands"]
        assert [(c["phase"], c["exit_code"]) for c in commands] == [("setup", 0), ("run", 3)]
        keeper.stop(kept)

    def test_only_what_failed_is_kept_and_it_outlives_a_killed_holder(self, keeper):
        tasks = [{"id": "0"}, {"id": "1"}]
        kept = keeper.keep({"tasks": tasks, "run": ["sh", "-c", "touch made; exit $0", "{{id}}"]})
        assert keeper.states() == keeper.at_rest
        with keeper.hold(kept) as holder:
            (entry,) = keeper.json("list")["kept"]
            assert (entry["attempt"], entry["state"]) == ("1#0", "entered")
            assert "E6000" in keeper.shell(kept, "true", status=1).stderr
            assert "is in use" in keeper("kept", "stop", kept, status=1).stderr
            holder.kill()
        assert keeper.shell(kept, "ls; exit 5", status=5).stdout == "made\n"
        keeper.stop(kept)

    def test_one_that_cannot_be_recorded_is_destroyed(self, keeper):
        job = {"run": "for n in 1 2 3; do yes | head -c 80000 > $n; done; exit 1"}
        ran = keeper.run(job, preexec_fn=limit_file_size)  # which their patches exceed
        assert "File too large" in ran.stderr
        assert (keeper.ids(), keeper.states()) == ([], [])


class OnEveryProviderThatSuspends(OnEveryProvider):
    def check_abandoned(self, keeper):
        wait_until(lambda: keeper.states() == 2 * keeper.at_rest)

    @pytest.mark.whole_engine
    def test_gc_spares_the_kept_and_removes_what_a_killed_run_left(self, keeper):
        kept = keeper.keep({"run": "echo x > /tmp/outside; exit 1"})
        provider = keeper.flags[:2]
        with keeper.start(*keeper.run_args({"run": "sleep 600"})) as run:
            wait_until(lambda: "running" in keeper.states())
            run.kill()
        self.check_abandoned(keeper)

        elsewhere = {"SANDLOOP_STATE": keeper.sandloop.folder / "other"}
        keeper("gc", *provider, env=elsewhere)
        listed = json.loads(keeper("list", *provider, "--json").stdout)["sandboxes"]
        (entry,) = keeper.json("list")["kept"]
        assert [s["owner"]["state"] for s in listed if s["id"] == entry["sandbox_id"]] == ["kept"]
        assert keeper.states() == keeper.at_rest
        assert keeper.shell(kept, "cat /tmp/outside").stdout == "x\n"
        keeper.stop(kept)
