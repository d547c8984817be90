"""One person's eyes over time: the steady gaze, blinks and fixations."""

from dataclasses import dataclass, replace
from typing import Protocol

from gazeline.geometry.arrays import Floats
from gazeline.geometry.directions import unit
from gazeline.geometry.ray import Ray
from gazeline.models.estimate import Eye
from gazeline.schema.options import TrackingOptions
from gazeline.tracking.fixations import Dwell
from gazeline.tracking.lids import Lids
from gazeline.tracking.smoothing import Smoother
from gazeline.tracking.wink import Wink

LONGEST_BLINK_MS = 500
"""After longer than this without a gaze, the smoothing and the fixation start anew."""

_WINK_STARTS, _WINK_ENDS = 0.5, 0.8
"""As shares of the wider eye's openness."""

_DISPARITY_WEIGHT = 0.2


class Eyes(Protocol):
    """What a history needs of an estimate, which a stored frame can give as well."""

    @property
    def right(self) -> Eye: ...

    @property
    def left(self) -> Eye: ...

    @property
    def ray(self) -> Ray | None: ...


@dataclass(frozen=True, slots=True)
class History:
    """What is known after a frame.

    Attributes:
        gaze_ms: when there last was a gaze.
        closed_ms: in a blink, the time of the frame before the eyes closed.
        wink: what a wink would hold, or is holding. None once the open eye has taken over.
        disparity: (3,), how far the right eye usually reads from the left.
        ray: the steady gaze, if this frame has one. If `held`, this frame did not move it.
        fixating: whether `dwell` has lasted long enough. It is then number `fixations`.
    """

    t_ms: float = float("-inf")
    gaze_ms: float = float("-inf")
    closed_ms: float | None = None
    wink: Wink | None = None
    lids: Lids | None = None
    smoother: Smoother | None = None
    disparity: Floats | None = None
    ray: Ray | None = None
    held: bool = False
    dwell: Dwell | None = None
    fixating: bool = False
    fixations: int = 0

    def restarted(self) -> "History":
        """With the past forgotten, except for the numbers that fixations have had."""
        return History(fixations=self.fixations)

    def step(
        self, t_ms: float, estimate: Eyes, ray: Ray | None, options: TrackingOptions
    ) -> "History":
        """The history after one more frame. `ray` is the estimate's, after any calibration."""
        past = self if t_ms - self.gaze_ms <= LONGEST_BLINK_MS else self.restarted()
        if ray:
            return past._looking(t_ms, ray, estimate, options)
        closed_ms = self.closed_ms
        if "closed" not in (estimate.right.state, estimate.left.state):
            closed_ms = None
        elif closed_ms is None:
            closed_ms = past.t_ms if past.smoother else t_ms
        smoother = past.smoother.skip(t_ms) if past.smoother else None
        lids = past.lids.shut(t_ms) if past.lids else None
        return replace(past, t_ms=t_ms, closed_ms=closed_ms, lids=lids, smoother=smoother, ray=None)

    def _looking(
        self, t_ms: float, ray: Ray, estimate: Eyes, options: TrackingOptions
    ) -> "History":
        eyes = estimate.left, estimate.right
        other, wider = sorted(eye.openness for eye in eyes)
        lids = self.lids.step(t_ms, wider) if self.lids else Lids(wider, wider)
        even = _WINK_STARTS if self.wink is None or self.wink.count == 1 else _WINK_ENDS
        two_eyed = all(eye.is_open for eye in eyes) and other >= even * wider
        closed_ms = self.closed_ms
        if not lids.narrow:
            closed_ms = None
        elif closed_ms is None and any(eye.state == "closed" for eye in eyes):
            closed_ms = self.t_ms  # in a wink, the other eye would have stayed wide
        disparity, wink = self.disparity, None
        if two_eyed and estimate.right.ray and estimate.left.ray:
            now = estimate.right.ray.direction - estimate.left.ray.direction
            disparity = (
                now if disparity is None else disparity + _DISPARITY_WEIGHT * (now - disparity)
            )
        elif not two_eyed:
            ray = self._as_if_two_eyed(ray, estimate)
            wink = self.wink.step(t_ms, ray.direction) if self.wink else None
        if self.smoother:
            smoother = self.smoother.step(t_ms, ray, lids.steady and not wink)
        else:
            smoother = Smoother.start(t_ms, ray)
        steady = smoother.ray(ray.uncertainty_deg)
        if self.dwell and self.dwell.holds(steady, options.fixation_deg):
            dwell, was_fixating = self.dwell.add(steady), self.fixating
        else:
            dwell, was_fixating = Dwell(t_ms, steady), False
        fixating = was_fixating or t_ms - dwell.start_ms >= options.fixation_ms
        return History(
            t_ms=t_ms,
            gaze_ms=t_ms,
            closed_ms=closed_ms,
            wink=Wink.start(t_ms, steady.direction) if two_eyed else wink,
            lids=lids,
            smoother=smoother,
            disparity=disparity,
            ray=steady,
            held=smoother.held,
            dwell=dwell,
            fixating=fixating,
            fixations=self.fixations + (fixating and not was_fixating),
        )

    def _as_if_two_eyed(self, ray: Ray, estimate: Eyes) -> Ray:
        """The ray of the wider eye, less the bias that the other eye used to cancel."""
        wider = max(estimate.right, estimate.left, key=lambda eye: (eye.is_open, eye.openness))
        if self.disparity is None or not (wider.ray and estimate.ray):
            return ray
        bias = self.disparity * (0.5 if wider is estimate.right else -0.5)
        change = wider.ray.direction - bias - estimate.ray.direction
        return replace(ray, direction=unit(ray.direction + change))
