"""Hands each request to the part that answers it."""

from __future__ import annotations

from pathlib import Path

from standin.machine import make_base_root
from standin.messages import HttpError, Reply, Request, route
from standin.server import Server

from .builds import Builds
from .control import Control
from .envd import Proxy, addressee
from .sandboxes import Fleet, Image, Sandbox
from .settings import Settings
from .templates import Templates

LARGEST_API_BODY = 16 << 20


class StandIn(Server[Sandbox]):
    settings: Settings
    fleet: Fleet
    usual_settings = Settings
    variables = ("E2B_",)

    def open(self, folder: Path) -> None:
        make_base_root(folder / "base")
        self.fleet = Fleet(self.settings, folder, self.spawn)
        self.templates = Templates(Image(folder / "base"))
        self.builds = Builds(self.fleet, self.templates)
        self.proxy = Proxy(self.fleet)
        parts = (Control(self.fleet, self.templates), self.builds, self.templates)
        self._routes = [each for part in parts for each in part.routes]
        self.url = self.listen(self.port, self._api)
        self.builds.upload_url = self.listen(0, self.builds.store)
        self.environment |= {
            "E2B_API_URL": self.url,
            "E2B_SANDBOX_URL": self.url,
            "E2B_API_KEY": self.settings.api_key,
        }

    async def _api(self, request: Request) -> Reply:
        if target := addressee(request):
            return await self.proxy.handle(request, *target)
        if request.header("x-api-key") != self.settings.api_key:
            raise HttpError(401, "Invalid API key")
        if len(request.body) > LARGEST_API_BODY:
            raise HttpError(413, "request too large")
        return await route(self._routes, request)
