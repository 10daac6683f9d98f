"""A stand-in for E2B on loopback: the control plane, envd, the port proxy and template builds.

    with StandIn(Settings(max_sandboxes=20), rules=[Rule(TRANSIENT, chance=0.1)]) as e2b:
        ...  # give a client e2b.environment
    assert not e2b.alive()

standin/fixture.py offers that to pytest, and __main__.py as a program. Commands really run, each
sandbox in namespaces of its own. The package is not called `e2b`, as the official SDK is.
"""

from standin.faults import TRANSIENT, Fault, Rule
from standin.messages import Reply, Request

from .server import StandIn
from .settings import Settings

__all__ = ["TRANSIENT", "Fault", "Reply", "Request", "Rule", "Settings", "StandIn"]
