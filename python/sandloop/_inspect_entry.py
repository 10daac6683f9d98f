"""The entry point, which Inspect loads at every start. The rest is imported only when used."""

from inspect_ai.util import SandboxEnvironment, sandboxenv


@sandboxenv(name="sandloop")
def sandloop() -> type[SandboxEnvironment]:
    from .inspect_ai import SandloopEnvironment

    return SandloopEnvironment
