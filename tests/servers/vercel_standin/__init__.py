"""A stand-in for Vercel Sandbox on loopback. Its commands really run (standin/machine.py)."""

from .server import Settings, VercelStandIn

__all__ = ["Settings", "VercelStandIn"]
