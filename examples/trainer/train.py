"""A trainer's loop: send a batch of programs to one sandloop, and read a reward for each.

    python3 examples/trainer/train.py [PATH-OF-SANDLOOP]

The "model" is two numbers, a slope and an offset. Each step keeps whichever change scored best.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import IO

CASES = [{"x": x, "y": 2 * x + 1} for x in range(4)]
Model = tuple[int, int]


def rewards(models: list[Model], rows: IO[str], results: IO[str]) -> dict[Model, float]:
    for tag, (slope, offset) in enumerate(models):
        program = f"print({slope} * int(input()) + {offset})"
        print(json.dumps({"tag": tag, "program": program, "cases": CASES}), file=rows, flush=True)

    # Results come as they finish. An error has no reward, and must not be learned from.
    lines = [json.loads(results.readline()) for _ in models]
    return {models[line["tag"]]: line["reward"] for line in lines if line["verdict"] != "error"}


def main(sandloop: str = "sandloop") -> None:
    command = [sandloop, "run", str(Path(__file__).with_name("job.yaml")), "--samples", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as job:
        assert job.stdin
        assert job.stdout
        best, reward = (0, 0), 0.0
        while reward < 1:
            slope, offset = best
            changes = [(slope + 1, offset), (slope + 1, offset + 1), (slope, offset + 1)]
            scored = rewards(changes, job.stdin, job.stdout)
            best, reward = max(scored.items(), key=lambda item: item[1])
            print(f"y = {best[0]}x + {best[1]}: reward {reward}")


if __name__ == "__main__":
    main(*sys.argv[1:])
