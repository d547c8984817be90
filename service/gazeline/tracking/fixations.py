"""Fixations by dispersion (I-DT; Salvucci and Goldberg, 2000), found as the rays arrive."""

import math
from dataclasses import dataclass

from gazeline.geometry.ray import Ray


@dataclass(frozen=True, slots=True)
class Dwell:
    """Rays in a row that aim at one place. It is a fixation once it has lasted long enough."""

    start_ms: float
    centroid: Ray
    count: int = 1

    def holds(self, ray: Ray, radius_deg: float) -> bool:
        """Whether the ray aims at the same place, even from a head that has moved.

        That place is taken to be as far from the eyes as the camera is.
        """
        centroid = self.centroid
        distance_cm = math.hypot(*ray.origin_cm.tolist())
        turn = ray.direction - centroid.direction
        miss_cm = ray.origin_cm - centroid.origin_cm + turn * distance_cm
        return math.degrees(math.hypot(*miss_cm.tolist()) / distance_cm) <= radius_deg

    def add(self, ray: Ray) -> "Dwell":
        """The dwell with one more ray."""
        centroid, share = self.centroid, 1 / (self.count + 1)
        origin_cm = centroid.origin_cm + share * (ray.origin_cm - centroid.origin_cm)
        direction = centroid.direction + share * (ray.direction - centroid.direction)
        return Dwell(self.start_ms, Ray(origin_cm, direction, ray.uncertainty_deg), self.count + 1)
