"""Writing jobs and reading runs, for the tests of `sandloop run`."""

import json
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from subprocess import CompletedProcess


@dataclass
class Run:
    process: CompletedProcess
    folder: Path

    @property
    def lines(self):
        """The journal as it is."""
        lines = (self.folder / "results.jsonl").read_bytes().splitlines()
        return [json.loads(line.decode()) for line in lines]

    @property
    def results(self):
        """The last line of each attempt, in the order of the attempts."""
        last = {
            (row["variant"] or "", str(row["task"]), row["sample"], row["repeat"]): row
            for row in self.lines
        }
        return [last[key] for key in sorted(last)]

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


@contextmanager
def running(sandloop, job, *args, **options):
    write_job(sandloop, job)
    with sandloop.start("run", "job.yaml", "--out", "out", *args, text=True, **options) as process:
        try:
            yield Run(process, sandloop.folder / "out")
        finally:
            process.kill()


def journal_lines(run):
    path = run.folder / "results.jsonl"
    return path.read_bytes().count(b"\n") if path.exists() else 0


def scripts(*lines, **job):
    """A job whose samples are shell scripts."""
    samples = [{"id": "t", "script": line} for line in lines]
    return {"samples": samples, "run": ["sh", "-c", "{{script}}"], **job}


def sharing(sandloop, **job):
    """A job whose sandboxes all write to the folder `shared`, as /shared."""
    sandloop.write("shared/.keep", "")
    return {**job, "sandbox": {"mounts": ["shared:/shared:rw"]}}
