"""Writing jobs and reading runs, for the tests of `sandloop run`."""

import json
from dataclasses import dataclass
from pathlib import Path
from subprocess import CompletedProcess


@dataclass
class Run:
    process: CompletedProcess
    folder: Path

    @property
    def results(self):
        """The journal's lines, in the order of their attempts."""
        lines = (self.folder / "results.jsonl").read_bytes().splitlines()
        rows = [json.loads(line.decode()) for line in lines]
        return sorted(rows, key=lambda row: (str(row["task"]), row["sample"], row["repeat"]))

    @property
    def only(self):
        (result,) = self.results
        return result

    @property
    def summary(self):
        return json.loads((self.folder / "summary.json").read_text())

    @property
    def manifest(self):
        return json.loads((self.folder / "run.json").read_text())

    def column(self, name):
        return [row[name] for row in self.results]


def jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def write_job(sandloop, job):
    """`job` is YAML, or a dict that gets one task unless it has its own."""
    if isinstance(job, dict):
        job = json.dumps({"tasks": [{"id": "t"}], **job}, indent=1, ensure_ascii=False)
    return sandloop.write("job.yaml", job)


def run_job(sandloop, job, *args, **options):
    write_job(sandloop, job)
    process = sandloop("run", "job.yaml", "--out", "out", *args, **options)
    return Run(process, sandloop.folder / "out")
