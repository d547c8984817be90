"""One person's eyes over time: the steady gaze, blinks and fixations."""

from dataclasses import dataclass, replace

from gazeline.geometry.ray import Ray
from gazeline.models.estimate import Estimate
from gazeline.pipeline.look import Look
from gazeline.schema.options import TrackingOptions
from gazeline.tracking.fixations import Dwell
from gazeline.tracking.smoothing import Smoother

LONGEST_BLINK_MS = 500
"""After longer than this without a gaze, the smoothing and the fixation start anew."""

_STILL_LIDS = 0.8
"""Lids are moving if their gap is under this share of the last frame's, or the other way round."""

_NARROW, _USUAL_WEIGHT = 0.5, 0.15
"""Lids under this share of their usual gap hold the gaze, and keep a blink from ending."""

_LONGEST_WINK_MS, _MOST_WINK_DEG = 1000, 12
"""One eye alone reads several degrees off, so a wink holds the gaze, unless it lasts or strays."""


@dataclass(frozen=True, slots=True)
class History:
    """What is known after a frame.

    Attributes:
        gaze_ms: when there last was a gaze.
        closed_ms: in a blink, the time of the frame before the eyes closed.
        two_eyed_ms: when both eyes last gave the gaze, and neither was narrow beside the other.
        ray: the steady gaze, if this frame has one.
        fixating: whether `dwell` has lasted long enough. It is then number `fixations`.
    """

    t_ms: float = float("-inf")
    gaze_ms: float = float("-inf")
    closed_ms: float | None = None
    two_eyed_ms: float = float("-inf")
    openness: float = 0.0
    usual_openness: float = 0.0
    smoother: Smoother | None = None
    ray: Ray | None = None
    dwell: Dwell | None = None
    fixating: bool = False
    fixations: int = 0

    def restarted(self) -> "History":
        """With the past forgotten, except for the numbers that fixations have had."""
        return History(fixations=self.fixations)

    def step(self, t_ms: float, look: Look, options: TrackingOptions) -> "History":
        """The history after one more frame."""
        past = self if t_ms - self.gaze_ms <= LONGEST_BLINK_MS else self.restarted()
        if look.ray:
            return past._looking(t_ms, look.ray, look.estimate, options)
        closed_ms = self.closed_ms
        if closed_ms is None:
            closed_ms = past.t_ms if past.smoother else t_ms
        smoother = past.smoother.skip(t_ms) if past.smoother else None
        return replace(
            past, t_ms=t_ms, closed_ms=closed_ms, openness=0.0, smoother=smoother, ray=None
        )

    def _looking(
        self, t_ms: float, ray: Ray, estimate: Estimate, options: TrackingOptions
    ) -> "History":
        eyes = estimate.left, estimate.right
        openness = max(eye.openness for eye in eyes)
        two_eyed = all(eye.is_open and eye.openness >= _NARROW * openness for eye in eyes)
        usual = self.usual_openness or openness
        narrow = openness < _NARROW * usual
        blinking = (
            narrow and self.closed_ms is not None and t_ms - self.closed_ms < LONGEST_BLINK_MS
        )
        if self.smoother:
            still = min(openness, self.openness) >= _STILL_LIDS * max(openness, self.openness)
            winking = not two_eyed and self._may_be_a_wink(t_ms, ray, self.smoother)
            smoother = self.smoother.step(t_ms, ray, still and not narrow and not winking)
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
            closed_ms=self.closed_ms if blinking else None,
            two_eyed_ms=t_ms if two_eyed else self.two_eyed_ms,
            openness=openness,
            usual_openness=usual if blinking else usual + _USUAL_WEIGHT * (openness - usual),
            smoother=smoother,
            ray=steady,
            dwell=dwell,
            fixating=fixating,
            fixations=self.fixations + (fixating and not was_fixating),
        )

    def _may_be_a_wink(self, t_ms: float, ray: Ray, smoother: Smoother) -> bool:
        recent = t_ms - self.two_eyed_ms <= _LONGEST_WINK_MS
        return recent and smoother.degrees_to(ray) < _MOST_WINK_DEG
