"""Callers that each send their next picture as soon as the last is answered.

They use `http.client`, which takes far less processor time from the service than other clients.
"""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from threading import Event
from time import perf_counter
from urllib.parse import SplitResult, quote, urlsplit

from gazeline.errors import GazelineError
from gazeline.schema.answer import Answer

_TIMEOUT_S = 60
_PAUSE_AFTER_FAILURE_S = 0.05


@dataclass(frozen=True)
class Target:
    """One request, to be sent again and again."""

    url: SplitResult
    path: str
    image: bytes
    headers: dict[str, str]

    @classmethod
    def at(cls, url: str, query: str, image: bytes, key: str | None) -> "Target":
        """`url` is the service's, with or without its scheme and `/gaze`."""
        try:
            parts = urlsplit(url if "://" in url else f"http://{url}")
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid:
            raise GazelineError("Give the service's URL, as in http://127.0.0.1:8000.")
        if key and not re.fullmatch("[!-~]+", key):
            raise GazelineError("A key is ASCII without spaces.")
        root = parts.path.rstrip("/").removesuffix("/gaze")
        path = quote(f"{root}/gaze?{'&'.join(filter(None, (parts.query, query)))}", "/?&=,%")
        return cls(parts, path, image, {"Authorization": f"Bearer {key}"} if key else {})

    def connect(self) -> HTTPConnection:
        kind = HTTPSConnection if self.url.scheme == "https" else HTTPConnection
        return kind(self.url.hostname or "", self.url.port or kind.default_port, timeout=_TIMEOUT_S)


@dataclass(frozen=True)
class Sample:
    """One request. The outcome is `ok`, or what went wrong."""

    outcome: str
    seconds: float
    server_timing: str = ""


def try_once(target: Target) -> Answer:
    """The service's answer, or an error that says why there is nothing to measure."""
    try:
        with closing(target.connect()) as link:
            link.request("POST", target.path, target.image, target.headers)
            reply = link.getresponse()
            body = reply.read()
    except (OSError, HTTPException) as error:
        raise GazelineError(f"No answer from {target.url.hostname}: {error}") from None
    if reply.status != 200 or _field(body, "faces") is None:
        detail = _field(body, "detail") or "It does not look like gazeline."
        raise GazelineError(f"The service answered {reply.status}. {detail}")
    answer: Answer = json.loads(body)
    return answer


def drive(target: Target, callers: int, seconds: float) -> tuple[list[Sample], float]:
    """Every request of `callers` connections, and the time until the last was answered."""
    stop, start = Event(), perf_counter()
    with ThreadPoolExecutor(callers) as pool:
        try:
            calls = [pool.submit(_call_until, stop, target) for _ in range(callers)]
            stop.wait(seconds)
        finally:
            stop.set()
    return [sample for call in calls for sample in call.result()], perf_counter() - start


def _call_until(stop: Event, target: Target) -> list[Sample]:
    samples = []
    with closing(target.connect()) as link:
        while not stop.is_set():
            samples.append(_call(link, target))
            if samples[-1].outcome != "ok":
                stop.wait(_PAUSE_AFTER_FAILURE_S)
    return samples


def _call(link: HTTPConnection, target: Target) -> Sample:
    start = perf_counter()
    try:
        link.request("POST", target.path, target.image, target.headers)
        reply = link.getresponse()
        body = reply.read()
    except (OSError, HTTPException):
        link.close()
        return Sample("no_answer", perf_counter() - start)
    seconds = perf_counter() - start
    if reply.status != 200:
        return Sample(str(_field(body, "code") or reply.status), seconds)
    return Sample("ok", seconds, reply.getheader("Server-Timing", ""))


def _field(body: bytes, name: str) -> object:
    try:
        return json.loads(body)[name]
    except (ValueError, KeyError, TypeError):
        return None
