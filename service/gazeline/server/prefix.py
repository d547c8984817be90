"""Serving under a path such as /gazeline, whether or not the proxy strips it."""

from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send


class UnderPrefix:
    """Middleware that makes the prefix each request's `root_path`."""

    def __init__(self, app: ASGIApp, prefix: str) -> None:
        self._app = app
        self._prefix = prefix

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan":
            if scope["path"] == self._prefix and scope.get("method") in ("GET", "HEAD"):
                # The page's links are relative, and need the slash.
                return await RedirectResponse(f"{self._prefix}/")(scope, receive, send)
            if not scope["path"].startswith(f"{self._prefix}/"):
                scope["path"] = self._prefix + scope["path"]
            scope["root_path"] = self._prefix
        await self._app(scope, receive, send)


def route_path(scope: Scope) -> str:
    """The request's path without the prefix."""
    return str(scope["path"]).removeprefix(scope.get("root_path", ""))
