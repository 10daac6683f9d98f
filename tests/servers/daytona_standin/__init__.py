"""A stand-in for Daytona's v0 API on loopback. Its commands really run (standin/machine.py)."""

from .sandbox import Settings
from .server import DaytonaStandIn

__all__ = ["DaytonaStandIn", "Settings"]
