"""The warm parent: a Python that starts once, and forks a command into each sandbox that asks.

parent.c starts it, and warm.c asks. A request is only descriptors. The parent forks a keeper, which
enters the sandbox, gives up what the guest gave up, and forks the command. Only the command reads
its arguments, and until it says that it has started, it may leave the work to a cold start.
"""

import sys

NEW_MAIN = {name: value for name, value in globals().items() if name.startswith("__")}
AT_START = frozenset(sys.modules)
HAS_SCRIPT_PATH = not (sys.flags.isolated or getattr(sys.flags, "safe_path", False))
CALL_SETNS = int(sys.argv[1])

if sys.version_info < (3, 9) or sys.implementation.name != "cpython":  # noqa: UP036
    sys.exit("it must be CPython 3.9 or later")
if HAS_SCRIPT_PATH:
    del sys.path[0]
for module_name in sys.argv[2:]:
    __import__(module_name)
VISIBLE = frozenset(sys.modules)  # what is imported from here on is hidden from programs

import _signal  # type: ignore[import-not-found]
import _socket
import _thread
import atexit
import ctypes
import gc
import os
import resource
import struct

REQUESTS, ALIVE = 3, 4
MOST_FDS, MOST_BYTES = 16, 65536
REPORT = struct.Struct("=iiQQ?7x")  # struct report, in keeper.h
EXITED, SIGNALLED = 1, 2
SET_DUMPABLE, SET_NAME, GET_NAME, SET_SECCOMP, DROP_BOUND, SET_SUBREAPER = 4, 15, 16, 22, 24, 36
CLOSE_AFTER = 1

libc = ctypes.PyDLL(None)  # with the interpreter's own functions; calls keep the GIL
libc.fopen.restype = libc.fdopen.restype = ctypes.c_void_p
libc.signal.argtypes = [ctypes.c_int, ctypes.c_void_p]
libc.PyRun_SimpleFileExFlags.argtypes = [
    ctypes.c_void_p,
    ctypes.c_char_p,
    ctypes.c_int,
    ctypes.c_void_p,
]

ALL_SIGNALS, NO_SIGNALS = b"\xff" * 128, bytes(128)
CAPABILITY_HEADER, NO_CAPABILITIES = struct.pack("=Ii", 0x20080522, 0), bytes(24)
# The one rule by which the parent's filter falls short of a sandbox's: setns fails with EPERM.
RULES = ((0x20, 0, 0, 0), (0x15, 0, 1, CALL_SETNS), (6, 0, 0, 0x50001), (6, 0, 0, 0x7FFF0000))
INSTRUCTIONS = ctypes.create_string_buffer(b"".join(struct.pack("=HBBI", *rule) for rule in RULES))
FILTER = struct.pack("@HP", len(RULES), ctypes.addressof(INSTRUCTIONS))
OWN_NAME = ctypes.create_string_buffer(16)


class ColdError(Exception):
    """Only a new interpreter would do the right thing."""


def must(result: int) -> None:
    if result != 0:
        raise ColdError


# The parent.


def refuse_what_forks_would_share() -> None:
    if _thread._count():
        sys.exit("a preloaded module has started a thread")
    for name in os.listdir("/proc/self/fd"):
        if int(name) > ALIVE and os.path.exists(path := f"/proc/self/fd/{name}"):
            sys.exit(f"a preloaded module keeps {os.readlink(path)} open")
    with open("/proc/self/smaps", "rb") as maps:
        if any(line.startswith(b"VmFlags:") and b" sh " in line for line in maps):
            sys.exit("a preloaded module keeps shared memory")


def stamp(path: str) -> int:
    return os.stat(path).st_mtime_ns if os.access(path, os.F_OK) else -1


def what_the_start_depended_on() -> dict[str, int]:
    """Paths whose change would have a new interpreter start otherwise."""
    folder, name = os.path.split(sys.executable)
    searched = os.get_exec_path()
    earlier = searched[: searched.index(folder)] if folder in searched else []
    paths = [sys.executable, *(os.path.join(one, name) for one in earlier)]
    user_site = getattr(sys.modules.get("site"), "USER_SITE", None)
    return {path: stamp(path) for path in paths + [user_site] * bool(user_site)}


def await_request() -> tuple[bytes, list[int]]:
    """Returns only in a keeper."""
    requests = _socket.socket(fileno=REQUESTS)
    room = _socket.CMSG_SPACE(4 * MOST_FDS)
    libc.signal(_signal.SIGCHLD, 1)  # ignored, so that keepers leave no corpses
    gc.collect()
    gc.freeze()  # or the first collection of each command would copy every page
    os.write(ALIVE, b"!")
    while True:
        flags, ancillary, _, _ = requests.recvmsg(1, room)
        if not flags:
            os._exit(0)
        fds = memoryview(ancillary[0][2]).cast("i").tolist()
        if libc.setns(fds[4], 0) == 0 and libc.fork() == 0:
            requests.detach()
            return flags, fds
        for fd in fds:
            os.close(fd)


# The keeper, which does what keeper.c and isolate.c do for a cold command.


def enter_sandbox(flags: bytes, fds: list[int]) -> None:
    """`fds` are the link, stdio, the namespaces with pids' first, and perhaps a cgroup."""
    libc.sigprocmask(_signal.SIG_SETMASK, ALL_SIGNALS, None)
    libc.signal(_signal.SIGCHLD, 0)
    others = fds[5:]
    if flags == b"\1":
        os.write(others.pop(), b"0")
    for namespace in others:
        must(libc.setns(namespace, 0))
    for fd, target in zip(fds, (REQUESTS, 0, 1, 2)):  # noqa: B905
        os.dup2(fd, target)
    os.closerange(ALIVE, max(fds) + 1)

    prctl = libc.prctl
    capability = 0
    while prctl(DROP_BOUND, capability) == 0:
        capability += 1
    must(capability == 0 or libc.capset(CAPABILITY_HEADER, NO_CAPABILITIES))
    must(prctl(SET_SECCOMP, 2, FILTER) or prctl(SET_SUBREAPER, 1))
    prctl(SET_NAME, b"sandloop-guest")


def reap_finished() -> bool:
    """Returns whether no child is left."""
    while (ended := libc.waitpid(-1, None, os.WNOHANG)) > 0:
        pass
    return bool(ended)


def keep(command: int) -> None:
    os.closerange(0, REQUESTS)
    while (ended := os.wait())[0] != command:
        pass
    code = os.waitstatus_to_exitcode(ended[1])
    last = reap_finished()
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_ms = int(1000 * (used.ru_utime + used.ru_stime))
    os.write(REQUESTS, REPORT.pack(SIGNALLED if code < 0 else EXITED, abs(code), cpu_ms, 0, last))
    while not last and libc.wait(None) > 0:
        pass
    os._exit(0)


# The command.


def take_place() -> list[str]:
    """Read the fields that warm.c has sent, and return the arguments."""
    argv = []
    os.setsid()
    os.chdir(WORKDIR)
    for field in os.read(REQUESTS, MOST_BYTES).split(b"\0"):
        tag, text = field[:1], field[1:]
        if tag == b"a":
            argv.append(text.decode(sys.getfilesystemencoding(), "surrogateescape"))
        elif tag == b"e":
            name, _, value = text.partition(b"=")
            os.environb[name] = value
        elif tag == b"c":
            os.chdir(text)
        elif tag == b"p":  # it fails only where the host's own limit is lower still
            libc.setrlimit(resource.RLIMIT_NPROC, struct.pack("=QQ", int(text), int(text)))
    return argv


def holds_any(folder: str, names: frozenset[str]) -> bool:
    entries = os.listdir(folder) if os.access(folder, os.F_OK) else ()
    return any(entry.partition(".")[0] in names or entry.endswith(".pth") for entry in entries)


def check_imports(first_folder: str) -> None:
    """What has been imported must be what a new interpreter would find in this sandbox."""
    if DEPENDS_ON_WORKDIR and os.getcwd() != WORKDIR:
        raise ColdError
    if any(stamp(path) != then for path, then in START_PATHS.items()):
        raise ColdError
    if HAS_SCRIPT_PATH and holds_any(first_folder, PRELOADED):
        raise ColdError
    for folder, then in IMPORT_PATHS.items():
        if stamp(folder) != then:
            sys.path_importer_cache.pop(folder, None)
            must(holds_any(folder, IMPORTED))


def reseed() -> None:
    """`random` sees to itself at a fork."""
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed()
    if "multiprocessing.process" in sys.modules:
        sys.modules["multiprocessing.process"].current_process().authkey = os.urandom(32)


def prepare_program(argv: list[str]) -> tuple[object, tuple[object, ...]]:
    """Make this interpreter what `argv` would have started. Returns a call that runs it."""
    main = sys.modules["__main__"] = type(sys)("__main__")
    vars(main).update(NEW_MAIN, __annotations__={})
    if hasattr(sys, "orig_argv"):
        sys.orig_argv[-len(sys.argv) :] = argv
    sys.argv[:] = argv
    first_folder = ""
    if argv[0] == "-c":
        source = f"{sys.argv.pop(1)}\n"
        if "coding" in source and "coding" in "".join(source.split("\n")[:2]):
            raise ColdError  # -c alone takes no notice of it
        call: tuple[object, tuple[object, ...]] = (
            libc.PyRun_SimpleStringFlags,
            (source.encode(), None),
        )
    elif argv[0] == "-m":
        first_folder = os.getcwd()
        call = run_module, (sys.argv.pop(1),)
    elif argv[0] == "-":
        call = libc.PyRun_SimpleFileExFlags, (libc.fdopen(0, b"r"), b"<stdin>", 0, None)
    else:
        script = os.path.join(os.getcwd(), argv[0])
        first_folder = os.path.dirname(os.path.realpath(script))
        path = os.fsencode(script)
        file = os.path.isfile(script) and libc.fopen(path, b"rbe")
        must(not file)
        call = libc.PyRun_SimpleFileExFlags, (file, path, CLOSE_AFTER, None)
    check_imports(first_folder or ".")
    sys.path[:0] = [first_folder] * HAS_SCRIPT_PATH
    return call


def run_module(name: str) -> int:
    try:
        __import__("runpy")._run_module_as_main(name)
    except SystemExit:
        raise
    except BaseException as error:
        assert error.__traceback__
        error.__traceback__ = error.__traceback__.tb_next
        sys.last_type = type(error)
        sys.excepthook(type(error), error, error.__traceback__)
        return -1
    return 0


def become_command() -> tuple[object, tuple[object, ...]]:
    """Returns only in a command that is to run warm."""
    request = await_request()
    try:
        enter_sandbox(*request)
        if command := os.fork():
            keep(command)
        libc.prctl(SET_NAME, OWN_NAME)
        argv = take_place()
        call = prepare_program(argv)
        reseed()
        os.write(REQUESTS, struct.pack("=i", os.getppid()))
        os.close(REQUESTS)
    except BaseException:
        os._exit(1)
    libc.prctl(SET_DUMPABLE, 1)
    libc.sigprocmask(_signal.SIG_SETMASK, NO_SIGNALS, None)
    if sys.version_info < (3, 12):  # the two levels that lie under the program's first
        libc.Py_LeaveRecursiveCall()
        libc.Py_LeaveRecursiveCall()
    return call


def could_see_teardown() -> bool:
    """Whether the program has left a file, a generator or anything else that has a finalizer."""
    if "gc" in sys.modules and "gc" not in VISIBLE:  # it may have frozen them out of sight
        return True
    return any(hasattr(kind, "__del__") for kind in set(map(type, gc.get_objects())))


def finish(failed: bool) -> None:
    """End as Python does, but without taking the interpreter apart if that changes nothing."""
    if failed and getattr(sys, "last_type", None) is KeyboardInterrupt:
        sys.excepthook = lambda *_: None
        raise KeyboardInterrupt  # so that it dies of the signal
    if not _thread._count():
        atexit._run_exitfuncs()
    if _thread._count() or could_see_teardown():
        sys.exit(int(failed))
    try:
        for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
            if stream and not stream.closed:
                stream.flush()
    except BaseException:
        sys.exit(int(failed))
    libc.fflush(None)
    os._exit(failed)


def top_names(modules: frozenset[str]) -> frozenset[str]:
    return frozenset(name.partition(".")[0] for name in modules)


os.close(ALIVE + 1)  # this script
refuse_what_forks_would_share()
WORKDIR = os.getcwd()
DEPENDS_ON_WORKDIR = "PYTHONPATH" in os.environ or sys.executable.startswith(f"{WORKDIR}/")
START_PATHS = what_the_start_depended_on()
IMPORT_PATHS = {folder: stamp(folder) for folder in sys.path}
PRELOADED = top_names(VISIBLE - AT_START)
IMPORTED = top_names(VISIBLE) | {"sitecustomize", "usercustomize"}
HIDDEN = [sys.modules.pop(name) for name in set(sys.modules) - VISIBLE]
OLD_MAIN = sys.modules["__main__"]
NEW_MAIN["__doc__"] = None
NEW_MAIN["__loader__"] = sys.modules["builtins"].__loader__
del NEW_MAIN["__file__"], NEW_MAIN["__cached__"]
compile("", "", "exec")  # the first call sets up the compiler
libc.prctl(GET_NAME, OWN_NAME)
with open("/proc/self/oom_score_adj", "w") as score:  # for commands to inherit
    score.write("1000")
libc.prctl(SET_DUMPABLE, 0)
sys.stdout.flush()
sys.stderr.flush()

run, arguments = become_command()
finish(run(*arguments) != 0)  # type: ignore[operator]
