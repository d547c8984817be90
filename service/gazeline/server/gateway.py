"""What one worker process shares between its requests."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from contextvars import copy_context
from functools import partial
from time import perf_counter
from typing import TypeVar

from gazeline.errors import DeadlinePassed, TritonMismatch, TritonQueueFull, TritonUnavailable
from gazeline.pipeline.pipeline import Pipeline
from gazeline.server import metrics
from gazeline.server.budget import Budget
from gazeline.server.readiness import Readiness
from gazeline.settings import Settings
from gazeline.timing import record

T = TypeVar("T")

_THREADS_A_CORE_WITH_TRITON = 8
"""Most of them wait for Triton, which can only batch what reaches it."""

_PROBE_GRACE_S = 30
"""A probe may wait behind requests until their deadline. This much later, the threads are stuck."""


class Gateway:
    """The pipeline and a back end, behind bounds on the work in flight.

    Attributes:
        uploads: the bytes of the bodies in memory. A slow sender holds these, and no job.
        streams: the open WebSockets.
        readiness: its probes go round those bounds, since a busy service is still ready.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.pipeline = Pipeline(settings)
        buffered_bytes = max(settings.max_buffered_bytes, settings.max_body_bytes)
        self.uploads = Budget("buffered_bytes", buffered_bytes)
        self.streams = Budget("streams", settings.max_streams)
        self._jobs = Budget("in_flight", settings.max_in_flight)
        self._shed_by_triton = metrics.SHED.labels("triton_queue")
        self._threads = ThreadPoolExecutor(
            settings.threads * (_THREADS_A_CORE_WITH_TRITON if settings.triton else 1), "gazeline"
        )
        self.readiness = Readiness(
            partial(self._on_thread, self.pipeline.backend.probe),
            settings.deadline_s + _PROBE_GRACE_S,
        )

    async def run(self, work: Callable[[], T]) -> T:
        """The work's result, unless too many are in flight or it passes the deadline."""
        with self._jobs.share() as take:
            take(1)
            try:
                with metrics.IN_FLIGHT.track_inprogress():
                    async with asyncio.timeout(self.settings.deadline_s):
                        return await self._on_thread(work)
            except TimeoutError:
                raise DeadlinePassed(
                    f"There was no answer within {self.settings.deadline_s:g} s. "
                    "Try again, or send a smaller image."
                ) from None
            except TritonQueueFull:
                self._shed_by_triton.inc()
                raise
            except (TritonMismatch, TritonUnavailable) as error:
                self.readiness.fail(error)
                raise

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Warms up, keeps `readiness` true to the facts, and ends the threads on leaving."""
        with self._threads:
            await self.readiness.check()
            watcher = asyncio.create_task(self.readiness.watch())
            try:
                yield
            finally:
                watcher.cancel()
                self.pipeline.backend.close()

    async def _on_thread(self, work: Callable[[], T]) -> T:
        """The result of `work`. Its stages, and its wait for a thread, count for the caller."""
        asked = perf_counter()

        def start() -> T:
            record("queue", perf_counter() - asked)
            return work()

        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._threads, copy_context().run, start)
