"""What can go wrong with a call, and the rules that say when. gateway.py acts them out."""

from __future__ import annotations

import enum
import random
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field


class Fault(enum.Enum):
    """With "before" the call has no effect. With "after" it has all of its effect."""

    RESET_BEFORE = "reset-before"
    RESET_AFTER = "reset-after"
    DROP_REPLY = "drop-reply"  # close cleanly, after
    RATE_LIMIT = "429"  # with Retry-After, before
    ERROR_BEFORE = "error-before"  # the rule's `status`, or 500, 502 or 503
    ERROR_AFTER = "error-after"
    GATEWAY_TIMEOUT = "504"  # after, and after `seconds` (none)
    STALL_REPLY = "stall-reply"  # hold back the reply for `seconds` (until the client leaves)
    STALL_BODY = "stall-body"  # the same, once the headers are sent
    CUT = "cut"  # close after `after_bytes` of the body (a random few), or after `seconds`
    LATE = "late"  # reset the client, and take effect `seconds` later (1)
    DELAY = "delay"  # take effect `seconds` later (1), and then answer
    BYTEWISE = "bytewise"  # send the body's first 4 KiB a byte at a time


#: What a client that retries and reconciles should survive without waiting for a deadline.
TRANSIENT = tuple(
    fault
    for fault in Fault
    if fault not in (Fault.STALL_REPLY, Fault.STALL_BODY, Fault.LATE, Fault.DELAY)
)


@dataclass
class Rule:
    """The first rule that fires on a request decides its fault."""

    fault: Fault | Sequence[Fault]  # of several, one is drawn each time
    method: str = ".*"  # a regular expression for all of it
    path: str = ""  # a regular expression to find in the path and query
    body: str = ""  # and one to find in the request's body
    skip: int = 0  # let this many matches pass first
    times: int | None = None  # fire at most this often
    chance: float = 1.0
    seconds: float | None = None
    until: Callable[[], bool] | None = None  # a delay goes on until this holds
    after_bytes: int | None = None
    retry_after: str = "1"
    status: int | None = None
    text: str | None = None  # the body that goes with `status`
    matched: int = field(default=0, init=False)
    fired: int = field(default=0, init=False)

    def draw(self, method: str, target: str, body: bytes, dice: random.Random) -> Fault | None:
        if not (
            re.fullmatch(self.method, method)
            and re.search(self.path, target)
            and re.search(self.body.encode(), body)
        ):
            return None
        self.matched += 1
        if self.matched <= self.skip or self.fired == self.times or dice.random() >= self.chance:
            return None
        self.fired += 1
        return self.fault if isinstance(self.fault, Fault) else dice.choice(self.fault)
