"""What a `local` sandbox's file system is made of: mounts, a rootfs, the workdir and the user."""

import os
import stat
import subprocess
import tarfile

import pytest
from conftest import wait_until
from local_support import busybox_root, python, score, settings, shell


def test_a_mount_is_read_only_and_may_be_private(each_user):
    file = each_user.write("private/data/file", "old")
    for path, mode in [(file, 0o600), (file.parent, 0o700), (file.parent.parent, 0o700)]:
        path.chmod(mode)
    changes = ["echo new >file", "touch new", "rm file", "chmod 777 file", "mv file /tmp"]
    script = "cd /mnt/a/b; cat file; " + "; ".join(f"! ({change}) || exit" for change in changes)
    done = shell(each_user, script, mounts=["private/data:/mnt/a/b"])
    assert done.stdout == "old"
    assert done.stderr.count("Read-only file system") == len(changes)
    assert (os.listdir(file.parent), file.read_text()) == (["file"], "old")


@pytest.mark.parametrize("user", ["sandbox", "root"])
def test_a_writable_mount_keeps_its_owner(each_user, user):
    folder = each_user.write("shared/file", "old").parent
    folder.chmod(0o700)
    script = "echo new >>file; mkdir made; echo made >made/file; stat -c %U . file made"
    done = shell(each_user, script, mounts=[f"{folder}:/workspace:rw"], user=user)
    assert done.stdout.split() == [user] * 3
    assert (folder / "file").read_text() == "oldnew\n"
    assert (folder / "made/file").read_text() == "made\n"
    assert {path.stat().st_uid for path in folder.rglob("*")} == {each_user.uid}


def test_a_mount_may_be_one_file(each_user):
    each_user.write("folder/in put", "in\n")
    each_user.write("folder/hidden", "")
    output = each_user.write("folder/output", "")
    mounts = ["folder/in put:/data/in", "folder/output:/data/out:rw"]
    done = shell(each_user, "cd /data; cat in >out; ls; [ ! -w in ]", mounts=mounts)
    assert (done.stdout, output.read_text()) == ("in\nout\n", "in\n")


def test_a_link_in_a_mount_resolves_inside_the_sandbox(each_user):
    secret = each_user.write("secret", "hush")
    folder = each_user.write("shown/file", "").parent
    (folder / "absolute").symlink_to(secret)
    (folder / "relative").symlink_to("../secret")
    done = shell(each_user, "cat /m/absolute /m/relative", status=1, mounts=["shown:/m"])
    assert done.stdout == ""


def test_mounts_nest_in_any_order(each_user):
    each_user.write("outer/inner/file", "covered")
    each_user.write("other/file", "inner")
    mounts = ["outer:/m:rw", "other:/m/inner"]
    for order in (mounts, mounts[::-1]):
        done = shell(each_user, "cat /m/inner/file; [ ! -w /m/inner/file ]", mounts=order)
        assert done.stdout == "inner"


def test_a_missing_mount_is_named(each_user):
    done = shell(each_user, "true", status=125, mounts=["missing:/m"])
    assert "missing" in done.stderr
    assert "No such file" in done.stderr


def test_a_virtualenv_can_be_mounted(each_user):
    venv = each_user.folder / "venv"
    subprocess.run(["/usr/bin/python3", "-m", "venv", "--without-pip", venv], check=True)
    (next(venv.glob("lib/*/site-packages")) / "installed.py").write_text("print('found')")
    script = f"{venv}/bin/python -c 'import installed, sys; print(sys.prefix)'"
    assert shell(each_user, script, mounts=[f"{venv}:{venv}"]).stdout == f"found\n{venv}\n"


def test_no_set_id_file_of_roots_can_be_made(each_user):
    """An ordinary user may make their own, as they can outside."""
    folder = each_user.write("shared/file", "").parent
    program = """import os, stat
for bit in stat.S_ISUID, stat.S_ISGID:
    mode, file = bit | 0o755, os.open("file", os.O_RDONLY)
    for make in (
        lambda: os.chmod("file", mode),
        lambda: os.fchmod(file, mode),
        lambda: os.chmod("file", mode, dir_fd=os.open(".", os.O_RDONLY)),
        lambda: os.open(f"opened{bit}", os.O_CREAT, mode),
        lambda: os.open(".", os.O_TMPFILE | os.O_RDWR, mode),
        lambda: os.mknod(f"node{bit}", stat.S_IFREG | mode),
    ):
        try: make(); print("made")
        except PermissionError: print("refused")
os.chmod("file", 0o755)
"""
    outcomes = python(each_user, program, mounts=["shared:/workspace:rw"]).split()
    if each_user.uid == 0:
        assert outcomes == ["refused"] * 12
        assert [path.stat().st_mode for path in folder.iterdir()] == [stat.S_IFREG | 0o755]
    else:
        assert outcomes[0] == "made"


def pack(folder, name):
    """A tar as an image's export is: all root's, with a hard link and a device."""

    def as_root(entry):
        entry.uid = entry.gid = 0
        return entry

    path = folder.parent / name
    os.link(folder / "bin/busybox", folder / "bin/linked")
    device = tarfile.TarInfo("./dev/console")
    device.type = tarfile.CHRTYPE
    with tarfile.open(path, "w:" + name.partition(".tar")[2][1:]) as archive:
        archive.add(folder, ".", filter=as_root)
        archive.addfile(device)
    return path


@pytest.mark.parametrize("form", ["folder", "root.tar", "root.tar.gz", "root.tar.xz"])
def test_a_rootfs_is_fresh_for_each_attempt(each_user, form):
    folder = busybox_root(each_user.folder)
    release = each_user.write("root/etc/release", "old\n")
    os.chown(release, -1, each_user.uid if os.getuid() == 0 else -1)  # a foreign group bars writing
    (folder / "absolute").symlink_to("/etc/release")
    rootfs = folder if form == "folder" else pack(folder, form)
    temporary = each_user.write("tmp/kept", "").parent
    script = "[ ! -e /usr ]; cat /absolute; echo new >/etc/release; touch /new /tmp/a ~/a; pwd"

    scripts, env = dict.fromkeys("abc", script), {"TMPDIR": temporary}
    results = score(each_user, scripts, "--jobs", 2, env=env, sandbox={"rootfs": rootfs})
    assert [result["stdout"] for result in results.values()] == ["old\n/workspace\n"] * 3
    assert (folder / "etc/release").read_text() == "old\n"
    assert sorted(os.listdir(folder)) == ["absolute", "bin", "etc"]
    assert os.listdir(temporary) == ["kept"]


def test_a_rootfs_takes_mounts_and_limits(each_user):
    each_user.write("data/file", "mounted")
    sandbox = {"rootfs": busybox_root(each_user.folder), "mounts": ["data:/data"], "disk": "1M"}
    script = "cat /data/file; head -c 2000000 /dev/zero | cat >/big"
    done = shell(each_user, script, status=1, **sandbox)
    assert done.stdout == "mounted"
    assert "No space left" in done.stderr


def test_the_workdir_is_writable_whoever_owns_it_in_the_rootfs(each_user):
    rootfs = busybox_root(each_user.folder)
    for folder in ("workspace", "app", "home/sandbox"):
        (rootfs / folder).mkdir(parents=True)
        (rootfs / folder / "file").write_text("kept")
    for workdir in ("/workspace", "/app"):
        done = shell(each_user, "touch new ~/new; cat file", rootfs=rootfs, workdir=workdir)
        assert done.stdout == "kept"
    shell(each_user, "touch /app/a/b/new", rootfs=rootfs, workdir="/app/a/b")

    (rootfs / "link").symlink_to("home")
    shell(each_user, "touch /home/app/new", rootfs=rootfs, workdir="/link/app")


def test_an_unpacked_rootfs_is_removed_after_kill_9(each_user):
    rootfs = pack(busybox_root(each_user.folder), "root.tar")
    temporary = each_user.write("tmp/kept", "").parent
    words = ("exec", *settings(rootfs=rootfs), "--", "sh", "-c", "echo up; sleep 600")
    with each_user.start(*words, env={"TMPDIR": temporary}) as process:
        try:
            assert process.stdout.readline() == b"up\n"
            assert len(os.listdir(temporary)) == 2
        finally:
            process.kill()
    wait_until(lambda: os.listdir(temporary) == ["kept"])


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("missing", "No such file"),
        ("text", "neither a folder nor a tar"),
        ("cut", "read the archive"),
        ("climbing", "leads out"),
        ("linked", "leads out"),
    ],
)
def test_a_bad_rootfs_is_refused_and_leaves_nothing(each_user, fault, message):
    temporary = each_user.write("tmp/kept", "").parent
    path = each_user.folder / "root.tar"
    if fault == "text":
        path.write_text("This is no archive.\n" * 100)
    elif fault == "cut":
        os.truncate(pack(busybox_root(each_user.folder), path.name), 100_000)
    elif fault != "missing":
        link = tarfile.TarInfo("link")
        link.type, link.linkname = tarfile.SYMTYPE, str(temporary)
        with tarfile.open(path, "w") as archive:
            archive.addfile(link)
            archive.addfile(tarfile.TarInfo("link/out" if fault == "linked" else "../../out"))

    done = shell(each_user, "true", status=125, env={"TMPDIR": temporary}, rootfs=path)
    assert "root.tar" in done.stderr
    assert message in done.stderr
    assert os.listdir(temporary) == ["kept"]


def test_the_workdir_and_the_user_can_be_chosen(each_user):
    keys = {"sandbox": {"workdir": "/srv/my app", "user": "root"}}
    result = score(each_user, {"a": "pwd; id -un; echo ~; stat -c %U main.sh ."}, **keys)["a"]
    assert result["stdout"].splitlines() == ["/srv/my app", "root", "/root", "root", "root"]


@pytest.mark.parametrize(
    ("sandbox", "message"),
    [
        ({"workdir": "/m/new", "mounts": [".:/m"]}, "Read-only file system"),
        ({"workdir": "relative"}, "absolute"),
        ({"user": "daemon"}, "root or sandbox"),
        ({"cpus": 1}, "E3004"),
        ({"image": "debian"}, "E3004"),
    ],
)
def test_what_it_cannot_do_is_refused(sandloop, sandbox, message):
    done = shell(sandloop, "echo ran", status=125, **sandbox)
    assert (done.stdout, message in done.stderr) == ("", True), done.stderr
