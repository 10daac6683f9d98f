"""Nothing that an agent writes is run on the host, by sandloop's git or by the user's."""

import pytest
from agent_support import finish, on

pytest_plugins = ["agent_support"]


def trap(repo):
    """A program for the agent to plant. It leaves a mark, if it runs on the host."""
    mark = repo.sandloop.folder / "mark"
    script = f"""
    plant() {{
        mkdir -p "$(dirname "$1")"; printf '#!/bin/sh\\n: >{mark}\\n' >"$1"; chmod +x "$1"
    }}
    configure() {{
        for key in core.fsmonitor filter.x.clean filter.x.smudge diff.x.textconv core.sshCommand; do
            git config $key 'touch {mark} 2>/dev/null; cat'
        done
        for hook in post-merge post-checkout post-index-change reference-transaction pre-commit; do
            plant "$(git rev-parse --git-dir)/hooks/$hook"
        done
    }}
    """
    return mark, script


def use_git(repo):
    repo.git("status")
    repo.git("add", "-A")
    repo.git("diff", "HEAD")
    repo.git("commit", "-q", "--allow-empty", "-m", "Next")


PLANT_ALL = """
echo '* filter=x diff=x' >.gitattributes
for nested in linked loose loose/deeper; do
    git init -q $nested; echo work >$nested/file
    git -C $nested add file; git -C $nested -c user.name=A -c user.email=a@a commit -qm Nested
done
git add .gitattributes linked 2>/dev/null; git commit -qm Plant
for nested in linked loose loose/deeper .; do (cd $nested; configure); done
echo changed >linked/file
plant sed
"""


@on("local", "isolated", "host")
@pytest.mark.parametrize("killed", [False, True])
def test_settings_hooks_and_nested_repositories_stay_behind(place, killed):
    mark, script = trap(place)
    settings = place.read(".git/config")
    if killed:
        again = "[ ! -e loose ] || hang\n"
        process = place.hold(script + again + PLANT_ALL, "--max-iterations=2")
        process.kill()
        finish(process, -9)
        use_git(place)
        place.agent("true", env={"PATH": ":/usr/bin:/bin"})
        place.git("merge", "-q", "--no-edit", *place.branches())
    else:
        place.agent(script + PLANT_ALL)
    use_git(place)

    assert not mark.exists()
    assert place.read(".git/config") == settings
    assert list(place.path.rglob(".git")) == [place.path / ".git"]
    files = [place.read(f"{name}/file") for name in ("linked", "loose", "loose/deeper")]
    assert files == ["changed\n", "work\n", "work\n"]


def test_the_hosts_objects_are_read_only_and_its_git_directory_is_out_of_sight(repo):
    repo.agent(
        f"test ! -e {repo.path}; borrowed=$(cat .git/objects/info/alternates)\n"
        'test -d "$borrowed/pack"; if touch "$borrowed/x"; then exit 1; fi'
    )


def test_a_replaced_git_file_is_not_followed(repo):
    mark, script = trap(repo)
    replace = "configure; mv .git /tmp/moved; echo 'gitdir: /tmp/moved' >.git; echo new >new"
    repo.agent(script + replace, "--isolated")
    use_git(repo)
    assert not mark.exists()
    assert repo.read("new") == "new\n"


def link_a_hook(repo):
    (repo.path / ".git/hooks/pre-commit").symlink_to("../../tools/check")


def call_from_a_hook(repo):
    hook = '#!/bin/sh\n[ ! -e tools/check ] || "$PWD/tools/check"\n'
    repo.write(".git/hooks/pre-commit", hook).chmod(0o755)


def ignore_a_file(repo):
    repo.write(".git/info/exclude", ".env\n")
    repo.write("new/.env", "the only copy\n")


def setting(key, value):
    return lambda repo: repo.git("config", key, value)


HAZARDS = {
    "hooks folder": (setting("core.hooksPath", "./.githooks/"), "plant .githooks/pre-commit"),
    "link for the hooks folder": (setting("core.hooksPath", "dev/hooks"), "ln -s /tmp dev"),
    "husky": (setting("core.hooksPath", ".husky/_"), "plant .husky/pre-commit"),
    "linked hook": (link_a_hook, "plant tools/check"),
    "program of a hook": (call_from_a_hook, "plant tools/check"),
    "included settings": (setting("include.path", "../.gitconfig"), "echo '[a]' >.gitconfig"),
    "program of a filter": (setting("filter.f.clean", "sh tools/f %f"), "plant tools/f"),
    "attribute": (setting("filter.f.smudge", "false"), "echo '* filter=f' >.gitattributes"),
    "bare repository": (lambda repo: None, "git init -q --bare --template= docs"),
    "ignored file": (ignore_a_file, "mkdir new; echo theirs >new/.env"),
}


@pytest.mark.parametrize(
    ("hazard", "strategy"),
    [*((name, "head") for name in HAZARDS), ("hooks folder", "merge-to-head")],
)
def test_what_git_would_run_or_lose_waits_on_a_branch(repo, hazard, strategy):
    prepare, change = HAZARDS[hazard]
    mark, script = trap(repo)
    prepare(repo)

    done = repo.agent(script + change, "--strategy", strategy, status=1)

    assert done.error["code"] == "E7001"
    assert repo.branches() == [done.json["branch"]]
    repo.assert_untouched()
    use_git(repo)
    assert not mark.exists()


def test_ignored_files_beside_other_new_ones(repo):
    ignore_a_file(repo)
    assert repo.agent("mkdir new; touch new/beside").json["merged"]
    repo.agent("echo theirs >new/.env", status=1)
    assert repo.read("new/.env") == "the only copy\n"


def test_other_work_is_merged_and_the_users_hooks_do_not_run_on_it(repo):
    mark = repo.sandloop.folder / "mark"
    for hook in "post-merge", "reference-transaction", "post-index-change":
        repo.write(f".git/hooks/{hook}", f"#!/bin/sh\ntouch {mark}\n").chmod(0o755)
    with (repo.path / ".git/config").open("a") as settings:
        settings.write(
            '[core]\nhooksPath = .git/hooks\n[alias]\nl = log a.txt\n[filter "lfs"]\nclean = x\n'
        )

    assert repo.agent("echo '* text=auto' >.gitattributes; echo 1 >a.txt; commit A").json["merged"]
    assert not mark.exists()
