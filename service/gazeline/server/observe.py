"""Each HTTP request's id, `Server-Timing` header, metrics and line in the log."""

import logging
import re
import secrets
from time import perf_counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gazeline.server import logs, metrics
from gazeline.server.problems import OUTCOME
from gazeline.timing import Timings, recording

logger = logging.getLogger(__name__)

_PLAIN_ID = re.compile(rb"[\w.-]{1,64}")
_POLLED = {"/healthz", "/readyz", "/metrics"}


class Observe:
    """The outermost middleware. A WebSocket gets only an id, for what its route logs."""

    def __init__(self, app: ASGIApp, log_requests: bool) -> None:
        self._app = app
        self._log_requests = log_requests

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        request_id = _request_id(scope)
        token = logs.request_id.set(request_id)
        try:
            if scope["type"] == "http":
                await self._observe(scope, receive, send, request_id)
            else:
                await self._app(scope, receive, send)
        finally:
            logs.request_id.reset(token)

    async def _observe(self, scope: Scope, receive: Receive, send: Send, request_id: str) -> None:
        start, status = perf_counter(), 500

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [
                    *message.get("headers", ()),
                    (b"x-request-id", request_id.encode()),
                    (b"server-timing", _server_timing(timings, perf_counter() - start)),
                ]
            await send(message)

        with recording() as timings:
            try:
                await self._app(scope, receive, send_with_headers)
            finally:
                self._report(scope, status, timings, perf_counter() - start)

    def _report(self, scope: Scope, status: int, timings: Timings, seconds: float) -> None:
        route = getattr(scope.get("route"), "path", "other")
        outcome = scope.get(OUTCOME, "ok" if status < 400 else "error")
        metrics.REQUESTS.labels(route, status, outcome).inc()
        metrics.observe_stages(timings)
        if outcome == "ok":
            metrics.REQUEST_SECONDS.labels(route).observe(seconds)
        if self._log_requests and route not in _POLLED:
            fields = {
                "method": scope["method"],
                "route": route,
                "status": status,
                "outcome": outcome,
                "duration_ms": round(1000 * seconds, 2),
            }
            logger.info("request", extra={"fields": fields})


def _request_id(scope: Scope) -> str:
    """The caller's own, if it is plain text."""
    for name, value in scope["headers"]:
        if name == b"x-request-id" and _PLAIN_ID.fullmatch(value):
            return str(value, "ascii")
    return secrets.token_hex(8)


def _server_timing(timings: Timings, total_s: float) -> bytes:
    parts = [*timings.copy().items(), ("total", total_s)]
    return ", ".join(f"{name};dur={1000 * seconds:.2f}" for name, seconds in parts).encode()
