"""The package's public names and parameters, held against tests/data/surface/python.txt."""

import dataclasses
import inspect

import sandloop
from sandloop import blocking, inspect_ai, slime
from test_surface import hold


def parameters(name, function):
    """A line for each, so that one can be added. Only those that may go by position have one."""
    found = [
        each for each in inspect.signature(function).parameters.values() if each.name != "self"
    ]
    for position, each in enumerate(found):
        place = f"{position}:" if each.kind == each.POSITIONAL_OR_KEYWORD else ""
        yield f"{name}({place}{each.replace(annotation=each.empty)})"


def described(name, thing):
    yield f"{name} async" if inspect.iscoroutinefunction(thing) else name
    if inspect.isfunction(thing):
        yield from parameters(name, thing)
    elif inspect.isclass(thing):
        yield from members(name, thing)


def members(name, cls):
    if issubclass(cls, Exception):
        yield from (f"{name} is {base.__name__}" for base in cls.__mro__[1:-3])
        if cls is not sandloop.SandloopError:
            return
    if not dataclasses.is_dataclass(cls) and cls.__init__.__module__.startswith("sandloop"):
        yield from parameters(name, cls.__init__)
    ours = [base for base in cls.__mro__ if base.__module__.startswith("sandloop")]
    for member in {each for base in ours for each in (*vars(base), *inspect.get_annotations(base))}:
        if not member.startswith(("_", "model_")):
            yield from described(f"{name}.{member}", getattr(cls, member, None))


def test_names_and_parameters():
    hold(
        "python",
        [
            line
            for module in (sandloop, blocking, inspect_ai, slime)
            for name in module.__all__
            for line in described(f"{module.__name__}.{name}", getattr(module, name))
        ],
    )
