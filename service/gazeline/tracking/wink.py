"""A wink. One eye reads several degrees off, so the gaze is held while that eye stays."""

import math
from dataclasses import dataclass

from gazeline.geometry.arrays import Floats

_LONGEST_MS = 1000
_RECENT_WEIGHT = 0.4
_MOVED_DEG = 4.0
"""How far the open eye's recent gaze may stray from its own mean."""

_BIAS_DEG = 6.5
"""How far that mean may lie from the held gaze. Further, and the eye moved as the other closed."""


@dataclass(frozen=True, slots=True)
class Wink:
    """Directions (3,): the one that is held, and the open eye's mean and moving average since."""

    start_ms: float
    held: Floats
    mean: Floats
    recent: Floats
    count: int = 1

    @classmethod
    def start(cls, t_ms: float, held: Floats) -> "Wink":
        return cls(t_ms, held, held, held)

    def step(self, t_ms: float, direction: Floats) -> "Wink | None":
        """The wink after one more frame, or None if it no longer holds the gaze."""
        mean = self.mean + (direction - self.mean) / (self.count + 1)
        recent = self.recent + _RECENT_WEIGHT * (direction - self.recent)
        holds = (
            t_ms - self.start_ms <= _LONGEST_MS
            and math.degrees(math.dist(recent, mean)) < _MOVED_DEG
            and math.degrees(math.dist(mean, self.held)) < _BIAS_DEG
        )
        return Wink(self.start_ms, self.held, mean, recent, self.count + 1) if holds else None
