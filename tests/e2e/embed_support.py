"""Where the programs of examples/embed are, and the client that bench/ has for the service."""

import os
import sys
from pathlib import Path

from conftest import REPO

sys.path.append(str(REPO / "bench"))

import service_load

__all__ = ["BUILD", "EXAMPLES", "service_load"]

BUILD = Path(os.environ.get("SANDLOOP", REPO / "build/sandloop")).parent
EXAMPLES = BUILD / "examples/embed"
