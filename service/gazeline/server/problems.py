"""Errors as `application/problem+json` (RFC 9457)."""

import logging
from collections.abc import Mapping
from http import HTTPStatus

import orjson
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send
from typing_extensions import TypedDict

from gazeline import errors
from gazeline.errors import GazelineError

logger = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"
OUTCOME = "gazeline.outcome"
"""The key under which a request's scope keeps the code of its error."""

_MAY_LEAVE_THE_BODY_UNREAD = (
    errors.BadKey,
    errors.BodyTooLarge,
    errors.ForeignHost,
    errors.ForeignOrigin,
    errors.Overloaded,
    errors.SlowBody,
)


class Problem(TypedDict):
    """An error. `code` is stable, and `detail` names the cause and the remedy."""

    title: str
    status: int
    code: str
    detail: str


def as_problem(error: Exception) -> Problem:
    """What a caller may know of any exception. One that is not ours is logged instead."""
    if isinstance(error, HTTPException):
        detail = "No route takes this path and method. /docs lists those that exist."
        return _problem(error.status_code, HTTPStatus(error.status_code).name.lower(), detail)
    if not isinstance(error, GazelineError):
        logger.error("A request failed.", exc_info=error)
        error = GazelineError("The service failed on this request. Its log has the cause.")
    return _problem(error.status, error.code, str(error))


async def answer_error(request: HTTPConnection, error: Exception) -> Response:
    """The HTTP response to any exception."""
    problem = as_problem(error)
    request.scope[OUTCOME] = problem["code"]
    return Response(orjson.dumps(problem), problem["status"], _headers(error), MEDIA_TYPE)


class AnswerErrors:
    """Middleware inside all others, so that an error has the headers of any other answer."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self._app(scope, receive, send)
        except Exception as error:
            if scope["type"] != "http":
                raise
            response = await answer_error(HTTPConnection(scope), error)
            await response(scope, receive, send)


def _problem(status: int, code: str, detail: str) -> Problem:
    return Problem(title=HTTPStatus(status).phrase, status=status, code=code, detail=detail)


def _headers(error: Exception) -> Mapping[str, str] | None:
    if isinstance(error, HTTPException):
        return error.headers
    headers = {}
    if isinstance(error, GazelineError) and error.status == HTTPStatus.SERVICE_UNAVAILABLE:
        headers["Retry-After"] = "1"
    if isinstance(error, errors.BadKey):
        headers["WWW-Authenticate"] = "Bearer"
    if isinstance(error, _MAY_LEAVE_THE_BODY_UNREAD):
        headers["Connection"] = "close"
    return headers
