"""Bounds on the work in flight and the open streams, and each key's share of them."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from gazeline.errors import Overloaded
from gazeline.server import metrics
from gazeline.settings import Settings


class Budget:
    """Places to share. Nobody waits for one: the excess is refused. For one event loop.

    Half of the places are set aside in equal parts for the keys' names, so that no caller can lock
    another out. The rest go to whoever asks first, up to their share.
    """

    def __init__(self, name: str, limit: int, settings: Settings) -> None:
        self.used = 0
        self._name = name
        self._limit = limit
        self._held: Counter[str] = Counter()
        self._most = {key: math.ceil(share * limit) for key, share in settings.key_shares}
        keys = dict(settings.all_keys)
        each = limit // max(len(keys), 1)
        self._set_aside = {key: min(math.ceil(each / 2), self._most.get(key, each)) for key in keys}

    @contextmanager
    def place(self, key: str) -> Iterator[None]:
        """Holds one for the key of this name, or raises `Overloaded`."""
        owed = sum(
            max(count - self._held[other], 0)
            for other, count in self._set_aside.items()
            if other != key
        )
        if self.used + owed >= self._limit or self._held[key] >= self._most.get(key, self._limit):
            metrics.shed(self._name, key).inc()
            whose = (
                "The service is at its limit"
                if self.used >= self._limit
                else "This key has used its share"
            )
            raise Overloaded(f"{whose}. Try again in a moment.")
        self.used += 1
        self._held[key] += 1
        try:
            yield
        finally:
            self.used -= 1
            self._held[key] -= 1
