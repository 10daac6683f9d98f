from __future__ import annotations

import json
import os
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from typing import Literal

from . import _calls
from ._handle import AsyncHandle, Handle
from ._native import Call
from ._pairs import pairs
from ._sandbox import Path
from .errors import SandloopError
from .results import Result, Summary

Keep = Literal["failed", "all"]
Sample = Mapping[str, object]

_KEEP_POLICIES = {None: 0, "failed": 1, "all": 2}
_FEWEST_AHEAD = 4096


def _job_arguments(
    overrides: Mapping[str, object] | None,
    settings: Mapping[str, object] | None,
    keep: Keep | None,
    **others: object,
) -> dict[str, object]:
    if keep not in _KEEP_POLICIES:
        raise SandloopError.from_code("E0001", f'keep is "failed" or "all", and not {keep!r}')
    # A value is YAML, which has all of JSON but its escapes for pairs of surrogates.
    written = {
        key: json.dumps(value, ensure_ascii=False, default=os.fspath)
        for key, value in (overrides or {}).items()
    }
    chosen = {"overrides": pairs(written), "settings": pairs(settings)}
    return {**chosen, "keep": _KEEP_POLICIES[keep], **others}


def _summary(call: Call) -> Summary | None:
    values = call.reply(_calls.ENDED)
    return Summary._from_json(values[0]) if values else None


def _conclude(call: Call) -> Summary:
    summary, error = _summary(call), _calls.failure(call)
    if error:
        error.summary = summary
        raise error
    assert summary
    return summary


async def run_job(
    path: Path,
    *,
    tasks: Path | None = None,
    samples: Path | None = None,
    out: Path | None = None,
    overrides: Mapping[str, object] | None = None,
    settings: Mapping[str, object] | None = None,
    jobs: int | None = None,
    limit: int | None = None,
    shard: tuple[int, int] | None = None,
    recheck_timeouts: bool = False,
    keep: Keep | None = None,
    on_result: Callable[[Result], object] | None = None,
) -> Summary:
    """Run a job file as `sandloop run` does, or resume it if `out` has results.

    `overrides` has the job's keys, such as {"sandbox.provider": "docker"}, and `settings` the
    provider's. It returns once every attempt has a verdict, so look at `Summary.error`.
    `on_result` hears each result once it is stored, and may be a coroutine function.
    """
    shard_index, shard_count = shard or (None, None)
    arguments = _job_arguments(
        overrides,
        settings,
        keep,
        path=path,
        tasks=tasks,
        samples=samples,
        out=out,
        jobs=jobs,
        limit=limit,
        shard_index=shard_index,
        shard_count=shard_count,
        recheck_timeouts=recheck_timeouts,
        on_result=on_result is not None,
    )
    call = Call("run_job", _calls.root(), arguments)
    await _calls.reach(
        call, _calls.ENDED, lambda _, line: on_result and on_result(Result._from_json(line))
    )
    return _conclude(call)


class JobBase(Handle):
    _noun = "job"

    summary: Summary | None = None
    """Of all that was submitted, once the job is closed."""

    def __init__(
        self,
        path: Path,
        *,
        tasks: Path | None = None,
        out: Path | None = None,
        overrides: Mapping[str, object] | None = None,
        settings: Mapping[str, object] | None = None,
        jobs: int | None = None,
        keep: Keep | None = None,
    ) -> None:
        """As for run_job(), but nothing is stored unless `out` names a new folder."""
        self._arguments = _job_arguments(
            overrides, settings, keep, path=path, tasks=tasks, out=out, jobs=jobs
        )
        self._most_ahead = max(_FEWEST_AHEAD, 2 * int(jobs or 0))

    def _start(self) -> Call:
        return Call("job", _calls.root(), self._arguments)

    async def _end(self, call: Call, failed: bool) -> None:
        if failed:
            call.cancel()
        else:
            call.finish()
        try:
            await _calls.reach(call, _calls.ENDED)
        finally:
            self.summary = _summary(call)
        _conclude(call)

    def _grade(self, sample: Sample) -> Call:
        return Call("grade", self._serving(), {"sample": json.dumps({**sample}).encode()})


async def _result(call: Call) -> Result:
    return Result._from_json((await _calls.reply(call))[0])


class Job(JobBase, AsyncHandle):
    """An open job, which grades samples as they come.

    Closing it waits for those that are under way, unless an exception ends its `with` block.
    """

    async def submit(self, sample: Sample) -> Result:
        """Grade one sample in a fresh sandbox. Any number of tasks may submit at once.

        A sample that the job cannot use gets the verdict "error". Cancelling ends its attempt.
        """
        return await _result(self._grade(sample))

    async def submit_all(self, samples: Iterable[Sample]) -> list[Result]:
        """Grade them side by side, and return their results in the same order."""
        results = []
        calls: deque[Call] = deque()
        try:
            for sample in samples:
                calls.append(self._grade(sample))
                if len(calls) == self._most_ahead:
                    results.append(await _result(calls.popleft()))
            while calls:
                results.append(await _result(calls.popleft()))
        finally:
            await _calls.abandon(*calls)
        return results
