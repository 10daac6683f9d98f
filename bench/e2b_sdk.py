"""The official SDK's side of e2b_streams.py: e2b_sdk.py ATTEMPTS FILE. Prints how many passed.

It gets uvloop, rare garbage collections, and few enough calls at once to reuse its connections.
"""

import asyncio
import gc
import os
import sys
from pathlib import Path

CALLS_AT_ONCE = 128
os.environ["E2B_MAX_KEEPALIVE_CONNECTIONS"] = str(CALLS_AT_ONCE)  # read on import

import uvloop  # noqa: E402
from e2b import AsyncSandbox  # noqa: E402


async def attempt(source: str, turn: asyncio.Semaphore) -> bool:
    async with turn:
        box = await AsyncSandbox.create(timeout=3600, allow_internet_access=False)
        await box.files.write("main.py", source)
        command = await box.commands.run("python3 main.py", background=True, timeout=0)
    result = await command.wait()
    async with turn:
        await box.kill()
    return "done" in result.stdout


async def main(attempts: int, source: str) -> int:
    turn = asyncio.Semaphore(CALLS_AT_ONCE)
    return sum(await asyncio.gather(*(attempt(source, turn) for _ in range(attempts))))


if __name__ == "__main__":
    gc.freeze()
    gc.set_threshold(100_000)
    print(uvloop.run(main(int(sys.argv[1]), Path(sys.argv[2]).read_text())))
