"""A line of sight."""

from dataclasses import dataclass

from gazeline.geometry.arrays import Floats


@dataclass(frozen=True)
class Ray:
    """From between the eyes along a unit vector, both (3,) in the camera's frame."""

    origin_cm: Floats
    direction: Floats
    uncertainty_deg: float
