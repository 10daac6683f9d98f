"""Scoring 8,000 real answers to CRUXEval. Each is run, though many are alike, and every contender
must arrive at the published verdicts."""

from humaneval import read_rows
from measure import Comparison, Contest, Setting, Target, UnavailableError
from scoring import with_sandloop, with_xargs, write_programs


def prepare(setting: Setting) -> Contest:
    assert setting.data
    tasks, samples, verdicts = (
        setting.data / "cruxeval" / f"{name}.jsonl"
        for name in ("cruxeval", "output_samples", "output_expected")
    )
    if not all(path.is_file() for path in (tasks, samples, verdicts)):
        raise UnavailableError(f"{setting.data} has no folder cruxeval with samples and verdicts")

    problems = {problem["id"]: problem for problem in read_rows(tasks)}
    programs, expected = {}, []
    for sample, verdict in zip(read_rows(samples), read_rows(verdicts), strict=True):
        name = f"{verdict['id']}#{verdict['sample']}"
        fields = problems[sample["id"]] | sample
        programs[name] = "{code}\nassert {output} == {completion}".format_map(fields)
        expected += [name] * verdict["passed"]
    paths = write_programs(setting.folder / "programs", programs)

    contenders = {
        "sandloop": lambda: with_sandloop(setting, "cruxeval", tasks, samples, warm=True),
        "sandloop-cold": lambda: with_sandloop(setting, "cruxeval", tasks, samples, warm=False),
        "bare": lambda: with_xargs(setting.jobs, programs, paths),
    }
    return Contest(contenders, sorted(expected), len(programs))


CRUXEVAL = Comparison(
    "cruxeval",
    "score 8,000 model answers to CRUXEval",
    "samples",
    prepare,
    [Target("bare"), Target("bare", subject="sandloop-cold")],
    needs_data=True,
    once=True,
)
