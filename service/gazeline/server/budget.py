"""Bounds on what the requests in flight may hold between them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from gazeline.errors import Overloaded
from gazeline.server import metrics


class Budget:
    """An amount to share. Nobody waits for it: the excess is refused. For one event loop."""

    def __init__(self, name: str, limit: int) -> None:
        self._shed = metrics.SHED.labels(name)
        self._limit = limit
        self.used = 0

    @contextmanager
    def share(self) -> Iterator[Callable[[int], None]]:
        """A function that takes an amount or raises `Overloaded`. All returns on leaving."""
        held = 0

        def take(amount: int) -> None:
            nonlocal held
            if self.used + amount > self._limit:
                self._shed.inc()
                raise Overloaded("The service is at its limit. Try again in a moment.")
            held += amount
            self.used += amount

        try:
            yield take
        finally:
            self.used -= held
