"""How the lids move, which tells when a gaze cannot be trusted.

In one frame, half a blink looks like a look down, and so does a whole one in poor light. Only time
tells them apart: after a blink the lids come back.
"""

from dataclasses import dataclass, replace

_STILL = 0.8
"""Lids are moving if their gap is under this share of the last frame's, or the other way round."""

_NARROW, _BACK = 2 / 3, 0.8
"""Shares of the usual gap at which a dip starts and ends. A look from the top of a laptop's screen
to its bottom leaves about 0.7."""

_LONGEST_DIP_MS = 210
_USUAL_WEIGHT = 0.15


@dataclass(frozen=True, slots=True)
class Lids:
    """Those of the wider eye, which a wink leaves alone.

    Attributes:
        moving: since the frame before.
        dip_ms: while they are down and may yet come back, when they sank or were last shut.
    """

    openness: float
    usual: float
    moving: bool = False
    dip_ms: float | None = None

    @property
    def narrow(self) -> bool:
        """Whether they are far less open than usual."""
        return self.openness < _NARROW * self.usual

    @property
    def steady(self) -> bool:
        """Whether they are out of the gaze's way."""
        return not self.moving and self.dip_ms is None

    def shut(self, t_ms: float) -> "Lids":
        """After a frame without a gaze."""
        return replace(self, openness=0.0, dip_ms=t_ms)

    def step(self, t_ms: float, openness: float) -> "Lids":
        """After a frame with a gaze."""
        moving = min(openness, self.openness) < _STILL * max(openness, self.openness)
        dip_ms, share = (t_ms, _NARROW) if self.dip_ms is None else (self.dip_ms, _BACK)
        if openness >= share * self.usual:
            return Lids(openness, self.usual + _USUAL_WEIGHT * (openness - self.usual), moving)
        if t_ms - dip_ms < _LONGEST_DIP_MS:
            return Lids(openness, self.usual, moving, dip_ms)
        return Lids(openness, openness, moving)  # it was a look down
