"""To a program, a warm interpreter is the same as a cold one. Each runs both ways."""

import json
import subprocess

import pytest
from local_support import busybox_root

# Only a warm run of a program that imports nothing else has this module.
WITNESS = "colorsys"
PRELOAD = [WITNESS, "random", "threading", "multiprocessing", "tempfile", "logging", "json"]
TELL = f"""if __name__ == "__main__":
    open("/tmp/way", "w").write(str({WITNESS!r} in __import__("sys").modules))
"""
COMPARED = ("verdict", "reason", "exit_code", "signal", "stdout", "stderr")

PROGRAMS = {
    "main": "print(__name__, __file__, __doc__, __spec__, type(__loader__), list(globals()))",
    "argv": "import sys; print(sys.argv, sys.orig_argv, sys.path, sys.executable, sys.flags)",
    "pickle": "import pickle\nclass A: pass\nprint(type(pickle.loads(pickle.dumps(A()))))",
    "environment": "import os; print(sorted(os.environ.items())); os.system('env | sort')",
    "place": "import os; print(os.getcwd(), os.uname(), os.listdir(), os.umask(0), os.getsid(0))",
    "stdin": "import sys; print(input(), sys.stdin.buffer.read(0), sys.stdin.read())",
    "streams": """import sys
for s in sys.stdin, sys.stdout, sys.stderr:
    print(s, s.errors, s.line_buffering, s.write_through, s.seekable(), s.isatty())
print("again", file=open("/dev/stdout", "w"))""",
    "status": """import os, re
kept = "Name|Umask|[UG]id|Groups|P?Pid|Threads|Sig[PBIC]|Cap|NoNewPrivs|Seccomp:"
print([line for line in open("/proc/self/status") if re.match(kept, line)])
print(open("/proc/self/limits").read(), open("/proc/self/oom_score_adj").read())
print(os.listdir("/proc/self/fd"), [name for name in os.listdir("/proc") if name.isdigit()])
print(open("/proc/self/cgroup").read().count("sandloop-"), os.listdir("/proc/sys/net/ipv4/conf"))
print([line.split()[4:6] for line in open("/proc/self/mountinfo")])""",
    "traceback": "def f():\n  try: 1 / 0\n  except Exception as e: raise KeyError(1) from e\nf()",
    "syntax": "def f(:\n",
    "warning": "import warnings; warnings.warn('old', DeprecationWarning); print(1 is 1)",
    "hook": "import sys; sys.excepthook = lambda *what: print(what[1], what[2].tb_next); 1 / 0",
    "recursion": """def f(n):
    try: return f(n + 1)
    except RecursionError: return n
print(f(0))""",
    "exit_code": "print('first'); raise SystemExit(259)",
    "exit_text": "exit('why')",
    "exit_at_once": "import os; print('lost'); os._exit(3)",
    "exits_replaced": """import os, posix, sys
sys.exit = os._exit = posix._exit = print; kept = open("a", "w"); 1 / 0""",
    "builtins_replaced": "import builtins; builtins.set = builtins.int = None; print('done')",
    "unhashable_class": "a = type('Meta', (type,), {'__hash__': None})('A', (), {})()",
    "tracer": """import sys
sys.settrace(lambda frame, *_: print(end="!" * (frame.f_code.co_name == "finish")))""",
    "interrupt": "import os; print('first'); os.kill(os.getpid(), 2); input()",
    "terminate": "import os; os.kill(os.getpid(), 15)",
    "crash": "import ctypes; ctypes.string_at(0)",
    "handlers": """import signal, time
print([signal.getsignal(number) for number in range(1, 32)])
signal.signal(signal.SIGALRM, lambda *_: exit(7)); signal.setitimer(0, 0.01)
while True: time.sleep(0.01)""",
    "atexit": """import atexit
class Fail:
    def __call__(self): raise KeyError
    def __repr__(self): return "a handler"
atexit.register(print, 1); atexit.register(Fail()); print(0); 1 / 0""",
    "logging": "import logging; logging.basicConfig(filename='/dev/stdout'); logging.error('e')",
    "threads": """import atexit, threading
atexit.register(print, "last")
threading.Thread(target=threading.Event().wait, daemon=True).start()
threading.Thread(target=lambda: (threading.main_thread().join(), print("joined"))).start()
print(threading.get_native_id() == threading.main_thread().native_id)""",
    "pools": """import multiprocessing as m
def square(n): return n * n
if __name__ == "__main__":
    for method in "fork", "spawn":
        with m.get_context(method).Pool(1) as pool: print(pool.map(square, [2, 3]), flush=True)""",
    "fork": "import os; print(os.wait()[1] if os.fork() else 'child')",
    "unclosed": "kept = open('/dev/stdout', 'w'); kept.write('flushed'); kept.cycle = kept",
    "finalizers": """class A:
    def __del__(self): print("deleted", WORD)
def g():
    try: yield
    finally: print("closed")
WORD, a, b = "word", A(), g(); next(b)""",
    "c_output": "import ctypes; ctypes.CDLL(None).puts(b'from C')",
    "lost_output": "import os; print('unsent'); os.close(1)",
    "own_module": "open('ctypes.py', 'w').write('print(__file__)'); import ctypes",
    "background": "import os; os.system('setsid sleep 600 &'); print('done')",
    "kill_keeper": "import os, time; os.kill(os.getppid(), 9); time.sleep(600)",
    "stop_keeper": "import os; os.kill(os.getppid(), 19); print('done')",
    "memory": "import time; kept = b'x' * (512 << 20); time.sleep(600)",
    "processes": """import os, time
for count in range(99):
    try: os.fork() or time.sleep(600)
    except OSError: exit(count)""",
}


def run_job(user, name, job, env=None):
    """Its result lines by task and repeat, and its stderr."""
    path = user.write(f"{name}.yaml", json.dumps({"timeout": 100} | job, default=str))
    done = user("run", path, "--out", name, env=env)
    lines = map(json.loads, (user.folder / name / "results.jsonl").read_text().splitlines())
    return {(line["task"], line["repeat"]): line for line in lines}, done.stderr


def compare(user, programs, *, host_env=None, runs_warm=True, **keys):
    """Run each both ways, assert that all is the same, and return the warm results by name."""
    job = {
        "tasks": [{"id": name, "text": text} for name, text in programs.items()],
        "files": {"main.py": TELL + "{{text}}\n"} | keys.pop("files", {}),
        "run": ["python3", "main.py", "one", "-c", "twö"],
        "stdin": "a line\nand the rest",
        "collect": ["/tmp/way"],
        "preload": PRELOAD,
    } | keys
    seen = {}
    for warm in False, True:
        results, _ = run_job(user, f"warm-{warm}", job | {"warm": warm}, host_env)
        seen[warm] = {name: {k: line[k] for k in COMPARED} for (name, _), line in results.items()}
        ways = [path.read_text() for path in (user.folder / f"warm-{warm}").rglob("way")]
        assert ways == [str(warm and runs_warm)] * len(programs.keys() - {"syntax"})
    for name in programs:
        assert seen[True][name] == seen[False][name], name
    return seen[True]


@pytest.mark.parametrize(("user", "cgroup"), [("sandbox", "auto"), ("root", "off")])
def test_programs_cannot_tell(each_user, user, cgroup):
    results = compare(
        each_user,
        PROGRAMS,
        host_env={"SANDLOOP_CGROUP": cgroup},
        sandbox={"user": user, "memory": "128M", "processes": 16},
    )
    assert results["stdin"]["stdout"] == "a line b'' and the rest\n"
    assert results["unclosed"]["stdout"] == "flushed"
    assert results["pools"]["stdout"] == "[4, 9]\n[4, 9]\n"
    assert results["memory"]["reason"] == "out_of_memory"
    assert results["processes"]["exit_code"] == 15


def test_cpu_time_counts_the_whole_tree(each_user):
    spin = "import os; os.fork() and os.wait(); os.setsid()\nwhile True: pass"
    assert compare(each_user, {"spin": spin}, cpu_time="0.2s")["spin"]["reason"] == "cpu_time"


def test_a_kill_takes_the_whole_tree(each_user):
    """The limit is on CPU time, which no load on the machine can make run out early."""
    spin = "import os; os.system('(setsid sleep 600 &)')\nwhile True: pass"
    job = {
        "tasks": [{"id": "a"}],
        "run": ["python3", "-c", TELL + spin],
        "cpu_time": "0.4s",
        "teardown": ["cat /tmp/way /proc/[0-9]*/comm >/shown/left"],
        "warm": True,
        "preload": [WITNESS],
        "sandbox": {"mounts": [f"{each_user.write('shown/kept', '').parent}:/shown:rw"]},
    }
    results, _ = run_job(each_user, "out", job)
    assert results["a", 0]["reason"] == "cpu_time"
    left = (each_user.folder / "shown/left").read_text()
    assert (left[:4], "sleep" in left, "python" in left) == ("True", False, False)


SHOW = """import os, sys
print(sys.argv, sys.orig_argv, sys.path, sys.flags, sys.warnoptions, sorted(globals()))
print(globals().get("__file__"), os.getcwd(), sys.stdout.write_through); 1 / 0"""


@pytest.mark.parametrize(
    "keys",
    [
        {"run": ["python3", "-c", TELL + "{{text}}", "x"]},
        {"run": ["/usr/bin/python3", "-uB", "-W", "error", "-m", "main", "x"]},
        {"run": ["python3", "-I", "-", "x"], "stdin": TELL + "{{text}}"},
        {"run": {"run": ["python3", "-S", "../workspace/./main.py"], "cwd": "/tmp"}},
        {"run": ["python3", "/tmp/link.py"], "setup": ["ln -s /workspace/main.py /tmp/link.py"]},
        {"env": {"PYTHONPATH": "/workspace/lib", "PYTHONOPTIMIZE": 2, "OF_TASK": "{{id}}"}},
        {"sandbox": {"network": "all", "workdir": "/srv/my app"}},
    ],
    ids=["c", "m", "stdin", "cwd", "link", "variables", "network"],
)
def test_each_way_to_name_a_program(sandloop, keys):
    variables = "import os; print(sorted(os.environ.items())); import mine"
    results = compare(
        sandloop, {"show": SHOW, "variables": variables}, files={"lib/mine.py": "print(1)"}, **keys
    )
    assert "ZeroDivisionError" in results["show"]["stderr"]


@pytest.mark.parametrize(
    "keys",
    [
        {"files": {"random.py": "print('mine')"}},
        {"files": {"json/__init__.py": "print('mine')"}},
        {"files": {"lib/sitecustomize.py": "print('mine')"}, "env": {"PYTHONPATH": "lib"}},
        {
            "setup": [
                "d=$(python3 -m site --user-site); mkdir -p $d; echo \"print('mine')\" >$d/a.py"
            ]
        },
        {"setup": ["sleep 600 &"], "files": {"a.py": "print('mine')"}},
    ],
    ids=["module", "package", "customize", "user_site", "server"],
)
def test_a_sandbox_that_a_fork_would_get_wrong_runs_cold(sandloop, keys):
    program = "import random, json\ntry: import a\nexcept ImportError: pass"
    assert compare(sandloop, {"a": program}, runs_warm=False, **keys)["a"]["stdout"] == "mine\n"


def test_no_module_but_the_preloaded_is_imported(sandloop):
    program = f"import sys; print(sorted(sys.modules.keys() - {{{WITNESS!r}}}))"
    assert "'site'" in compare(sandloop, {"a": program}, preload=[WITNESS])["a"]["stdout"]


def test_every_case_runs_warm(sandloop):
    program = f"import sys; print({WITNESS!r} in sys.modules, input())"
    job = {
        "tasks": [{"id": "a", "cases": list(range(30))}],
        "cases": "cases",
        "run": ["python3", "-c", program],
        "stdin": "{{case}}",
        "pass": {"stdout_equals": "True {{case}}\n"},
        "warm": True,
        "preload": [WITNESS],
    }
    assert run_job(sandloop, "out", job)[0]["a", 0]["verdict"] == "passed"


def test_random_state_is_fresh(sandloop):
    program = """import multiprocessing, random, tempfile, numpy
assert numpy.linalg.inv(numpy.eye(200)).sum() == 200
print(random.random(), numpy.random.rand(), tempfile.mktemp())
print(multiprocessing.current_process().authkey.hex())"""
    job = {"tasks": [{"id": "a"}], "repeat": 4, "run": ["python3", "-c", program], "warm": True}
    results, _ = run_job(sandloop, "out", job | {"preload": ["numpy", *PRELOAD]})
    assert len({word for result in results.values() for word in result["stdout"].split()}) == 16


def test_a_mounted_virtualenv(each_user):
    venv = each_user.write("venv/kept", "").parent
    subprocess.run(["/usr/bin/python3", "-m", "venv", "--without-pip", venv], check=True)
    each_user.write(next(venv.glob("lib/*/site-packages")) / "heavy.py", "VALUE = 7")
    results = compare(
        each_user,
        {"a": "import heavy, sys; print(heavy.VALUE, sys.prefix, sys.executable, sys.path)"},
        sandbox={"mounts": ["venv:/venv"]},
        run=["/venv/bin/python", "main.py"],
        preload=[WITNESS, "heavy"],
    )
    assert results["a"]["stdout"].startswith("7 /venv /venv/bin/python")


def test_a_root_file_system(each_user):
    """Its interpreter is its own file. The libraries are mounted, to spare the test a copy."""
    root = busybox_root(each_user.folder)
    with open("/usr/bin/python3", "rb") as interpreter:
        each_user.write("root/usr/bin/python3", interpreter.read()).chmod(0o755)
    (root / "usr/lib").mkdir()
    libraries = subprocess.check_output("ls -d /usr/lib /lib /lib64; :", shell=True, text=True)
    sandbox = {"rootfs": root, "mounts": [f"{path}:{path}" for path in libraries.split()]}
    programs = {"a": "import os; print(sorted(os.listdir('/usr/bin')))"}
    assert compare(each_user, programs, sandbox=sandbox)["a"]["stdout"] == "['python3']\n"

    # Its own file is the parent's too, and so it must not be the attempt's to change.
    change = "import os; os.chmod('/proc/self/exe', 0o700)"
    job = {"tasks": [{"id": "a"}], "run": ["python3", "-c", change], "warm": True}
    results, _ = run_job(each_user, "out", job | {"sandbox": sandbox})
    assert "Read-only file system" in results["a", 0]["stderr"]
