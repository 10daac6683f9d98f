"""`--keep` and `sandloop kept`, where what is kept is the saved workdir."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import REPO
from engines import BUSYBOX
from keep_support import FAILING, NOTES_PATCH, Keeper, OnEveryProvider

FORMAT_1 = REPO / "tests/fixtures/kept-format-1"
OLD_ID = "0123456789ab"


@pytest.fixture
def keeper(sandloop):
    return Keeper(sandloop)


@pytest.fixture
def old(keeper):
    """With a registry that the first release wrote."""
    shutil.copytree(FORMAT_1, keeper.registry)
    return keeper


class TestLocal(OnEveryProvider):
    pass


def test_on_host_nothing_stays_in_the_temporary_folder(sandloop):
    temporary = sandloop.write("tmp/.keep", "").parent
    keeper = Keeper(sandloop, ["--provider", "host"], {"TMPDIR": temporary})
    kept = keeper.keep()
    keeper.shell(kept, "echo four >> notes.txt")
    assert keeper.shell(kept, "cat notes.txt").stdout == "one\n2\nthree\nfour\n"
    assert os.listdir(temporary) == [".keep"]
    keeper.stop(kept)


def test_a_fresh_grade_keeps_the_sandbox_in_which_the_failure_can_be_run_again(keeper):
    grade = {"fresh": True, "carry": ["work"], "files": {"test": "grep 2 work"}, "run": "sh test"}
    kept = keeper.keep({"run": "echo 1 | tee work >scratch", "grade": grade})
    assert keeper.shell(kept, "ls; sh test", status=1).stdout == "test\nwork\n"
    assert [change["path"] for change in keeper.json("diff", kept)["changes"]] == ["test", "work"]


def test_the_flag(keeper):
    keeper.run({"run": "true"})
    assert keeper.ids() == []
    assert keeper("kept", "list").stdout == "No sandboxes are kept.\n"
    assert keeper.keep({"run": "true"}, keep="ALL") in keeper("kept", "list").stdout
    assert "neither failed nor all" in keeper.run(FAILING, keep="some", status=2).stderr
    blocked = {"SANDLOOP_STATE": keeper.sandloop.write("a-file", "")}
    assert "SANDLOOP_STATE" in keeper.run(FAILING, env=blocked, status=1).stderr


def test_the_registry_is_private_and_under_the_state_folder(keeper):
    home = keeper.sandloop.folder / "home"
    keeper.run(FAILING, env={"SANDLOOP_STATE": None, "XDG_STATE_HOME": "", "HOME": home})
    (entry,) = (home / ".local/state/sandloop/kept").iterdir()
    assert not any(path.stat().st_mode & 0o077 for path in [entry.parent, entry, *entry.iterdir()])


def test_the_workdir_comes_back_as_it_was(each_user):
    keeper = Keeper(each_user)
    describe = "find . -mindepth 1 -printf '%p %y %m %l %Ts\\n' | grep -v ' l ' | sort; md5sum big"
    script = f"""
        mkdir -p a/b empty && echo x > 'a/b/new
line' && printf y > "$(printf 'not\\377utf8')" && chmod 500 a/b a/b/*
        head -c 700000 /dev/urandom > big && touch -d 2001-01-01 a big && ln -s /etc/shadow out
        ({describe}) > /tmp/list && mv /tmp/list a/.list && touch -d 2001-01-01 a
        mkfifo pipe && echo z > locked && chmod 0 locked; exit 1"""
    assert "are not saved" in keeper.run({"run": script}).stderr
    (kept,) = keeper.ids()
    check = f"({describe}) | grep -av /.list | cmp - a/.list && readlink out"
    assert keeper.shell(kept, check).stdout == "/etc/shadow\n"
    keeper.stop(kept)


def test_limits_and_mounts_hold_again_and_no_mount_is_written_over(keeper):
    data = keeper.sandloop.write("data/file", "first")
    sandbox = {"mounts": ["data:/workspace/in/data:rw"], "disk": "1M", "ttl": "1h"}
    kept = keeper.keep(
        {"sandbox": sandbox, "run": "echo second > in/data/file; echo x > in/own; exit 1"}
    )
    assert [change["path"] for change in keeper.json("diff", kept)["changes"]] == ["in/own"]
    data.write_text("third\n")
    script = "cat in/own in/data/file; ! head -c 2000000 /dev/zero > /tmp/big"
    assert keeper.shell(kept, script, cwd="/").stdout == "x\nthird\n"


def test_a_full_disk_and_a_root_file_system_come_back(keeper):
    keeper.sandloop.write("root/workspace/deleted", "")
    busybox = keeper.sandloop.write("root/bin/sh", Path(BUSYBOX).read_bytes())
    busybox.chmod(0o755)
    sandbox = {"rootfs": "root", "disk": "1M"}
    kept = keeper.keep({"sandbox": sandbox, "run": "rm deleted; cat /dev/zero > full"})
    assert keeper.shell(kept, "ls; test -s full", cwd="/").stdout == "full\n"


def test_a_mounted_workdir_is_compared_but_not_saved(keeper):
    notes = keeper.sandloop.write("repo/notes.txt", "one\ntwo\nthree\n")
    kept = keeper.keep({"sandbox": {"mounts": ["repo:/workspace:rw"]}, "run": FAILING["run"]})
    notes.write_text("the user's\n")
    assert keeper.shell(kept, "cat notes.txt").stdout == "the user's\n"
    assert keeper("kept", "diff", kept).stdout == NOTES_PATCH
    keeper.stop(kept)
    assert notes.read_text() == "the user's\n"


@pytest.mark.parametrize(
    ("workdir", "target"), [("/link", "/real"), ("/real", "/link"), ("/bin/../real", "/real")]
)
def test_a_mount_under_another_name_is_not_written_over(keeper, workdir, target):
    keeper.sandloop.write("root/real/.keep", "")
    keeper.sandloop.write("root/bin/sh", Path(BUSYBOX).read_bytes()).chmod(0o755)
    (keeper.sandloop.folder / "root/link").symlink_to("real")
    notes = keeper.sandloop.write("repo/notes.txt", "old")
    sandbox = {"rootfs": "root", "workdir": workdir, "mounts": [f"repo:{target}:rw"]}
    kept = keeper.keep({"sandbox": sandbox, "run": "exit 1"})
    notes.write_text("the user's")
    refusal = keeper.shell(kept, "true", status=1).stderr
    assert "is not a real path" in refusal
    assert "workspace.tar" in refusal
    assert notes.read_text() == "the user's"


def test_a_file_that_keeps_moving_is_saved_once(keeper):
    program = """
import glob, itertools, os
(here,) = glob.glob("*/file")
open("/tmp/up", "w")
for n in itertools.count():
    os.rename(here, here := f"{n * 7 % 50}/file")"""
    move = f"python3 -c '{program}' & until [ -e /tmp/up ]; do sleep 0.01; done"
    kept = keeper.keep({"run": f"mkdir $(seq 0 49); touch 0/file; {move}; exit 1"})
    keeper.shell(kept, f"ls */file | wc -l | grep -qx 1 || exit; {move}")
    assert keeper.shell(kept, "ls */file | wc -l").stdout == "1\n"


def test_git_can_apply_the_diff(keeper):
    files = {
        "edit": "".join(f"{n}\n" for n in range(40)),
        "gone": "x\n",
        "run.sh": "",
        "link": "l\n",
    }
    script = """
        sed -i '3d; 30s/$/ é\\r/' edit; rm gone link; ln -s edit link; chmod +x run.sh; : > empty
        mkdir 'a b'; printf 'no\\033end' > 'a b/"q"'; echo x > "$(printf 'odd\\377\\tname')" """
    kept = keeper.keep({"files": files, "run": script + "\nexit 1"})
    for side in ("patched", "direct"):
        for name, text in files.items():
            folder = keeper.sandloop.write(f"{side}/{name}", text).parent
    subprocess.run(["sh", "-c", script], cwd=folder, check=True)
    patch = keeper("kept", "diff", "--raw", kept, text=False).stdout
    subprocess.run(["git", "apply"], input=patch, cwd=folder / "../patched", check=True)
    subprocess.run(["diff", "-r", "--no-dereference", ".", "../patched"], cwd=folder, check=True)
    assert os.access(folder / "../patched/run.sh", os.X_OK)


def test_binary_and_large_files_are_named_and_gits_own_left_out(keeper):
    script = "printf '\\0' > a.bin; seq 300000 > big; mkdir .git; echo x > .git/config; exit 1"
    kept = keeper.keep({"run": script})
    changes = keeper.json("diff", kept)["changes"]
    assert [(c["path"], c["change"], c["named_only"]) for c in changes] == [
        ("a.bin", "added", True),
        ("big", "added", True),
    ]
    assert "Binary files /dev/null and b/a.bin differ\n" in keeper("kept", "diff", kept).stdout
    raw = keeper("kept", "diff", "--raw", kept)
    assert raw.stdout == ""
    assert re.findall("leaves out ([^,]+)", raw.stderr) == ["a.bin", "big"]


def test_what_a_sandbox_wrote_stays_text(keeper):
    evil = "\x1b]0;title\x07\u202e\r##[error]"
    job = {"tasks": [{"id": evil}], "run": f"printf '{evil}\\tend\\n' > '{evil}'; exit 1"}
    kept = keeper.keep(job)
    for words in (["list"], ["diff", kept], ["history", kept]):
        shown = keeper("kept", *words, text=False).stdout.decode()
        assert "title" in shown
        assert not [part for part in ("\x1b", "\x07", "\u202e", "\r", "##[") if part in shown]


def test_no_secret_is_recorded(keeper):
    secret = "first-line-of-it\nsecond-line-of-it"
    run = {"run": f': "{secret}"; echo "key: $KEY" > out; : > "$KEY"; exit 1', "secrets": ["KEY"]}
    kept = keeper.keep({"run": run}, env={"KEY": secret})
    assert not [f for f in keeper.registry.glob("*/*") if b"-line-of-it" in f.read_bytes()]
    assert ': "***"; echo' in keeper("kept", "history", kept).stdout
    assert "+key: ***\n" in keeper("kept", "diff", kept).stdout
    assert keeper.shell(kept, 'cat out; echo "[$KEY]"').stdout == f"key: {'*' * len(secret)}\n[]\n"


def test_history_has_each_ending(keeper):
    job = {"setup": [["echo", "it's", "a b"]], "run": {"run": "sleep 600", "timeout": "100ms"}}
    rows = keeper("kept", "history", keeper.keep(job)).stdout.splitlines()
    cells = [re.split("  +", row) for row in rows[1:]]
    assert [(phase, ending, command) for phase, ending, _, command in cells] == [
        ("setup", "exit 0", "echo 'it'\\''s' 'a b'"),
        ("run", "timed_out", "sleep 600"),
    ]


def test_a_save_that_fails_leaves_the_earlier_one(old):
    lost = old.shell(OLD_ID, "rm notes.txt; truncate -s 1T sparse", status=1)
    assert "are lost" in lost.stderr
    assert old.shell(OLD_ID, "ls").stdout == "notes.txt\nsetup.txt\n"


def test_an_entry_of_format_1_opens(old):
    (entry,) = old.json("list")["kept"]
    assert (entry["id"], entry["state"], entry["attempt"]) == (OLD_ID, "saved", "t#0")
    assert old("kept", "diff", OLD_ID).stdout == NOTES_PATCH
    assert old.json("history", OLD_ID)["commands"][1]["argv"][2] == FAILING["run"]
    script = 'cat setup.txt -; echo "$GREETING"'
    assert old.shell(OLD_ID, script, stdin="piped\n").stdout == "ready\npiped\nhello\n"
    assert old("kept", "enter", OLD_ID, stdin="pwd").stdout == "/workspace\n"
    old.stop(OLD_ID)


def test_ids(old):
    shutil.copytree(old.registry / OLD_ID, old.registry / "01ffffffffff")
    assert old("kept", "diff", "0123456789AB").stdout == NOTES_PATCH
    for wrong in ("01", "9", "", "../kept/" + OLD_ID, OLD_ID + "0"):
        assert "E6001" in old("kept", "history", wrong, status=4).stderr
    error = json.loads(old("kept", "stop", "012", "9", "--json", status=4).stderr)["error"]
    assert error["code"] == "E6001"
    old("kept", "stop", status=2)
    old("kept", "stop", "--all", "012", status=2)
    assert old.json("stop", "--all") == {"format": 1, "stopped": [OLD_ID, "01ffffffffff"]}
    assert old.ids() == []


@pytest.mark.parametrize(
    ("text", "problem"),
    [('{"format": 2}', "newer sandloop"), ('{"format": 1, "prov', "entry.json"), ("", "empty")],
)
def test_an_entry_that_cannot_be_read_holds_up_no_other(old, text, problem):
    old.sandloop.write("state/kept/000000000000/entry.json", text)
    assert [entry["state"] for entry in old.json("list")["kept"]] == ["unreadable", "saved"]
    assert problem in old("kept", "enter", "00", status=1).stderr
    assert old("kept", "stop", "--all", status=1).stdout == f"Stopped {OLD_ID}\n"
    old("kept", "stop", "--forget", "00")
    assert old.ids() == []


def test_what_a_dead_process_had_half_written_is_cleared(old):
    old.sandloop.write("state/kept/.sandloop-aaaaaaaaaaaa/entry.json", "{")
    old.sandloop.write("state/kept/.mine", "")
    old("gc", "--provider", "local")
    assert old.ids() == [".mine", OLD_ID]
