"""Who may call: the checks of host, origin and key, the same for HTTP and WebSockets."""

import re
from collections.abc import Callable
from hmac import compare_digest

from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import HTTPConnection
from starlette.status import WS_1008_POLICY_VIOLATION
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocket

from gazeline.errors import BadKey, ForeignHost, ForeignOrigin, GazelineError
from gazeline.server import sockets
from gazeline.server.problems import answer_error
from gazeline.settings import Settings, is_loopback

OPEN_PATHS = frozenset({"/", "/docs", "/healthz", "/openapi.json", "/readyz"})
"""The probes and the static pages. They and the page's files need no key."""

_PAGE_FILES = "/web/"
_KEY_SUBPROTOCOL = "bearer."
_PORT = re.compile(r":\d*$")
_ADDRESS = re.compile(r"\d+\.\d+\.\d+\.\d+|\[[0-9a-f:.]+\]")

Check = Callable[[HTTPConnection, Settings], None]


def require_safe_address(settings: Settings) -> None:
    """Raise if the service would be open to the network without anyone having said so."""
    if not (is_loopback(settings.host) or settings.api_keys or settings.allow_anonymous):
        raise GazelineError(
            f"Anyone who reaches {settings.host} could use the service. "
            "Set GAZELINE_API_KEYS, or pass --allow-anonymous."
        )


def guards(settings: Settings) -> list[Middleware]:
    """From the outside in. CORS comes before the key, which a browser's preflight lacks."""
    chain = [Middleware(_Guard, _check_site, settings)]
    if settings.origins:
        cors = Middleware(
            CORSMiddleware,
            allow_origins=settings.origins,
            allow_methods=["GET", "POST"],
            allow_headers=["*"],
            allow_private_network=True,
            expose_headers=["Retry-After", "Server-Timing", "X-Request-ID"],
        )
        chain.append(cors)
    if settings.api_keys:
        chain.append(Middleware(_Guard, _check_key, settings))
    return chain


class _Guard:
    def __init__(self, app: ASGIApp, check: Check, settings: Settings) -> None:
        self._app = app
        self._check = check
        self._settings = settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            if scope["type"] != "lifespan":
                self._check(HTTPConnection(scope), self._settings)
        except GazelineError as error:
            if scope["type"] == "http":
                response = await answer_error(HTTPConnection(scope), error)
                await response(scope, receive, send)
            else:
                socket = WebSocket(scope, receive, send)
                await sockets.refuse(socket, error, WS_1008_POLICY_VIOLATION)
        else:
            await self._app(scope, receive, send)


def _check_site(request: HTTPConnection, settings: Settings) -> None:
    host = request.headers.get("host", "").lower()
    if host and not _answers_to(_PORT.sub("", host), settings):
        raise ForeignHost(
            "The service does not answer to this host name. "
            "Call it as localhost, or list the name in GAZELINE_HOSTS."
        )
    origin = request.headers.get("origin")
    allowed = (f"http://{host}", f"https://{host}", *settings.origins)
    if origin is not None and origin.lower() not in allowed and "*" not in settings.origins:
        raise ForeignOrigin(
            "Pages of this origin may not call the service. List it in GAZELINE_ORIGINS."
        )


def _answers_to(name: str, settings: Settings) -> bool:
    """A page can point its own name at this machine (DNS rebinding), but no bare address."""
    if not settings.hosts and (settings.api_keys or settings.allow_anonymous):
        return True
    if name in settings.hosts or is_loopback(name):
        return True
    return bool(_ADDRESS.fullmatch(name)) and not is_loopback(settings.host)


def _check_key(request: HTTPConnection, settings: Settings) -> None:
    path = request.scope["path"]
    if request.scope["type"] == "http" and (path in OPEN_PATHS or path.startswith(_PAGE_FILES)):
        return
    offered = _offered_key(request).encode()
    if not any(
        compare_digest(offered, key.get_secret_value().encode()) for key in settings.api_keys
    ):
        raise BadKey(
            "The key is missing or wrong. Send `Authorization: Bearer KEY`, or on a WebSocket "
            f"the subprotocols `{sockets.SUBPROTOCOL}` and `{_KEY_SUBPROTOCOL}KEY`."
        )


def _offered_key(request: HTTPConnection) -> str:
    scheme, _, key = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return key.strip()
    subprotocols: list[str] = request.scope.get("subprotocols", [])
    keys = (name for name in subprotocols if name.startswith(_KEY_SUBPROTOCOL))
    return next(keys, "").removeprefix(_KEY_SUBPROTOCOL)
