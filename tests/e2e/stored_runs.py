"""Run folders written by hand, for reports of what a real run would be slow to come to."""

import json

from jobs import jsonl

REASONS = {"passed": None, "failed": "exit_code", "timeout": "timed_out", "error": "lost"}


def line(task, verdict="passed", sample=0, **fields):
    return {
        "task": task,
        "sample": sample,
        "repeat": 0,
        "variant": None,
        "verdict": verdict,
        "reason": REASONS[verdict],
        "message": REASONS[verdict] and f"it was {verdict}",
        "reward": {"passed": 1, "error": None}.get(verdict, 0),
        "stdout": "",
        "stderr": "",
        "error": {"code": "E3005", "message": "the sandbox was lost"}
        if verdict == "error"
        else None,
        "finished": 1.7e9,
        "ms": {"create": 2.5, "run": 40},
        **fields,
    }


def tallied(passes, samples, **fields):
    """The lines of tasks that each pass so many of their samples."""
    return [
        line(task, "passed" if sample < passed else "failed", sample, **fields)
        for task, passed in passes.items()
        for sample in range(samples)
    ]


def store(sandloop, folder, lines, unrun=(), **manifest):
    """The plan covers `lines`, and the lines in `unrun` that the journal lacks."""
    plan = {}
    for row in [*lines, *unrun]:
        key = (row["variant"], row["task"])
        plan[key] = max(plan.get(key, 0), row["sample"] + 1)
    variants = dict.fromkeys(variant for variant, _ in plan if variant)
    manifest = {
        "format": 1,
        "sandloop": "0",
        "name": "stored",
        "repeat": 1,
        "k": [1],
        "variants": [{"name": name} for name in variants],
        "job": {"id": "id"},
        "sha256": {"job": "j", "tasks": "t"},
        **manifest,
    }
    rows = ({"task": task, "variant": variant, "samples": n} for (variant, task), n in plan.items())
    sandloop.write(f"{folder}/run.json", json.dumps(manifest))
    sandloop.write(f"{folder}/plan.jsonl", jsonl(rows))
    return sandloop.write(f"{folder}/results.jsonl", jsonl(lines)).parent
