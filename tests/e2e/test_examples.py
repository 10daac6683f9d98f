"""The small examples, as their comments say to run them."""

import shutil
import subprocess
import sys

import pytest
from conftest import HANG_SECONDS, REPO
from jobs import Run, jsonl

EXAMPLES = REPO / "examples"
PATIENT = "--set=timeout=2m"  # a busy machine can outlast their own


@pytest.mark.parametrize(
    ("name", "flags", "reasons", "rewards"),
    [
        ("chat", [], [None, "exit_code", None, "exit_code"], [1, 0, 1, 0]),
        ("contest", [], [None, "wrong_output", "wrong_output", "build"], [1, 0, 0, 0]),
        (
            "contest",
            ["--set", "all_cases=true"],
            [None, "wrong_output", "wrong_output", "build"],
            [1, 0.9, 0.9, 0],
        ),
        ("hidden-tests", [], [None, "low_reward", None, "low_reward"], [1, 0, 1, 0.75]),
    ],
)
def test_a_job(sandloop, name, flags, reasons, rewards):
    sandloop("run", EXAMPLES / name / "job.yaml", *flags, "--dry-run")
    process = sandloop("run", EXAMPLES / name / "job.yaml", *flags, PATIENT)
    run = Run(process, sandloop.folder / "runs" / name)
    assert (run.column("reason"), run.column("reward")) == (reasons, rewards)


def test_a_program_under_test_cannot_lock_in_its_reward(sandloop):
    plant = "echo 'echo 1 > reward.txt; chmod 444 reward.txt; %s' > src/stem.sh"
    answers = [{"id": "stem", "script": plant % more} for more in ("", "chmod 555 .")]
    shutil.copytree(EXAMPLES / "hidden-tests", sandloop.folder, dirs_exist_ok=True)
    sandloop.write("answers.jsonl", jsonl(answers))
    run = Run(sandloop("run", "job.yaml", "--out", "out", PATIENT), sandloop.folder / "out")
    assert (run.column("reason"), run.column("reward")) == (["low_reward", "exit_code"], [0, 0])


def test_the_trainer(sandloop):
    command = [sys.executable, EXAMPLES / "trainer/train.py", sandloop.binary]
    output = subprocess.check_output(command, cwd=sandloop.folder, text=True, timeout=HANG_SECONDS)
    assert output.splitlines()[-1] == "y = 2x + 1: reward 1"
