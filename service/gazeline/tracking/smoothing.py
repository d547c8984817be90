"""A steady gaze: the One Euro filter (Casiez, Roussel and Vogel, 2012), restarted at saccades.

At a webcam's noise no single One Euro tuning is both calm and quick. So a sample far outside the
noise is held back for one frame: if the next bears it out, the filter starts again there.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from gazeline.geometry.directions import Triple
from gazeline.geometry.ray import Ray

_LEAST_CUTOFF_HZ, _HZ_PER_DEG_S, _SPEED_CUTOFF_HZ = 0.5, 0.08, 1.0
_FIRST_STEP_DEG, _STEP_WEIGHT = 1.5, 0.04
_SACCADE_STEPS, _LEAST_SACCADE_DEG = 2.4, 2.0
_LONGEST_DOUBT_S = 0.15
"""Frames further apart than this say too little about each other to hold one back."""


@dataclass(frozen=True, slots=True)
class Smoother:
    """The filter after a sample. It works in plain floats, which is faster than NumPy here.

    Attributes:
        sample: the last direction that went into `direction`.
        count: the samples since the last saccade.
        step_deg: the usual distance between two samples, which measures the noise.
        doubted: a far direction that waits for a second one.
        held: whether the last ray was held back.
    """

    t_ms: float
    origin_cm: Triple
    direction: Triple
    sample: Triple
    velocity: Triple = (0, 0, 0)
    count: int = 1
    step_deg: float = _FIRST_STEP_DEG
    doubted: Triple | None = None
    held: bool = False

    @classmethod
    def start(cls, t_ms: float, ray: Ray) -> "Smoother":
        """A filter whose only sample is this ray."""
        direction = _triple(ray.direction.tolist())
        return cls(t_ms, _triple(ray.origin_cm.tolist()), direction, direction)

    def step(self, t_ms: float, ray: Ray, lids_still: bool) -> "Smoother":
        """The filter after one more ray. A ray seen between moving lids never moves it."""
        sample, origin_cm = _triple(ray.direction.tolist()), _triple(ray.origin_cm.tolist())
        seconds = max(t_ms - self.t_ms, 1) / 1000
        saccade_deg = max(_SACCADE_STEPS * self.step_deg, _LEAST_SACCADE_DEG)
        away_deg = _apart_deg(sample, self.direction)
        moved_deg = _apart_deg(sample, self.doubted or self.sample)
        far = away_deg > saccade_deg * math.sqrt(1 + 1 / self.count)  # few samples: a rough mean
        confirmed = self.doubted is not None and moved_deg < away_deg
        sparse = seconds > _LONGEST_DOUBT_S
        if not sparse and (not lids_still or (far and not confirmed)):
            return replace(self, t_ms=t_ms, doubted=sample if far else None, held=True)

        step_deg = self.step_deg + _STEP_WEIGHT * (min(moved_deg, saccade_deg) - self.step_deg)
        if far:
            agree = self.doubted if moved_deg < saccade_deg else None
            direction = _towards(sample, agree or sample, 0.5)
            return Smoother(
                t_ms, origin_cm, direction, sample, count=2 if agree else 1, step_deg=step_deg
            )

        change = _triple([(a - b) / seconds for a, b in zip(sample, self.sample, strict=True)])
        velocity = _towards(self.velocity, change, _weight(_SPEED_CUTOFF_HZ, seconds))
        cutoff_hz = _LEAST_CUTOFF_HZ + _HZ_PER_DEG_S * math.degrees(math.hypot(*velocity))
        weight = max(_weight(cutoff_hz, seconds), 1 / (self.count + 1))
        origin_cm = _towards(self.origin_cm, origin_cm, weight)
        direction = _towards(self.direction, sample, weight)
        return Smoother(t_ms, origin_cm, direction, sample, velocity, self.count + 1, step_deg)

    def skip(self, t_ms: float) -> "Smoother":
        """The filter after a frame without a gaze."""
        return replace(self, t_ms=t_ms, doubted=None)

    def ray(self, uncertainty_deg: float) -> Ray:
        """The steady ray."""
        direction = np.array(self.direction) / math.hypot(*self.direction)
        return Ray(np.array(self.origin_cm), direction, uncertainty_deg)


def _weight(cutoff_hz: float, seconds: float) -> float:
    return 1 / (1 + 1 / (math.tau * cutoff_hz * seconds))


def _towards(a: Triple, b: Triple, share: float) -> Triple:
    return a[0] + share * (b[0] - a[0]), a[1] + share * (b[1] - a[1]), a[2] + share * (b[2] - a[2])


def _apart_deg(a: Triple, b: Triple) -> float:
    """The chord, which is the angle wherever that is small."""
    return math.degrees(math.dist(a, b))


def _triple(values: list[float]) -> Triple:
    x, y, z = values
    return x, y, z
