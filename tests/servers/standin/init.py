"""PID 1 of a sandbox, which does there what machine.py asks. The sandbox ends when it does.

It starts once for each sandbox, so it keeps to modules that load at once. A message is one byte
with descriptors, the first a memfd that holds the marshalled value, so no size is too big.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import errno
import marshal
import os
import select
import stat
import sys

TIOCSCTTY = 0x540E
MOST_DESCRIPTORS = 4


def send(channel: _socket.socket, value: object, fds: tuple[int, ...] = ()) -> None:
    with open(os.memfd_create("message"), "w+b") as holder:
        holder.write(marshal.dumps(value))  # type: ignore[arg-type]
        holder.flush()
        rights = b"".join(fd.to_bytes(4, sys.byteorder) for fd in (holder.fileno(), *fds))
        channel.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, rights)])


def receive(channel: _socket.socket) -> tuple[object, list[int]]:
    space = _socket.CMSG_SPACE(4 * MOST_DESCRIPTORS)
    _, rights, _, _ = channel.recvmsg(1, space, _socket.MSG_CMSG_CLOEXEC)
    if not rights:
        raise EOFError
    first, *fds = memoryview(rights[0][2]).cast("i")
    with open(first, "rb") as holder:
        holder.seek(0)
        return marshal.loads(holder.read()), fds


class Descriptor(int):
    """A result that is passed on, and then closed."""


def spawn(argv: list[str], env: dict[str, str], cwd: str, uid: int, *stdio: int) -> int:
    if pid := os.fork():
        return pid
    try:
        for number, fd in enumerate(stdio):
            os.dup2(fd, number)
        if os.isatty(0):
            import fcntl

            os.setsid()
            fcntl.ioctl(0, TIOCSCTTY, 0)
        for number in (_signal.SIGPIPE, _signal.SIGXFSZ):
            _signal.signal(number, _signal.SIG_DFL)
        if os.getuid() == 0:
            os.setgroups([uid])
            os.setgid(uid)
            os.setuid(uid)
        os.chdir(cwd)
        os.execvpe(argv[0], argv, env)
    except OSError as problem:
        os.write(2, os.fsencode(f"{argv[0]}: {problem.strerror}\n"))
        os._exit(127 if isinstance(problem, FileNotFoundError) else 126)
    finally:
        os._exit(126)


def give(path: str, uid: int) -> None:
    if os.getuid() == 0:
        os.chown(path, uid, uid)


def make_folders(path: str, uid: int) -> None:
    if not os.path.isdir(path):
        make_folders(os.path.dirname(path), uid)
        os.mkdir(path, 0o755)
        give(path, uid)


def create(path: str, uid: int) -> Descriptor:
    make_folders(os.path.dirname(path), uid)
    fd = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NONBLOCK, 0o644)
    if stat.S_ISREG(os.fstat(fd).st_mode):  # a device here is the host's own
        give(path, uid)
    return Descriptor(fd)


def open_file(path: str) -> Descriptor:
    return Descriptor(os.open(path, os.O_RDONLY | os.O_NONBLOCK))


def describe(path: str) -> dict[str, object]:
    own = os.lstat(path)
    return {
        "path": path,
        "mode": (os.stat(path) if os.path.exists(path) else own).st_mode,
        "size": own.st_size,
        "uid": own.st_uid,
        "gid": own.st_gid,
        "time": own.st_mtime,
        "target": os.path.realpath(path) if stat.S_ISLNK(own.st_mode) else "",
    }


def walk(folder: str, depth: int) -> list[dict[str, object]]:
    entries = []
    for path in (os.path.join(folder, name) for name in sorted(os.listdir(folder))):
        entries.append(describe(path))
        if depth > 1 and os.path.isdir(path) and not os.path.islink(path):
            entries += walk(path, depth - 1)
    return entries


def remove(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        for name in os.listdir(path):
            remove(os.path.join(path, name))
        os.rmdir(path)
    elif os.path.lexists(path):
        os.unlink(path)


def kill_tree(pid: int, number: int) -> None:
    try:
        with open(f"/proc/{pid}/task/{pid}/children") as listing:
            children = listing.read().split()
        os.kill(pid, number)
    except (FileNotFoundError, ProcessLookupError):
        return
    for child in children:
        kill_tree(int(child), number)


def dial(port: int) -> Descriptor:
    connection = _socket.socket()
    connection.settimeout(1)
    connection.connect(("127.0.0.1", port))
    return Descriptor(connection.detach())


CALLS = {
    call.__name__: call
    for call in (spawn, make_folders, create, open_file, describe, walk, remove, kill_tree, dial)
} | {"kill": os.kill, "rename": os.rename, "isdir": os.path.isdir}


def serve(channel: _socket.socket) -> None:
    message, fds = receive(channel)
    assert isinstance(message, tuple)
    name, *arguments = message
    try:
        result = CALLS[name](*arguments, *fds)  # type: ignore[operator]
    except (OSError, ValueError) as problem:
        send(channel, ("error", getattr(problem, "errno", None) or errno.EINVAL))
    else:
        if isinstance(result, Descriptor):
            fds.append(result)
            send(channel, ("result", None), (result,))
        else:
            send(channel, ("started" if name == "spawn" else "result", result))
    for fd in fds:
        os.close(fd)


def reap(channel: _socket.socket) -> None:
    try:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            send(channel, ("exit", ended))
    except ChildProcessError:
        return


def main() -> None:
    channel = _socket.socket(fileno=os.dup(0))
    woken, waker = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    os.umask(0o022)
    _signal.signal(_signal.SIGINT, _signal.SIG_DFL)  # PID 1 gets no signal that it does not handle
    _signal.signal(_signal.SIGCHLD, lambda *_: None)
    _signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
    try:
        while True:
            if woken in select.select([channel, woken], [], [])[0]:
                os.read(woken, 4096)
                reap(channel)
            if select.select([channel], [], [], 0)[0]:
                serve(channel)
    except (EOFError, ConnectionError):
        os._exit(0)


if __name__ == "__main__":
    main()
