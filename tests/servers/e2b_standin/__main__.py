"""Serves the E2B stand-in until SIGTERM or SIGINT. The first line that it prints is its URL.

    python3 tests/servers/e2b_standin --env-file e2b.env --set max_sandboxes=20 \\
        --rule '{"fault": ["reset-after", "429"], "method": "POST", "chance": 0.3}'
"""

from __future__ import annotations

import argparse
import asyncio
import dataclasses
import json
import signal
import sys
from pathlib import Path
from typing import Any

sys.path[0] = str(Path(__file__).resolve().parents[1])

from e2b_standin import TRANSIENT, Fault, Rule, Settings, StandIn  # noqa: E402

SETTINGS = [field.name for field in dataclasses.fields(Settings)]


def parse_rule(text: str) -> Rule:
    """Rule's fields as JSON. With no "fault", any of the transient ones."""
    try:
        fields = json.loads(text)
        names = fields.pop("fault", TRANSIENT)
        return Rule(list(map(Fault, [names] if isinstance(names, str) else names)), **fields)
    except (AttributeError, TypeError, ValueError) as problem:
        raise argparse.ArgumentTypeError(f"bad rule: {problem}") from problem


def parse_setting(text: str) -> tuple[str, Any]:
    name, _, value = text.partition("=")
    if name not in SETTINGS:
        raise argparse.ArgumentTypeError(f"no setting is called {name}")
    return name, json.loads(value)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=f"faults: {' '.join(f.value for f in Fault)}\nsettings: {' '.join(SETTINGS)}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--port", type=int, default=0)
    add("--plain", action="store_true", help="no TLS")
    add("--certificates", type=Path, help="a folder that certificates.py has filled")
    add("--certificate", default="server", help="which of them to show")
    add("--set", action="append", type=parse_setting, default=[], metavar="NAME=JSON")
    add("--rule", action="append", type=parse_rule, default=[], help=parse_rule.__doc__)
    add("--seed", type=int, default=0)
    add("--env-file", type=Path, help="gets a client's environment, as NAME=VALUE lines")
    add("--report", type=Path, help="gets every request and sandbox as JSON, at the end")
    add("--until-eof", action="store_true", help="also stop when stdin ends or gives anything")
    return parser.parse_args()


def report(standin: StandIn) -> dict[str, object]:
    shown = ("time", "connection", "method", "target", "handled", "status")
    return {
        "requests": [
            {name: getattr(each, name) for name in shown}
            | {"fault": each.fault and each.fault.value}
            for each in standin.requests
        ],
        "sandboxes": [
            {"id": box.id, "state": box.state, "metadata": box.metadata}
            for box in standin.sandboxes
        ],
        "most_live": standin.fleet.most_live,
        "most_streams": standin.proxy.most_streams,
        "connections": standin.connections,
        "resumed_sessions": standin.resumed_sessions,
    }


async def main(args: argparse.Namespace) -> str | None:
    loop, stopped = asyncio.get_running_loop(), asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, stopped.set)
    if args.until_eof:
        loop.add_reader(sys.stdin, stopped.set)
    async with StandIn(
        Settings(**dict(args.set)),
        rules=args.rule,
        seed=args.seed,
        certificate=None if args.plain else args.certificate,
        certificates=args.certificates,
        port=args.port,
    ) as standin:
        if args.env_file:
            args.env_file.write_text("".join(f"{k}={v}\n" for k, v in standin.environment.items()))
        print(standin.url, flush=True)
        await stopped.wait()
        loop.remove_reader(sys.stdin)
    if args.report:
        args.report.write_text(json.dumps(report(standin)))
    return "".join(standin.bugs) or None


sys.exit(asyncio.run(main(parse_arguments())))
