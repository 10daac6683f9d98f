from __future__ import annotations

import weakref
from collections.abc import Mapping

from ._calls import ENDED, root
from ._handle import AsyncHandle, Handle
from ._native import Call
from ._pairs import pairs
from ._text import decoded

_shared: weakref.WeakValueDictionary[object, Call] = weakref.WeakValueDictionary()


def shared_provider(name: str | None) -> Call:
    """One for all the sandboxes that name it, which closes after the last of them."""
    key = (root(), name)
    call = _shared.get(key)
    if call is None or call.look()[0] == ENDED:
        call = _shared[key] = Call("provider", key[0], {"name": name})
    return call


class ProviderBase(Handle):
    _noun = "provider"

    def __init__(
        self, name: str | None = None, settings: Mapping[str, object] | None = None
    ) -> None:
        """No `name` means the user's choice, or "local". `settings` go over the environment."""
        self._arguments: dict[str, object] = {"name": name, "settings": pairs(settings)}

    def _start(self) -> Call:
        return Call("provider", root(), self._arguments)

    @property
    def name(self) -> str:
        return decoded(self._fact(0))

    @property
    def default_jobs(self) -> int:
        """How many attempts at once suit it."""
        return int(self._fact(1))

    @property
    def capabilities(self) -> frozenset[str]:
        """As `sandloop provider list` names them."""
        return frozenset(map(decoded, self._fact(slice(2, None))))


class Provider(ProviderBase, AsyncHandle):
    """A source of sandboxes, which any thread or event loop may use while it is open."""
