"""What one worker process shares between its requests."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import partial

from gazeline.errors import DeadlinePassed, TritonMismatch, TritonQueueFull, TritonUnavailable
from gazeline.inference.backend import Backend, Job, T
from gazeline.pipeline.pipeline import Pipeline
from gazeline.server import metrics
from gazeline.server.budget import Budget
from gazeline.server.readiness import Readiness
from gazeline.settings import Settings

_PROBE_GRACE_S = 30
"""A probe may wait behind requests until their deadline. This much later, the threads are stuck."""


class Gateway:
    """The pipeline and a back end, behind bounds on the work in flight.

    Attributes:
        uploads: the bytes of the bodies in memory. A slow sender holds these, and no job.
        streams: the open WebSockets.
        readiness: its probes go round those bounds, since a busy service is still ready.
    """

    def __init__(self, settings: Settings, backend: Backend) -> None:
        self.settings = settings
        self.backend = backend
        self.pipeline = Pipeline(settings, backend.repository)
        buffered_bytes = max(settings.max_buffered_bytes, settings.max_body_bytes)
        self.uploads = Budget("buffered_bytes", buffered_bytes)
        self.streams = Budget("streams", settings.max_streams)
        self._jobs = Budget("in_flight", settings.max_in_flight)
        self._shed_by_triton = metrics.SHED.labels("triton_queue")
        self._threads = ThreadPoolExecutor(settings.threads, "gazeline")
        self.readiness = Readiness(
            partial(backend.probe, self._threads), settings.deadline_s + _PROBE_GRACE_S
        )

    async def run(self, prepare: Callable[[], Job[T]]) -> T:
        """The job's result, unless too many are in flight or it passes the deadline."""
        with self._jobs.share() as take:
            take(1)
            try:
                with metrics.IN_FLIGHT.track_inprogress():
                    async with asyncio.timeout(self.settings.deadline_s):
                        return await self.backend.run(prepare, self._threads)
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
                await self.backend.close()
