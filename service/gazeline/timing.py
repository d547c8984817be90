"""Where the time of one picture goes, and when to spend no more on it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event
from time import perf_counter
from typing import Literal

from gazeline.errors import Abandoned

Stage = Literal["queue", "decode", "detect", "normalise", "infer", "postprocess"]
Timings = dict[Stage, float]
"""The seconds in each stage that ran, in the order in which they first ended."""

_current: ContextVar[Timings | None] = ContextVar("timings", default=None)

traceparent: ContextVar[str | None] = ContextVar("traceparent", default=None)
"""The caller's W3C trace context, which goes on to Triton."""

abandoned: ContextVar[Event | None] = ContextVar("abandoned", default=None)
"""Whoever waits for this context's work may put an event here, and set it to stop that work."""


@contextmanager
def recording() -> Iterator[Timings]:
    """Collects the stages that run in this context, or on a thread with a copy of it."""
    timings: Timings = {}
    token = _current.set(timings)
    try:
        yield timings
    finally:
        _current.reset(token)


@contextmanager
def stage(name: Stage) -> Iterator[None]:
    """Adds the time of its block to a stage. Outside `recording`, it records nothing."""
    checkpoint()
    start = perf_counter()
    try:
        yield
    finally:
        record(name, perf_counter() - start)


def checkpoint() -> None:
    """Raises `Abandoned` if the work has been. Long work calls this now and then."""
    if (event := abandoned.get()) and event.is_set():
        raise Abandoned("The caller has left.")


def record(name: Stage, seconds: float) -> None:
    """Adds to a stage that is not one block, as when it starts on another thread."""
    if (timings := _current.get()) is not None:
        timings[name] = timings.get(name, 0.0) + seconds
