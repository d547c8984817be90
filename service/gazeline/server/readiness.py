"""Whether a worker can answer, as a background inference shows."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from time import monotonic

from gazeline.errors import GazelineError
from gazeline.server import metrics

logger = logging.getLogger(__name__)

_PROBE_EVERY_S = 5
_RETRY_EVERY_S = 1


class Readiness:
    """Follows a probe, and logs each change."""

    def __init__(self, probe: Callable[[], Awaitable[None]], timeout_s: float) -> None:
        self._fault: str | None = "The service is starting."
        self._probe = probe
        self._timeout_s = timeout_s
        self._probed_at = 0.0
        self._draining = False

    @property
    def fault(self) -> str | None:
        """None while ready, or else the reason, in words that a caller may see."""
        return "The service is draining, and will then stop." if self._draining else self._fault

    def drain(self) -> None:
        """Not ready, from now on."""
        self._draining = True

    async def watch(self) -> None:
        """Runs until it is cancelled."""
        while True:
            await asyncio.sleep(_RETRY_EVERY_S)
            if self._fault or monotonic() - self._probed_at >= _PROBE_EVERY_S:
                await self.check()

    async def check(self) -> None:
        """Probe now."""
        self._probed_at = monotonic()
        try:
            await asyncio.wait_for(self._probe(), self._timeout_s)
        except Exception as error:
            self.fail(error)
        else:
            if self._fault:
                logger.info("Ready.")
            self._fault = None
            metrics.READY.set(1)

    def fail(self, error: Exception) -> None:
        """Not ready, until a probe works again."""
        fault = "The last background inference failed. The service's log has the cause."
        if isinstance(error, GazelineError):
            fault = str(error)
        if fault != self._fault:
            cause = error.__cause__ or error
            fields = {"cause": f"{type(cause).__name__}: {cause}"}
            logger.error("Not ready. %s", fault, extra={"fields": fields})
        self._fault = fault
        metrics.READY.set(0)
