"""What code in a `local` sandbox cannot reach. Each test sets up the thing that it guards."""

# ruff: noqa: F811
import ctypes
import dataclasses
import errno
import json
import os
import socket
import termios

import pytest
from local_support import Warm, each_way, python, run_once, score, shell, write_job  # noqa: F401

as_both_users = pytest.mark.parametrize("user", ["sandbox", "root"])


@as_both_users
def test_the_users_files_are_out_of_sight(each_way, user):
    secret = each_way.write("secret-of-the-user", "hush")
    script = f"""
        for root in "" /.. /proc/self/root /proc/self/cwd/../.. /usr/.. /proc/1/root; do
            cat "$root{secret}" || true
        done
        find / -path /usr -prune -o -path /proc -prune -o -name {secret.name} -print
        find /tmp /workspace "$HOME" -mindepth 1
        ls -d /var /run /sys /opt /mnt /etc/shadow /etc/ssh /etc/ssl/private /etc/machine-id || true
    """
    home = {"HOME": each_way.folder}
    assert shell(each_way, script, env=home, user=user).stdout == ""


@as_both_users
def test_the_users_environment_and_descriptors_stay_outside(each_way, user):
    script = "env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; ls -l /proc/[0-9]*/fd/; true"
    with each_way.write("hush", "").open() as inherited:
        done = run_once(
            each_way,
            ["sh", "-c", script],
            {"user": user},
            env={"API_KEY": "hush", "PATH": os.environ["PATH"] + ":/hush"},
            pass_fds=[inherited.fileno()],
        )
    assert "PATH=/usr/local/sbin" in done.stdout
    assert "hush" not in done.stdout


@as_both_users
def test_nothing_is_written_to_the_host(each_way, user):
    """Not even to a folder that anyone may write to."""
    kept = each_way.write("open/kept", "old")
    kept.chmod(0o666)
    kept.parent.chmod(0o777)
    shell(each_way, f"mkdir -p {kept.parent}; echo new | tee {kept} {kept}.new", user=user)
    assert (os.listdir(kept.parent), kept.read_text()) == (["kept"], "old")


@as_both_users
def test_all_that_comes_from_the_host_is_read_only(each_way, user):
    table = shell(each_way, "cat /proc/self/mountinfo", user=user, network="all").stdout
    mounts = {line.split()[4]: line.split()[5].split(",") for line in table.splitlines()}
    devices = {f"/dev/{name}" for name in ("null", "zero", "full", "random", "urandom", "tty")}
    writable = {path for path, options in mounts.items() if "ro" not in options}
    assert writable - devices <= {"/", "/proc", "/proc/keys", "/dev/pts"}
    assert {"ro", "nosuid", "nodev"} <= set(mounts["/usr"])


@as_both_users
def test_it_is_never_the_hosts_root(each_way, user):
    mapping = shell(each_way, "cat /proc/self/uid_map", user=user).stdout.split()
    inner = "0" if user == "root" else "1000"
    outer = "1000" if isinstance(each_way, Warm) else str(each_way.uid or 65534)  # it is nested
    assert mapping == [inner, outer, "1"]
    shell(each_way, "[ ! -w /proc/sys/kernel/core_pattern ]", user=user)


def test_the_hosts_processes_are_out_of_sight(each_way):
    with dataclasses.replace(each_way, binary="sleep").start("600") as sleeper:
        try:
            script = f"kill -0 {sleeper.pid} && echo found; exec cat /proc/[0-9]*/comm"
            names = shell(each_way, script).stdout.split()
        finally:
            sleeper.kill()
    assert set(names) == {"sandloop-guest", "cat"}


@pytest.mark.parametrize("network", [None, "none", "all"])
@pytest.mark.parametrize("family", [socket.AF_INET, socket.AF_UNIX], ids=["tcp", "abstract"])
def test_a_listener_on_the_host_needs_network_all(each_way, family, network):
    with socket.socket(family) as listener:
        listener.bind(("127.0.0.1", 0) if family == socket.AF_INET else "")
        listener.listen()
        address = listener.getsockname()
        program = f"import socket; print(socket.socket({family.value}).connect_ex({address!r}))"
        result = int(python(each_way, program, **({"network": network} if network else {})))

        listener.setblocking(False)
        if network == "all":
            assert result == 0
            listener.accept()[0].close()
        else:
            assert result == errno.ECONNREFUSED
            pytest.raises(BlockingIOError, listener.accept)


def test_it_has_a_loopback_of_its_own_and_no_other_interface(each_way):
    program = """import socket
server = socket.create_server(("localhost", 0))
socket.create_connection(server.getsockname())
print(socket.if_nameindex())
"""
    assert python(each_way, program) == "[(1, 'lo')]\n"


def test_nothing_is_left_for_the_next_attempt(each_way):
    """Each attempt looks for what the one before it left, and then leaves the same.

    The last ones get sandboxes that were built ahead.
    """
    script = """
        for file in /left /tmp/left /dev/shm/left ~/left left; do [ ! -e $file ]; : >$file; done
        [ -z "$(grep -lx sleep /proc/[0-9]*/comm)" ]
        [ $(wc -l </proc/sysvipc/sem) = 1 ]
        ipcmk --semaphore 1
        python3 -c 'if True:
            import os, socket
            kept = socket.create_server(("127.0.0.1", 8000)), socket.socket(socket.AF_UNIX)
            kept[1].bind("\\0left")
            for one in kept: one.set_inheritable(True)
            os.system("setsid sleep 600 &")'
    """
    results = score(each_way, dict.fromkeys("abcdef", script), "--jobs", 1)
    assert [(result["verdict"], result["stderr"]) for result in results.values()] == [
        ("passed", "")
    ] * 6


def errnos(user, calls, /, **options):
    """Make raw system calls in a sandbox, and return the errno of each, or 0."""
    number = ctypes.CDLL("libseccomp.so.2").seccomp_syscall_resolve_name
    raw = [(number(name.encode()), *map(int, args), 0, 0, 0, 0, 0, 0)[:7] for name, *args in calls]
    program = f"""import ctypes
call = ctypes.CDLL(None, use_errno=True).syscall
for raw in {raw}:
    print(ctypes.get_errno() if call(*map(ctypes.c_long, raw)) < 0 else 0)
"""
    return dict(zip(calls, map(int, python(user, program, **options).split()), strict=True))


@as_both_users
def test_the_filter_refuses_its_calls(each_way, user):
    """The arguments are null or invalid, so a call that got through would do nothing."""
    new_user, share_files, upper_half = 0x10000000, 0x200, 1 << 32
    names = """mount umount2 pivot_root open_tree move_mount fsopen fspick mount_setattr setns
        open_by_handle_at add_key keyctl request_key syslog bpf perf_event_open userfaultfd"""
    denied = [(name, -1) for name in names.split()] + [
        ("clone", new_user | share_files),
        ("unshare", new_user | 1),
        ("socket", socket.AF_VSOCK, -1),
        ("socket", socket.AF_VSOCK | upper_half, -1),
        ("socket", socket.AF_ALG, -1),
        ("ioctl", -1, termios.TIOCSTI),
        ("ioctl", -1, termios.TIOCSTI | upper_half),
        ("ioctl", -1, termios.TIOCLINUX),
    ]
    expected = dict.fromkeys(denied, errno.EPERM) | {
        ("clone3",): errno.ENOSYS,
        ("io_uring_setup",): errno.ENOSYS,
        ("socket", socket.AF_INET, -1): errno.EINVAL,
        ("ioctl", -1, termios.FIONREAD): errno.EBADF,
        ("unshare", 0): 0,
    }
    assert errnos(each_way, expected, user=user) == expected


def test_memory_that_sampling_cannot_see_is_refused(each_way):
    calls = [("memfd_create",), ("memfd_secret", -1), ("shmget",), ("msgget", 1)]
    results = errnos(each_way, calls, env={"SANDLOOP_CGROUP": "off"})
    assert results == dict.fromkeys(calls, errno.ENOSYS)


@as_both_users
def test_calls_aimed_at_the_guest_are_refused(each_way, user):
    def aimed_at(pid):
        names = "prlimit64 sched_setaffinity sched_setattr sched_setparam sched_setscheduler"
        priorities = [("setpriority", os.PRIO_PROCESS, pid, 19), ("ioprio_set", 1, pid)]
        return [(name, pid) for name in names.split()] + priorities

    attach, whole_user = 16, [("setpriority", os.PRIO_USER, 7), ("ioprio_set", 3, 7)]
    refused = [*aimed_at(1), *aimed_at(1 | 1 << 32), *whole_user, ("ptrace", attach, 1)]
    results = errnos(each_way, refused + aimed_at(0), user=user)
    assert [call for call, result in results.items() if result == errno.EPERM] == refused


@as_both_users
def test_the_guests_files_in_proc_are_closed(each_way, user):
    script = """
        for pid in 1 $PPID; do
            for name in mem environ fd/0 fd/3 fd/4 fd/5; do
                if (: </proc/$pid/$name); then echo read $pid/$name; fi
            done
            for name in mem oom_score_adj comm; do
                if (: >>/proc/$pid/$name); then echo wrote $pid/$name; fi
            done
        done
    """
    assert shell(each_way, script, user=user).stdout == ""


def in_own_namespace(user, limit, *words, mapping=("-Ur",), **options):
    """Run sandloop in a user namespace of the test's, one of whose limits is lowered."""
    name, value = limit.split("=")
    lower = f'echo {value} >/proc/sys/user/{name} && exec "$@"'
    unshare = dataclasses.replace(user, binary="unshare")
    return unshare(*mapping, "sh", "-c", lower, "sh", user.binary, *words, **options)


def test_forbidden_user_namespaces_are_explained(each_user):
    forbidden = "max_user_namespaces=0"
    fix = "sudo sysctl -w user.max_user_namespaces="
    for words, status in [(("exec", "--", "echo", "ran"), 125), (("provider", "doctor"), 1)]:
        done = in_own_namespace(each_user, forbidden, *words, status=status)
        assert "E2006" in done.stderr
        assert "this system forbids user namespaces" in done.stderr
        assert fix in done.stderr
        assert "ran" not in done.stdout.split()

    done = in_own_namespace(each_user, forbidden, "provider", "doctor", "--json", status=1)
    step = json.loads(done.stdout)["steps"][-1]
    assert (step["name"], step["ok"], step["error"]["code"]) == ("create", False, "E2006")
    assert fix in step["error"]["suggestion"]


def test_rationed_namespaces_are_queued_for(each_way):
    job = write_job(each_way, {"a": "sleep 0.1"}, repeat=8)
    done = in_own_namespace(
        each_way,
        "max_net_namespaces=2",
        *("run", job, "--jobs", 8, "--json"),
        mapping=("--map-user=1", "--map-group=1", "--keep-caps"),
        env={"SANDLOOP_RETRY_DELAY": "50ms", "SANDLOOP_CGROUP": "off"},
    )
    assert json.loads(done.stdout)["passed"] == 8
    assert "waiting for room" in done.stderr
