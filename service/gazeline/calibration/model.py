"""A calibration, and how it corrects what the network read."""

from dataclasses import dataclass

import numpy as np

from gazeline.calibration.physical import PhysicalModel, Prior
from gazeline.calibration.raw import Raw
from gazeline.calibration.residual import Residual
from gazeline.calibration.setup import Setup
from gazeline.errors import CalibrationMismatch
from gazeline.geometry.arrays import Floats
from gazeline.geometry.directions import angles_from_vector, vector_from_angles
from gazeline.geometry.ray import Ray
from gazeline.geometry.screen import Screen

_FAMILIAR, _FOREIGN = 1.0, 2.0
"""Between these distances from the nearest sample, in kernel lengths, the uncertainty rises."""

_FOREIGN_UNCERTAINTY = 1.25
_MOVED = 1 / 3
"""From the nearest sample's posture: a turn of 10 degrees, or a shift of 10 cm."""


@dataclass(frozen=True)
class Memory:
    """What further samples are added to: the prior, and the last fit's (CAUSES,) deviations."""

    prior: Prior
    deviations: Floats
    residual: Residual


@dataclass(frozen=True, eq=False)
class Calibration:
    """One person's error at one camera.

    Attributes:
        uncertainty_scale: the error that remains, over the one that the network expects.
        memory: None for a string of format 1.
    """

    setup: Setup
    physical: PhysicalModel
    uncertainty_scale: float = 1.0
    memory: Memory | None = None

    @property
    def screen(self) -> Screen | None:
        """The screen on which pixel targets lay, if there were any."""
        return self.physical.screen

    def check(self, setup: Setup) -> None:
        """Raises `CalibrationMismatch` unless it may be applied to estimates from `setup`."""
        if setup != self.setup and (differences := self.setup.differences(setup)):
            raise CalibrationMismatch(
                f"The calibration was made with {differences}. "
                "Calibrate again, or restore that set-up."
            )

    def correct(self, raw: Raw) -> tuple[Ray, bool]:
        """The true ray, and whether the head is far from where it was for every sample."""
        ray, facing_from_camera = raw.ray, raw.facing_from_camera
        pitch, yaw = angles_from_vector(facing_from_camera @ ray.direction)
        head_deg = angles_from_vector(facing_from_camera @ raw.nose)
        scale, moved = self.uncertainty_scale, False
        if self.memory:
            at = self.memory.residual.at(raw.features, np.array(head_deg), ray.origin_cm)
            (up, right), nearest, nearest_posture = at
            pitch, yaw, moved = pitch - up, yaw - right, bool(nearest_posture > _MOVED)
            foreign = min(max((nearest - _FAMILIAR) / (_FOREIGN - _FAMILIAR), 0), 1)
            scale += float(foreign) * (max(_FOREIGN_UNCERTAINTY * scale, 1) - scale)
        true = vector_from_angles(*self.physical.true_deg((pitch, yaw), head_deg))
        origin_cm = ray.origin_cm * self.physical.distance_scale
        return Ray(origin_cm, true @ facing_from_camera, ray.uncertainty_deg * scale), moved
