"""The account and the service that the stand-in plays."""

from dataclasses import dataclass

from standin.fleet import Account


@dataclass
class Settings(Account):
    api_key: str = "e2b_" + "0123456789" * 4
    max_builds: int | None = None
    max_streams: int | None = None  # open at once, over all sandboxes; one more gets a 429
    exit_retention: float = 30  # how long Connect still finds a process that has ended
    envd_version: str = "0.6.13"
    domain: str | None = None  # what a create's reply says
