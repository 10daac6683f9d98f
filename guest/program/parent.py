# ruff: noqa: E402
"""The warm parent: a Python that starts once, and forks a command into each sandbox that asks.

parent.c starts it, and warm.c asks. A request is only descriptors. The parent forks a keeper, which
enters the sandbox, gives up what the guest gave up, and forks the command. Only the command reads
its arguments, and until it says that it has started, it may leave the work to a cold start.

What a fork costs is the pages that it touches, and Python writes to whatever it looks at. So all
that can be is looked up, worked out and rehearsed beforehand.
"""

import sys

NEW_MAIN = {name: value for name, value in globals().items() if name.startswith("__")}
AT_START = frozenset(sys.modules)
HAS_FIRST_FOLDER = not (sys.flags.isolated or getattr(sys.flags, "safe_path", False))
CALL_SETNS = int(sys.argv[1])

import posix


def refuse(reason: str) -> None:
    posix.write(2, f"\n{reason}\n".encode(errors="replace"))
    posix._exit(1)  # whatever threads there are


if sys.version_info < (3, 9) or sys.implementation.name != "cpython":
    refuse("it must be CPython 3.9 or later")
if posix.environ[b"LD_BIND_NOW"] == b"parent":  # and not the job's own
    del posix.environ[b"LD_BIND_NOW"]
    posix.unsetenv("LD_BIND_NOW")
del sys.path[:HAS_FIRST_FOLDER]
try:
    for module_name in sys.argv[2:]:
        __import__(module_name)
except BaseException as failure:
    refuse(f"import {module_name}: {' '.join(str(failure).split()) or repr(failure)}")
VISIBLE = frozenset(sys.modules)  # what is imported from here on is hidden from programs

import _signal  # type: ignore[import-not-found]
import _socket
import _thread
import atexit
import ctypes
import gc
import os
from struct import Struct, pack

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Call = tuple[Callable[..., int], tuple[object, ...]]

LINK = REQUESTS = 3  # a fork has the one in place of the other
ALIVE, SCRIPT = 4, 5
MOST_FDS, MOST_BYTES = 16, 65536
REPORT = Struct("=iiQQ?7x").pack  # struct report, in keeper.h
EXITED, SIGNALLED = 1, 2
SET_DUMPABLE, SET_NAME, GET_NAME, SET_SECCOMP, DROP_BOUND, SET_SUBREAPER = 4, 15, 16, 22, 24, 36
RLIMIT_NPROC, RUSAGE_CHILDREN, NO_HANG, DEFAULT, IGNORE, SET_MASK = 6, -1, 1, 0, 1, 2
ALL_SIGNALS, NO_SIGNALS = b"\xff" * 128, bytes(128)
CAPABILITY_HEADER, NO_CAPABILITIES = pack("=Ii", 0x20080522, 0), bytes(24)
# The one rule by which the parent's filter falls short of a sandbox's: setns fails with EPERM.
RULES = ((0x20, 0, 0, 0), (0x15, 0, 1, CALL_SETNS), (6, 0, 0, 0x50001), (6, 0, 0, 0x7FFF0000))
INSTRUCTIONS = ctypes.create_string_buffer(b"".join(pack("=HBBI", *rule) for rule in RULES))
FILTER = pack("@HP", len(RULES), ctypes.addressof(INSTRUCTIONS))
OWN_NAME = ctypes.create_string_buffer(16)
STATUS = (ctypes.c_int * 1)()
USAGE = (ctypes.c_long * 18)()
ENCODING = sys.getfilesystemencoding()
EXIT, SET_PROFILE, SET_TRACE = posix._exit, sys.setprofile, sys.settrace


def function(name: str, *, returns: "type[Any]" = ctypes.c_int) -> "Callable[..., Any]":
    """One of libc's or of the interpreter's own. A call keeps the GIL."""
    found = ctypes.pythonapi[name]
    found.restype = returns
    return found


class Pointer(ctypes.c_void_p):
    """A subclass stays what it is when a function returns it, and so can be passed on."""


capset, fflush, fork, getrusage, prctl, setns = map(
    function, ("capset", "fflush", "fork", "getrusage", "prctl", "setns")
)
setrlimit, signal, sigprocmask, waitpid = map(
    function, ("setrlimit", "signal", "sigprocmask", "waitpid")
)
fopen, fdopen = function("fopen", returns=Pointer), function("fdopen", returns=Pointer)
realpath = function("realpath", returns=ctypes.c_char_p)
run_file, run_text = function("PyRun_SimpleFileExFlags"), function("PyRun_SimpleStringFlags")
after_fork, leave_level = function("PyOS_AfterFork_Child"), function("Py_LeaveRecursiveCall")


class ColdError(Exception):
    """Only a new interpreter would do the right thing."""


# The keeper, which does what keeper.c and isolate.c do for a cold command.


def enter_sandbox(has_cgroup: bool, fds: list[int]) -> None:
    """`fds` are the link, stdio, the namespaces with that of pids first, and perhaps a cgroup."""
    last = max(fds)
    signal(_signal.SIGCHLD, DEFAULT)
    if has_cgroup:
        os.write(fds.pop(), b"0")
    for namespace in fds[5:]:
        if setns(namespace, 0):
            raise ColdError
    os.dup2(fds[0], LINK)
    for target in 0, 1, 2:
        os.dup2(fds[1 + target], target)
    os.closerange(LINK + 1, last + 1)

    capability = 0
    while prctl(DROP_BOUND, capability) == 0:
        capability += 1
    if capability == 0 or capset(CAPABILITY_HEADER, NO_CAPABILITIES):
        raise ColdError
    if prctl(SET_SECCOMP, 2, FILTER) or prctl(SET_SUBREAPER, 1):
        raise ColdError
    prctl(SET_NAME, b"sandloop-guest")


def report_of(status: int) -> tuple[bytes, bool]:
    """And whether no child is left."""
    while (ended := waitpid(-1, None, NO_HANG)) > 0:
        pass
    getrusage(RUSAGE_CHILDREN, USAGE)
    cpu_ms = (USAGE[0] + USAGE[2]) * 1000 + (USAGE[1] + USAGE[3]) // 1000
    ending, number = (SIGNALLED, status & 0x7F) if status & 0x7F else (EXITED, status >> 8)
    return REPORT(ending, number, cpu_ms, 0, ended), ended < 0


def keep(command: int) -> None:
    os.closerange(0, LINK)
    while (ended := waitpid(-1, STATUS, 0)) != command:
        if ended < 0:
            raise ColdError
    report, is_last = report_of(STATUS[0])
    os.write(LINK, report)
    while not is_last and waitpid(-1, None, 0) > 0:
        pass
    os._exit(0)


# The command.


def take_fields(fields: bytes) -> list[bytes]:
    """Act on those that warm.c has sent, and return the arguments."""
    argv = []
    for field in fields.split(b"\0"):
        tag, text = field[:1], field[1:]
        if tag == b"a":
            argv.append(text)
        elif tag == b"e":
            name, _, value = text.partition(b"=")
            os.putenv(name, value)
            posix.environ[name] = value
        elif tag == b"c":
            os.chdir(text)
        elif tag == b"p":  # it fails only where the host's own limit is lower still
            setrlimit(RLIMIT_NPROC, pack("=QQ", int(text), int(text)))
    return argv


def stamp(path: str) -> int:
    return os.stat(path).st_mtime_ns if os.access(path, os.F_OK) else -1


def holds_any(folder: str, names: frozenset[str]) -> bool:
    for entry in os.listdir(folder) if os.access(folder, os.F_OK) else ():
        if entry.partition(".")[0] in names or (names is IMPORTED and entry.endswith(".pth")):
            return True
    return False


def check_imports(first_folder: str) -> None:
    """What has been imported must be what a new interpreter would find in this sandbox."""
    if DEPENDS_ON_WORKDIR and os.getcwd() != WORKDIR:
        raise ColdError
    if HAS_FIRST_FOLDER and holds_any(first_folder or ".", PRELOADED):
        raise ColdError
    for path, then in WATCHED:
        if stamp(path) != then:
            if path not in sys.path or holds_any(path, IMPORTED):
                raise ColdError
            sys.path_importer_cache.pop(path, None)


def run_module(name: str) -> int:
    try:
        __import__("runpy")._run_module_as_main(name)
    except SystemExit:
        raise
    except BaseException as error:
        error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
        sys.last_type = type(error)
        sys.excepthook(type(error), error, error.__traceback__)
        return -1
    return 0


def find_program(argv: list[bytes]) -> "tuple[Call, bytes]":
    """A call that runs it, and the folder that goes first on the path."""
    if argv[0] == b"-c":
        if b"coding" in b"".join(argv[1].split(b"\n", 2)[:2]):
            raise ColdError  # -c alone takes no notice of that
        return (run_text, (argv[1] + b"\n", None)), b""
    if argv[0] == b"-m":
        return (run_module, (os.fsdecode(argv[1]),)), os.getcwdb()
    if argv[0] == b"-":
        return (run_file, (fdopen(0, b"r"), b"<stdin>", 0, None)), b""

    script = argv[0] if argv[0][:1] == b"/" else os.getcwdb() + b"/" + argv[0]
    is_regular = os.stat(script).st_mode >> 12 == 8
    if not is_regular or not (file := fopen(script, b"rbe")):
        raise ColdError
    return (run_file, (file, script, 1, None)), realpath(script, None).rpartition(b"/")[0] or b"/"


def prepare_program(argv: list[bytes]) -> "Call":
    """Make this interpreter what `argv` would have started."""
    call, folder = find_program(argv)
    first_folder = folder.decode(ENCODING, "surrogateescape")
    check_imports(first_folder)
    if HAS_FIRST_FOLDER:
        sys.path.insert(0, first_folder)
    sys.argv[:] = [word.decode(ENCODING, "surrogateescape") for word in argv]
    ORIGINAL_ARGV[INTERPRETER_WORDS:] = sys.argv
    if sys.argv[0] == "-c" or sys.argv[0] == "-m":
        del sys.argv[1]
    main = sys.modules["__main__"] = type(sys)("__main__")
    main.__dict__.update(NEW_MAIN, __annotations__={})
    return call


def refresh_modules() -> None:
    """Those that do not see to themselves at a fork, as `random` does."""
    if "threading" in VISIBLE:
        sys.modules["threading"].main_thread()._native_id = _thread.get_native_id()
    if "numpy.random" in VISIBLE:
        sys.modules["numpy.random"].seed()
    if "multiprocessing.process" in VISIBLE:
        sys.modules["multiprocessing.process"].current_process().authkey = os.urandom(32)


def become_command(has_cgroup: bool, fds: list[int]) -> "Call":
    """Returns only in a command that is to run warm."""
    try:
        enter_sandbox(has_cgroup, fds)
        if command := fork():
            keep(command)
        after_fork()
        prctl(SET_NAME, OWN_NAME)
        os.setsid()
        os.chdir(WORKDIR)
        call = prepare_program(take_fields(os.read(LINK, MOST_BYTES)))
        refresh_modules()
        os.write(LINK, pack("=i", os.getppid()))
        os.close(LINK)
    except BaseException:
        os._exit(1)
    prctl(SET_DUMPABLE, 1)
    sigprocmask(SET_MASK, NO_SIGNALS, None)
    for _ in OWN_LEVELS:
        leave_level()
    return call


def could_see_teardown() -> bool:
    """Whether the program has left a file, a generator or anything else that has a finalizer."""
    if "gc" in sys.modules and "gc" not in VISIBLE:  # it may have frozen them out of sight
        return True
    kinds = set(map(type, gc.get_objects())) - PLAIN_KINDS
    return any(hasattr(kind, "__del__") for kind in kinds)


def flush() -> None:
    for stream in sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__:
        if stream and not stream.closed:
            stream.flush()
    fflush(None)


def exit_early(failed: bool) -> None:
    """Returns if taking the interpreter apart could change anything."""
    if sys.version_info < (3, 10) and atexit._ncallbacks():  # a failing one would raise here
        return
    if not _thread._count():
        atexit._run_exitfuncs()
    if not _thread._count() and not could_see_teardown():
        flush()
        EXIT(failed)


def finish(failed: bool) -> None:
    """End as Python does. The program may have replaced any function, even a built-in one."""
    if failed and sys.__dict__.get("last_type") is KeyboardInterrupt:
        sys.excepthook = lambda *_: None
        raise KeyboardInterrupt  # so that it dies of the signal
    try:
        exit_early(failed)
    finally:
        raise SystemExit(failed)


# The parent.


def refuse_what_forks_would_share() -> None:
    if _thread._count():
        refuse("a preloaded module has started a thread")
    for name in os.listdir("/proc/self/fd"):
        if int(name) > ALIVE and os.path.exists(path := f"/proc/self/fd/{name}"):
            refuse(f"a preloaded module keeps {os.readlink(path)} open")
    with open("/proc/self/smaps", "rb") as maps:
        if any(line.startswith(b"VmFlags:") and b" sh " in line for line in maps):
            refuse("a preloaded module keeps shared memory")


def what_the_start_depended_on() -> list[str]:
    """Paths whose change could have a new interpreter start otherwise."""
    folder, name = os.path.split(sys.executable)
    searched = os.environ["PATH"].split(":")  # get_exec_path() would import a module
    earlier = searched[: searched.index(folder)] if folder in searched else []
    paths = [*sys.path, sys.executable, *(os.path.join(one, name) for one in earlier)]
    user_site = getattr(sys.modules.get("site"), "USER_SITE", None)
    return [*paths, user_site] if user_site else paths


def rehearse() -> None:
    """Go through what is harmless, until Python has settled how it runs that."""
    path = sys.path[:]
    script = os.path.join(os.path.dirname(os.__file__), "keyword.py")  # small and harmless
    programs = [b"a-c\0adef f(x: int): return [a for a in x if a]\nassert f('a')"]
    if os.path.isfile(script):
        programs.append(b"a" + os.fsencode(script))
    for fields in programs * 10:
        run, arguments = prepare_program(take_fields(fields))
        run(*arguments)
        sys.path[:] = path
        report_of(0)
        could_see_teardown()
        flush()


def fill_gaps() -> list[object]:
    """Take up the room between old objects, so that new ones share a few pages of their own."""
    pool_size, first_block = 16384 if sys.version_info >= (3, 10) else 4096, 48
    filler: list[object] = []
    for size in range(48, 513, 16):
        for _ in range(10_000):
            filler.append(bytes(size - 40))
            if id(filler[-1]) % pool_size == first_block:
                break
    return filler


def await_request() -> tuple[bool, list[int]]:
    """Returns only in a keeper."""
    receive, room = SOCKET.recvmsg, _socket.CMSG_SPACE(4 * MOST_FDS)
    os.write(ALIVE, b"!")
    while True:
        flag, ancillary, _, _ = receive(1, room)
        if not flag:
            os._exit(0)
        fds = memoryview(ancillary[0][2]).cast("i").tolist()
        if setns(fds[4], 0) == 0 and fork() == 0:
            SOCKET.detach()
            return flag == b"\1", fds
        for fd in fds:
            os.close(fd)


os.close(SCRIPT)
refuse_what_forks_would_share()
SOCKET = _socket.socket(fileno=REQUESTS)
WORKDIR = os.getcwd()
DEPENDS_ON_WORKDIR = "PYTHONPATH" in os.environ or sys.executable.startswith(f"{WORKDIR}/")
ORIGINAL_ARGV = getattr(sys, "orig_argv", [])
INTERPRETER_WORDS = len(ORIGINAL_ARGV) - len(sys.argv)
# Until 3.12, this script and its call of C would count against the program's recursion limit.
OWN_LEVELS = range(2 if sys.version_info < (3, 12) else 0)
PLAIN_KINDS = frozenset[type]({dict, list, tuple, set, type(function), type(sys), type(len), type})
HIDDEN = [sys.modules["__main__"], *map(sys.modules.pop, set(sys.modules) - VISIBLE)]
NEW_MAIN.update(__doc__=None, __loader__=sys.modules["builtins"].__loader__)
del NEW_MAIN["__file__"], NEW_MAIN["__cached__"]

PRELOADED = IMPORTED = frozenset[str]()
WATCHED: list[tuple[str, int]] = []
gc.collect()
gc.freeze()  # or the first collection of each command would copy every page
rehearse()
PRELOADED = frozenset(name.partition(".")[0] for name in VISIBLE - AT_START)
IMPORTED = PRELOADED | AT_START | {"sitecustomize", "usercustomize"}
WATCHED = [(path, stamp(path)) for path in what_the_start_depended_on()]

with open("/proc/self/oom_score_adj", "w") as score:  # for commands to inherit
    score.write("1000")
prctl(GET_NAME, OWN_NAME)
prctl(SET_DUMPABLE, 0)
signal(_signal.SIGCHLD, IGNORE)  # so that keepers leave no corpses
sigprocmask(SET_MASK, ALL_SIGNALS, None)
function("PyOS_BeforeFork")()  # once for all
gc.collect()
FILLER = fill_gaps()
gc.freeze()

run, arguments = become_command(*await_request())
status = run(*arguments)
SET_PROFILE(None)
SET_TRACE(None)
finish(status != 0)
