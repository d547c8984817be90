"""Blinks, winks and looks down, from the course of the lids over time.

All three begin as a dip of the lids under the person's usual opening, and one frame cannot tell
them apart. A dip is a blink if the lids shut quickly or come back quickly, a wink if only one eye
stays shut, and otherwise a look down, whose opening becomes the usual one.
"""

import math
from dataclasses import dataclass, field
from typing import Literal

from gazeline.models.estimate import Eye
from gazeline.tracking.opening import Opening, UsualOpening

Side = Literal["right", "left"]
_SIDES: tuple[Side, Side] = ("right", "left")

# Shares of the usual opening.
_DIP_STARTS, _DIP_ENDS = 0.72, 0.8
_SHUT, _EYE_IS_BACK = 0.47, 0.62
_WINK_DIFFERENCE = 0.3
_IN_THE_WAY, _OUT_OF_THE_WAY = 2 / 3, 0.9
"""Of the gaze. A look from the top of a laptop's screen to its bottom leaves about 0.7."""

_MIN_FALL_CM = 0.18
"""Lids that are low already waver by a large share of their gap, but by less than this."""

_MIN_INCOMPLETE_CM = 0.24
"""Without a closed eye to confirm it, a blink must lower the lids this far."""

_SEALED_CM, _SEALED_MS = 0.12, 60
"""Closed eyes that keep a smaller gap for this long are shut, however slowly they came to be."""

_CLOSING_CM, _CLOSING_MS = 0.3, 140
"""A blink lowers the lids this far within this time. They follow a look down more slowly."""

_SHALLOW_MS, _DEEP_MS = 260, 400
"""A dip is a look down once it has lasted this long without a shut eye."""

_MAX_RECENT = 16
_MIN_WINK_MS, _MAX_WINK_MS = 130, 5000
_HOLD_MS = 210
"""The gaze is held for this long at the start of a dip, and at most this long after a blink."""


@dataclass(frozen=True, slots=True)
class Wink:
    side: Side
    start_ms: float


@dataclass(slots=True)
class _Dip:
    """Lids under their usual opening.

    Attributes:
        before_ms: the time of the frame before its first, which was at `start_ms`.
        shut_ms: when an eye last was shut, or else `start_ms`.
        lopsided_ms: since when one eye alone has been shut.
        sealed_ms: since when both have been closed, with hardly a gap.
        lowest: each eye's lowest ratio so far.
        lowest_cm: the lowest mean gap, which was `fall_cm` under the usual one.
    """

    before_ms: float
    start_ms: float
    shut_ms: float
    lopsided_ms: float | None = None
    sealed_ms: float = math.inf
    lowest: dict[int, float] = field(default_factory=dict)
    lowest_cm: float = math.inf
    fall_cm: float = 0.0
    was_quick: bool = False
    was_closed: bool = False
    was_blink: bool = False
    was_wink: bool = False


class Lids:
    """One person's lids. After each `step`, its attributes describe that frame.

    Attributes:
        blink_start_ms: in a blink, the time of the frame before the lids shut.
        shut: whether both eyes are shut in a blink, whatever the network says of either.
        steady: whether the lids are out of the gaze's way.
    """

    def __init__(self) -> None:
        self.blink_start_ms: float | None = None
        self.wink: Wink | None = None
        self.shut, self.steady = False, True
        self._usual = UsualOpening()
        self._dip: _Dip | None = None
        self._recent: list[tuple[float, float]] = []
        self._last_ratio = 1.0
        self._reopened_ms = -math.inf
        self._has_opened = True

    def step(self, t_ms: float, right: Eye, left: Eye) -> None:
        """Takes the next frame's eyes."""
        last_ms, self.shut = self._recent[-1][0] if self._recent else t_ms, False
        if not self._dip:
            self.blink_start_ms = None
        if (opening := self._usual.compare((right, left))) is None:
            self._end_dip()
            self._recent = []
            return
        if not self._dip and self._starts_dip(opening):
            self._dip = _Dip(last_ms, t_ms, t_ms)
        if self._dip:
            self._follow(self._dip, t_ms, last_ms, opening)
        if not self._dip:
            self._usual.add(t_ms, (right, left))
            self._has_opened |= opening.gap_cm >= _SEALED_CM + _MIN_FALL_CM
        self._recent = [*self._recent[-_MAX_RECENT:], (t_ms, opening.gap_cm)]
        self.steady = self._is_steady(t_ms, opening)
        self._last_ratio = opening.ratio

    def _starts_dip(self, opening: Opening) -> bool:
        low = opening.ratio < _DIP_STARTS or min(opening.ratios.values()) < _SHUT
        return (low and opening.fall_cm >= _MIN_FALL_CM) or self._is_sealed(opening)

    def _is_sealed(self, opening: Opening) -> bool:
        return self._has_opened and opening.all_closed and opening.gap_cm < _SEALED_CM

    def _follow(self, dip: _Dip, t_ms: float, last_ms: float, opening: Opening) -> None:
        if _is_back(dip, opening):
            brief = not (dip.was_blink or dip.was_wink) and _was_a_blink(dip, last_ms)
            self._end_dip()
            self._has_opened |= opening.gap_cm - dip.lowest_cm >= _MIN_FALL_CM
            if dip.was_blink or brief:
                self._reopened_ms = t_ms
            if brief:
                self.blink_start_ms = dip.before_ms
            return
        dip.lowest |= {n: min(ratio, dip.lowest.get(n, 1)) for n, ratio in opening.ratios.items()}
        dip.lowest_cm = min(dip.lowest_cm, opening.gap_cm)
        dip.fall_cm = max(dip.fall_cm, opening.fall_cm)
        dip.was_closed |= bool(opening.closed)
        since_ms = min(t_ms - _CLOSING_MS, last_ms)
        dip.was_quick |= any(
            at_ms >= since_ms and gap_cm - opening.gap_cm >= _CLOSING_CM
            for at_ms, gap_cm in self._recent
        )
        dip.sealed_ms = min(dip.sealed_ms, t_ms) if self._is_sealed(opening) else math.inf
        if self.blink_start_ms is None and self._shuts(dip, t_ms, opening):
            self.blink_start_ms, self.wink, self._has_opened = last_ms, None, False
        if self.blink_start_ms is None:
            self._look_for_wink(dip, t_ms, opening)
        else:
            self._follow_blink(dip, t_ms, opening)
        too_long = self.wink is not None and t_ms - dip.start_ms > _MAX_WINK_MS
        limit_ms = _DEEP_MS if min(dip.lowest.values()) < _SHUT else _SHALLOW_MS
        if too_long or t_ms - dip.shut_ms > limit_ms:
            self._end_dip()
            self._usual = UsualOpening()

    def _shuts(self, dip: _Dip, t_ms: float, opening: Opening) -> bool:
        """Whether a blink begins now."""
        both_low = bool(opening.closed) and max(opening.ratios.values()) < _SHUT
        shut = opening.all_closed or (both_low and not self.wink)
        return t_ms - dip.sealed_ms >= _SEALED_MS or (dip.was_quick and shut)

    def _follow_blink(self, dip: _Dip, t_ms: float, opening: Opening) -> None:
        """It ends before the dip does if the eyes open on a look down."""
        dip.was_blink = True
        if opening.all_closed or (opening.closed and max(opening.ratios.values()) < _DIP_STARTS):
            self.shut, dip.shut_ms = True, t_ms
        elif not opening.closed and opening.ratio >= _SHUT and t_ms - dip.shut_ms > _CLOSING_MS:
            self.blink_start_ms, dip.was_quick = None, False

    def _look_for_wink(self, dip: _Dip, t_ms: float, opening: Opening) -> None:
        side = min(opening.ratios, key=opening.ratios.__getitem__)
        lower, wider = opening.ratios[side], max(opening.ratios.values())
        closed = opening.closed == {side} or self.wink is not None
        if not (closed and lower < _SHUT and wider - lower >= _WINK_DIFFERENCE):
            dip.lopsided_ms = None
            self.wink = self.wink if lower < _EYE_IS_BACK else None
            return
        dip.shut_ms = t_ms
        if dip.lopsided_ms is None:
            dip.lopsided_ms = t_ms
        if t_ms - dip.lopsided_ms >= _MIN_WINK_MS:
            dip.was_wink = True
            self.wink = Wink(_SIDES[side], self.wink.start_ms if self.wink else dip.before_ms)

    def _end_dip(self) -> None:
        self._dip = self.blink_start_ms = self.wink = None

    def _is_steady(self, t_ms: float, opening: Opening) -> bool:
        dip = self._dip
        if dip and dip.was_blink:
            return t_ms - dip.shut_ms >= _SHALLOW_MS
        if dip and max(dip.lowest.values()) < _IN_THE_WAY:
            return t_ms - dip.start_ms >= _HOLD_MS
        if opening.ratio >= _OUT_OF_THE_WAY or opening.fall_cm < _MIN_FALL_CM / 3:
            return True
        falling = opening.ratio < _OUT_OF_THE_WAY * self._last_ratio
        return not falling and t_ms - self._reopened_ms >= _HOLD_MS


def _is_back(dip: _Dip, opening: Opening) -> bool:
    risen = opening.gap_cm - dip.lowest_cm >= _MIN_FALL_CM / 2
    return risen and opening.ratio >= _DIP_ENDS and min(opening.ratios.values()) > _EYE_IS_BACK


def _was_a_blink(dip: _Dip, last_ms: float) -> bool:
    """For a dip that ended before anything else was known: whether it was an incomplete blink."""
    wider = max(dip.lowest.values())
    if last_ms - dip.start_ms > _DEEP_MS:
        return False
    if dip.was_closed:
        return wider < _OUT_OF_THE_WAY
    return len(dip.lowest) == 2 and wider < _DIP_ENDS and dip.fall_cm >= _MIN_INCOMPLETE_CM
