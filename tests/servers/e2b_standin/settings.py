"""The account and the service that the stand-in plays."""

from dataclasses import dataclass


@dataclass
class Settings:
    """Any of these may be changed while the stand-in runs."""

    api_key: str = "e2b_" + "0123456789" * 4
    max_sandboxes: int | None = None  # running or starting; one more gets the quota's 429
    creates_per_second: int | None = None  # one more gets the rate limit's 429
    max_builds: int | None = None
    max_streams: int | None = None  # open at once, over all sandboxes; one more gets a 429
    max_lifetime: int = 3600
    start_seconds: float = 0  # how long a create takes, while its sandbox is not listed
    gateway_seconds: float | None = None  # a longer call gets a 504, or is cut if it has begun
    exit_retention: float = 30  # how long Connect still finds a process that has ended
    page_size: int = 100  # the most that a page of sandboxes, snapshots or build logs holds
    envd_version: str = "0.6.13"
    domain: str | None = None  # what a create's reply says
