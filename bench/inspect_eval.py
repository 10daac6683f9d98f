"""A whole `inspect eval` on sandloop, beside the same on Inspect's own Docker sandbox."""

import functools
import json
import shutil
import subprocess
import sys

from containers import set_up_engine
from measure import REPO, Comparison, Contest, Sample, Setting, Target, UnavailableError, timed

sys.path.append(str(REPO / "tests/servers"))
import engines

SAMPLES = 50
PYTHON = REPO / "build/venv/bin/python"
PACKAGE = REPO / "build/bench/python"
COMPOSE = REPO / "build/compose/bin/docker-compose"

SET_UP = f""". scripts/common.sh; install_from_conda compose docker-compose=2
    "$venv/bin/pip" install --quiet --disable-pip-version-check --upgrade --target {PACKAGE} \
        --config-settings build-dir=build/bench/wheel ."""

# Inspect asks for Docker 24, and Debian 12 has 20.10. This task uses nothing of the difference.
INSPECT = """
from inspect_ai._cli.main import main
from inspect_ai.util._sandbox.docker import prereqs
prereqs.validate_docker_engine.__defaults__ = ("20.10.0",)
main()
"""
SCORE = """
import sys
from inspect_ai.log import read_eval_log
log = read_eval_log(sys.argv[1], header_only=True)
results = log.results
assert results, log.error.message
print(results.completed_samples, results.scores[0].metrics["accuracy"].value)
"""


def prepare(setting: Setting) -> Contest:
    engine, env = set_up_engine(setting)
    if subprocess.run(["sh", "-ec", SET_UP], cwd=REPO).returncode != 0 or not COMPOSE.exists():
        raise UnavailableError("the Python package or Docker Compose could not be installed")
    plugins = setting.folder / "docker/cli-plugins"
    plugins.mkdir(parents=True)
    (plugins / COMPOSE.name).symlink_to(COMPOSE)
    folders = {"PYTHONPATH": PACKAGE, "DOCKER_CONFIG": plugins.parent, "HOME": setting.folder}
    env |= {name: str(folder) for name, folder in folders.items()}
    env.pop("PYTHONDONTWRITEBYTECODE", None)

    # What Inspect writes for a task that has no Compose file, but for the image.
    service = {"command": "tail -f /dev/null", "init": True, "stop_grace_period": "1s"}
    service |= {"network_mode": "none", "x-local": True}
    service["image"] = engine.import_image("tools", engines.add_busybox, engines.add_tools)
    compose = setting.folder / "compose.yaml"
    compose.write_text(json.dumps({"services": {"default": service}}))

    def evaluate(sandbox: str, samples: int = SAMPLES) -> Sample:
        logs = setting.folder / "logs"
        words = [f"{REPO}/examples/inspect/task.py", f"-Tsamples={samples}", f"--sandbox={sandbox}"]
        words += ["--display=none", f"--log-dir={logs}"]
        seconds, _ = timed([PYTHON, "-c", INSPECT, "eval", *words], env=env)
        _, score = timed([PYTHON, "-c", SCORE, *logs.glob("*.eval")], env=env)
        shutil.rmtree(logs)
        return Sample(seconds, [float(word) for word in score.split()])

    sandboxes = {
        "sandloop": f"sandloop:{compose}",
        "sandloop, local": "sandloop",
        "Inspect's Docker": f"docker:{compose}",
    }
    for each in sandboxes.values():
        evaluate(each, samples=1)
    contenders = {name: functools.partial(evaluate, each) for name, each in sandboxes.items()}
    return Contest(contenders, [SAMPLES, 1], SAMPLES)


INSPECT_EVAL = Comparison(
    "inspect",
    "`inspect eval`: a file in, five commands, a file out",
    "samples",
    prepare,
    [Target("Inspect's Docker", 3), Target("Inspect's Docker", 10, subject="sandloop, local")],
    warms_itself=True,
)
