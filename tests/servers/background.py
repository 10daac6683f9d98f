"""Runs a server on a thread of its own."""

from __future__ import annotations

import asyncio
import threading
from typing import Any, Self


class Background:
    """Gives `with` to a class that has `async with`."""

    async def __aenter__(self) -> Any:
        raise NotImplementedError

    async def __aexit__(self, *_: object) -> None:
        raise NotImplementedError

    def __enter__(self) -> Self:
        self._loop = asyncio.new_event_loop()
        self._loop.run_until_complete(self.__aenter__())
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        for ending in (self.__aexit__, self._loop.shutdown_asyncgens):
            asyncio.run_coroutine_threadsafe(ending(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
