"""How far a person's eyes are open, relative to how far they usually are."""

from collections import deque
from dataclasses import dataclass

from gazeline.models.estimate import Eye

_WINDOW_MS, _MIN_FRAMES, _MAX_FRAMES = 1000, 5, 120
_USUAL_QUANTILE = 0.8

_SHUT_USUAL_CM = 0.25
"""An eye is taken to be always shut if its usual gap is under this, and this far under the other's.

Two lowered eyes differ by less, and together they waver less than either does alone.
"""

_MIN_USUAL_CM = 0.05


@dataclass(frozen=True, slots=True)
class Opening:
    """One frame's lids. An eye that is hidden, or always shut, is left out.

    Attributes:
        ratios: each eye's gap over its usual gap, by side: 0 is the right and 1 the left.
        gap_cm: the mean gap. `fall_cm` is how far that is under the usual one.
        closed: the sides whose state is `closed`.
    """

    ratios: dict[int, float]
    gap_cm: float
    fall_cm: float
    closed: frozenset[int]

    @property
    def ratio(self) -> float:
        """Of both eyes together."""
        return sum(self.ratios.values()) / len(self.ratios)

    @property
    def all_closed(self) -> bool:
        return len(self.closed) == len(self.ratios)


class UsualOpening:
    """Each eye's usual gap: a high quantile of the last second outside blinks and winks."""

    def __init__(self) -> None:
        self._gaps: tuple[deque[tuple[float, float]], ...] = (deque(), deque())

    def compare(self, eyes: tuple[Eye, Eye]) -> Opening | None:
        """The right and the left eye against the usual. None if both are hidden."""
        usual = {
            side: self._usual_cm(side, eye.openness)
            for side, eye in enumerate(eyes)
            if eye.state != "hidden"
        }
        if not usual:
            return None
        least_cm = min(_SHUT_USUAL_CM, max(usual.values()) - _SHUT_USUAL_CM)
        usual = {side: gap_cm for side, gap_cm in usual.items() if gap_cm >= least_cm}
        gap_cm = sum(eyes[side].openness for side in usual) / len(usual)
        return Opening(
            {side: eyes[side].openness / usual_cm for side, usual_cm in usual.items()},
            gap_cm,
            sum(usual.values()) / len(usual) - gap_cm,
            frozenset(side for side in usual if eyes[side].state == "closed"),
        )

    def add(self, t_ms: float, eyes: tuple[Eye, Eye]) -> None:
        for gaps, eye in zip(self._gaps, eyes, strict=True):
            if eye.state != "hidden":
                gaps.append((t_ms, eye.openness))
            while len(gaps) > _MIN_FRAMES and not 0 <= t_ms - gaps[0][0] <= _WINDOW_MS:
                gaps.popleft()
            if len(gaps) > _MAX_FRAMES:
                gaps.popleft()

    def _usual_cm(self, side: int, now_cm: float) -> float:
        gaps = sorted([gap_cm for _, gap_cm in self._gaps[side]]) or [now_cm]
        return max(gaps[int(_USUAL_QUANTILE * len(gaps))], _MIN_USUAL_CM)
