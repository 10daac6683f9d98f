"""What the stand-ins for sandbox clouds share: a server that acts out faults, and real machines."""

from .faults import TRANSIENT, Fault, Rule
from .messages import Reply, Request

__all__ = ["TRANSIENT", "Fault", "Reply", "Request", "Rule"]
