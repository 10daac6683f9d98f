"""`sandloop agent`: strategies, and that no work is lost."""

import os
import shutil
import signal

import pytest
from agent_support import AUTHOR, BINARY, BUSY, Repo, finish, on

pytest_plugins = ["agent_support"]

MOUNTING = ("local", "podman", "docker")
BEFORE = "refs/sandloop/before"


@on(*MOUNTING, "host")
def test_head_is_the_default_and_works_as_if_in_the_checkout(place):
    place.write(".gitignore", "*.log\n")
    place.base = place.commit("Ignore logs")
    place.write("mine.txt", "draft\n")
    place.write("staged.txt", "staged\n")
    place.write("private.log", "private\n")
    place.git("add", "staged.txt")

    result = place.agent(
        "test ! -e private.log; echo seen >>mine.txt; echo fixed >a.txt\n"
        f"git commit -q --author '{AUTHOR}' -m 'Fix a' a.txt; binary new.bin; rm c.txt"
    ).json

    assert (result["strategy"], result["merged"], result["branch"]) == ("head", True, None)
    assert result["commits"] == [
        {"id": place.git("rev-parse", "HEAD"), "author": AUTHOR, "subject": "Fix a"}
    ]
    assert place.git("status", "--porcelain").splitlines() == [
        " D c.txt",
        "A  staged.txt",
        "?? mine.txt",
        "?? new.bin",
    ]
    assert place.read("mine.txt") == "draft\nseen\n"
    assert (place.path / "new.bin").read_bytes() == BINARY
    assert "+seen" in result["diff"]
    assert "+draft" not in result["diff"]
    assert not place.branches()
    assert not place.sessions()


def test_the_users_files_stay_when_git_comes_to_ignore_them(repo):
    repo.write(".gitignore", "*.log\n")
    repo.commit("Ignore logs")
    names = [".env", "forced.log", 'odd "\n\u00e9*.env', "b.txt"]
    for name in names:
        repo.write(name, "the only copy\n")
    repo.git("add", "--force", "forced.log")
    repo.git("clone", "-q", ".", "nested")
    assert repo.agent("true").json["diff"] == ""

    done = repo.agent(
        "printf '*.env\\nb.txt\\n' >>.gitignore; git rm -q --cached b.txt; commit Ignore"
    )
    assert done.json["merged"]
    assert {repo.read(name) for name in names} == {"the only copy\n"}
    assert BEFORE not in done.stderr


def test_uncommitted_changes_that_the_agent_discards_can_be_restored(repo):
    repo.write("a.txt", "mine\n")
    repo.write("draft", "mine\n")

    assert BEFORE in repo.agent("git reset -q --hard; git clean -qfd").stderr
    repo.assert_untouched()
    repo.git("restore", "--source", BEFORE, ".")
    assert repo.read("a.txt") == repo.read("draft") == "mine\n"


@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
def test_uncommitted_work_outside_a_sparse_checkout_arrives(repo, index):
    for name in "edited", "committed", "untouched":
        repo.write(f"far/{name}", "old\n")
    repo.commit("Far")
    repo.git("sparse-checkout", "set", index, "near")

    repo.agent("echo new >far/committed; commit Far; echo new | tee far/edited >far/new")
    repo.agent("echo newer >>far/new")
    assert repo.git("status", "--porcelain").splitlines() == [" M far/edited", "?? far/new"]
    assert repo.read("far/new") == "new\nnewer\n"
    assert not (repo.path / "far/untouched").exists()


def test_the_users_merge_options_and_broken_refs_change_nothing(repo):
    repo.git("config", "branch.main.mergeOptions", "--squash")
    repo.write(".git/refs/heads/going", "")  # as git sees one that another agent is removing
    (commit,) = repo.agent("echo fixed >a.txt; commit Fix").json["commits"]
    assert repo.git("rev-parse", "HEAD") == commit["id"]


def test_head_is_refused_in_the_middle_of_a_merge(repo):
    repo.git("switch", "-qc", "side")
    repo.write("side", "")
    repo.commit("Side")
    repo.git("switch", "-q", "main")
    repo.git("merge", "-q", "--no-ff", "--no-commit", "side")

    done = repo.agent("true", status=1)
    assert "middle of a merge" in done.error["message"]
    assert done.json is None, "the agent has not run"
    assert not repo.sessions()


@on(*MOUNTING, "isolated", "e2b")
def test_merge_to_head_and_branch(place):
    result = place.agent(BUSY, "--branch", "try/one").json
    assert (result["strategy"], result["merged"], result["branch"]) == ("branch", False, "try/one")
    place.assert_has_busy_work("try/one")
    place.assert_untouched()

    result = place.agent(BUSY, "--strategy", "merge-to-head").json
    assert [commit["subject"] for commit in result["commits"]] == ["Fix a", "Save uncommitted work"]
    place.assert_has_busy_work("main")
    assert place.git("status", "--porcelain") == ""
    assert place.branches() == ["try/one"]
    assert not place.sessions()


@on("isolated", "e2b")
def test_isolated_sandboxes_merge_by_default_and_refuse_head(place):
    assert place.agent("true", "--strategy", "head", status=2).error["code"] == "E3004"
    result = place.agent("true").json
    assert (result["strategy"], result["merged"], result["diff"]) == ("merge-to-head", False, "")
    assert not place.branches()


def test_any_user_gets_a_diff_that_applies(each_user):
    repo = Repo(each_user)
    printed = each_user(*repo.argv(BUSY, "--branch", "fix"), env=repo.env, text=False).stdout
    repo.git("apply", "--index", input=printed, text=False)
    assert repo.git("diff", "--cached", "fix") == ""
    assert not repo.sessions()


def test_a_branch_is_continued_but_never_rewritten_or_moved_under_a_checkout(repo):
    repo.agent("echo 1 >n; commit One", "--branch", "work")
    repo.agent("test $(git branch --show-current) = work; echo 2 >>n; commit Two", "--branch=work")
    assert repo.git("show", "work:n") == "1\n2"

    done = repo.agent(
        "git reset -q --hard HEAD^; echo 3 >n; commit Three", "--branch=work", status=1
    )
    assert done.error["code"] == "E7001"
    assert repo.git("show", "work:n") == "1\n2"
    assert repo.git("show", f"{done.json['branch']}:n") == "3"
    assert "checked out" in repo.agent("true", "--branch", "main", status=2).error["message"]


def meanwhile(repo, script, change, *flags, status):
    """Have `change()` happen after the agent has started and before it ends."""
    gate = repo.sandloop.write("gate/closed", "")
    script += "\necho waiting; while [ -e /gate/closed ]; do sleep 0.02; done"
    process = repo.hold(script, f"--set=sandbox.mounts=[{gate.parent}:/gate]", *flags)
    change()
    gate.unlink()
    return finish(process, status)


@pytest.mark.parametrize("strategy", ["head", "merge-to-head"])
@pytest.mark.parametrize("committed", [True, False])
def test_a_conflict_leaves_the_checkout_and_names_the_branch(repo, strategy, committed):
    def change():
        repo.write("a.txt", "mine\n")
        if committed:
            repo.base = repo.commit("Mine")

    done = meanwhile(repo, BUSY, change, "--strategy", strategy, status=1)

    (branch,) = repo.branches()
    assert done.error["code"] == "E7001"
    assert branch in done.error["message"]
    assert "a.txt" in done.error["message"]
    repo.assert_has_busy_work(branch)
    assert repo.git("rev-parse", "HEAD") == repo.base
    assert repo.git("status", "--porcelain") == ("" if committed else " M a.txt")
    assert repo.read("a.txt") == "mine\n"


@pytest.mark.parametrize("strategy", ["head", "merge-to-head"])
def test_what_the_user_does_meanwhile_stays(repo, strategy):
    def change():
        repo.write("d.txt", "committed\n")
        repo.commit("Mine")
        repo.write("d.txt", "edited\n")

    meanwhile(repo, BUSY, change, "--strategy", strategy, status=0)
    assert {"Mine", "Fix a"} < set(repo.git("log", "--format=%s").splitlines())
    assert [repo.read(f"{name}.txt") for name in "abd"] == ["fixed\n", "b\nmore\n", "edited\n"]
    assert repo.git("diff", "--cached") == ""


def test_work_does_not_go_into_another_branch(repo):
    done = meanwhile(repo, BUSY, lambda: repo.git("switch", "-qc", "other"), status=1)
    repo.assert_has_busy_work(done.json["branch"])
    repo.assert_untouched()


@on("local", "isolated")
@pytest.mark.parametrize("ending", ["failure", "interrupt"])
def test_unfinished_work_stays_on_a_branch(place, ending):
    if ending == "failure":
        done = place.agent(BUSY + "echo broken >&2; exit 3", "--strategy=merge-to-head", status=1)
        assert "exit code 3: broken" in done.error["message"]
    else:
        process = place.hold(BUSY + "hang", "--strategy=merge-to-head")
        process.send_signal(signal.SIGINT)
        done = finish(process, 130)
    assert done.json["branch"] in done.error["message"]
    place.assert_has_busy_work(done.json["branch"])
    place.assert_untouched()
    assert not place.sessions()


def test_an_interrupt_does_not_kill_git_while_it_has_the_users_index_locked(repo):
    lock = repo.path / ".git/index.lock"
    slow_git = f"""#!/bin/sh
        case "$*" in *--index-output*) : >{lock}; kill -INT $PPID; sleep 0.2; rm {lock} ;; esac
        exec {shutil.which("git")} "$@"
    """
    program = repo.sandloop.write("bin/git", slow_git)
    program.chmod(0o755)
    repo.agent("hang", env={"PATH": f"{program.parent}:{os.environ['PATH']}"}, status=130)
    assert not lock.exists()
    assert not repo.sessions()


@pytest.mark.parametrize("limit", ["--timeout", "--idle-timeout"])
def test_a_time_limit_loses_nothing(repo, limit):
    """The work is one quick write, and how far the agent got is read from its output."""
    done = repo.agent("binary new.bin; hang", limit, "1s", status=5)
    assert done.error["code"] == "E3001"
    assert "waiting" not in done.stderr or (repo.path / "new.bin").read_bytes() == BINARY


@on(*MOUNTING)
def test_work_is_recovered_after_kill_9(place, request):
    process = place.hold(BUSY + "hang")
    place.sandloop("agent", "--repo", place.path, "--recover", env=place.env)
    assert not place.branches(), "a live agent is left alone"
    process.kill()
    finish(process, -9)
    place.assert_untouched()
    for engine in {"podman", "docker"} & set(place.flags):
        request.getfixturevalue(engine).await_none_left()

    said = place.agent("true").stderr
    (branch,) = place.branches()
    assert branch in said
    place.assert_has_busy_work(branch)
    assert not place.sessions()


def test_recovery_spares_what_the_user_has_added_to_the_branch(repo):
    script = "if [ -e one ]; then touch two; hang; fi; touch one"
    process = repo.hold(script, "--max-iterations", 2)
    process.kill()
    finish(process, -9)
    (branch,) = repo.branches()
    repo.git("switch", "-q", branch)
    repo.write("mine", "")
    mine = repo.commit("Mine")
    repo.git("switch", "-q", "main")

    repo.sandloop("agent", "--repo", repo.path, "--recover", env=repo.env)
    assert repo.git("rev-parse", branch) == mine
    assert repo.git("diff", "--name-only", "main", f"{branch}-more").split() == ["one", "two"]


def test_isolated_work_stands_as_of_its_last_iteration_after_kill_9(repo):
    script = f"if [ -e c.txt ]; then {BUSY} else echo late >late; hang; fi"
    process = repo.hold(script, "--isolated", "--max-iterations", 2)
    process.kill()
    finish(process, -9)
    (branch,) = repo.branches()
    repo.assert_has_busy_work(branch)
    repo.sandloop("agent", "--repo", repo.path, "--recover", env=repo.env)
    assert not repo.sessions()
    repo.assert_has_busy_work(branch)


@on("local", "isolated")
def test_files_outlive_the_agents_git_directory(place):
    place.agent("echo new >new; rm -rf .git/* ", "--branch", "wiped")
    assert place.git("diff", "--name-status", "main", "wiped") == "A\tnew"


def test_work_comes_back_from_a_full_disk(repo):
    repo.agent(BUSY + "cat /dev/zero >/tmp/full || :", "--isolated", "--set=sandbox.disk=2M")
    repo.assert_has_busy_work("main")


def test_locked_files_are_work_and_mounts_are_not(repo):
    packages = repo.sandloop.write("packages/one", "").parent
    script = "cp 'lib [x]/one' seen; commit Seen; mkdir d; touch d/f locked; chmod 0 d locked"
    repo.agent(script, "--branch=b", f"--set=sandbox.mounts=['{packages}:/workspace/lib [x]']")
    assert repo.git("diff", "--name-only", "main", "b").split() == ["d/f", "locked", "seen"]


def test_other_branches_and_stashes_come_back(repo):
    done = repo.agent(
        "git switch -qc side; echo side >side; commit $TOKEN; git switch -q main\n"
        "echo stashed >a.txt; git stash -q",
        "--secret=TOKEN",
        env={"TOKEN": "made-up-token"},
    )
    side, stash = repo.branches()
    assert done.json["other_branches"] == [side, stash]
    assert f"a secret in {side}" in done.stderr
    assert stash not in done.stderr
    assert repo.git("show", f"{side}:side") == "side"
    assert repo.git("show", f"{stash}:a.txt") == "stashed"
    repo.assert_untouched()


@pytest.mark.parametrize("how", ["shallow", "shared", "worktree", "sha256"])
def test_other_kinds_of_checkout(repo, how):
    repo.write("b.txt", "second\n")
    repo.commit("Second")
    other = repo.sandloop.folder / "it's: other"
    if how == "worktree":
        repo.git("branch", "sandloop")
        repo.git("worktree", "add", "-q", "--detach", other)
    elif how == "sha256":
        repo.git("init", "-q", "--object-format=sha256", other)
        repo.git(
            "-C",
            other,
            "-c",
            "user.name=U",
            "-c",
            "user.email=u@u",
            "commit",
            "--allow-empty",
            "-qmS",
        )
    elif how == "shared":
        repo.git("clone", "-q", "--shared", repo.path, other)
    else:
        repo.git("clone", "-q", "--depth=1", f"file://{repo.path}", other)
    repo.path = other

    for flags in [], ["--isolated"]:
        repo.agent("git log >/dev/null; echo x >>x; commit X", *flags)
    assert repo.git("show", "HEAD:x") == "x\nx"
    assert repo.git("status", "--porcelain") == ""


@on("local")
def test_twenty_agents_at_once(place):
    """Every fourth one also writes to one file, so that some conflict."""
    ways = [[], ["--strategy=merge-to-head"], ["--isolated"], ["--branch=shared"], ["--isolated"]]
    scripts = [
        f"echo {n} >own-{n}; [ {n % 4} != 0 ] || echo {n} >a.txt; commit 'Agent {n}'"
        for n in range(20)
    ]
    running = [place.start(script, *ways[n % 5]) for n, script in enumerate(scripts)]

    for n, process in enumerate(running):
        done = finish(process, None)
        assert done.returncode == 0 or done.error["code"] == "E7001", done.stderr
        assert done.json["merged"] or n % 4 == 0 or n % 5 == 3, done.stderr
        (commit,) = done.json["commits"]
        assert (commit["author"], commit["subject"]) == (AUTHOR, f"Agent {n}")
        place.git("merge-base", "--is-ancestor", commit["id"], done.json["branch"] or "main")
    assert place.git("status", "--porcelain") == ""
    assert not place.sessions()
    place.git("fsck", "--no-dangling")


@on("local", "isolated")
def test_a_failed_agents_sandbox_is_kept(place):
    assert place.agent("true", "--keep", "failed").json["kept"] is None
    done = place.agent("echo left >left; exit 1", "--keep=failed", "--branch=try", status=1)
    kept = done.json["kept"]
    assert place.git("show", "try:left") == "left"
    place.agent("true")
    history = place.sandloop("kept", "history", kept, env=place.env).stdout
    assert "echo left" in history
    assert "gitdir" not in history

    inside = place.sandloop("kept", "enter", kept, "--", "git", "status", "--short", env=place.env)
    assert "?? left" in inside.stdout
    place.sandloop("kept", "stop", kept, env=place.env)
    assert not place.sessions()
