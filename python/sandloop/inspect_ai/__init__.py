"""The sandbox provider "sandloop" for Inspect AI."""

from ._config import SandloopConfig
from ._environment import SandloopEnvironment

__all__ = ["SandloopConfig", "SandloopEnvironment"]
