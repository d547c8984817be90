"""What a model said of one face before any calibration, and its form as the field `raw`."""

import math
import struct
from dataclasses import dataclass

import numpy as np

from gazeline.calibration.envelope import seal, unseal
from gazeline.calibration.setup import Setup
from gazeline.geometry.arrays import Floats
from gazeline.geometry.directions import axes_along, cross
from gazeline.geometry.ray import Ray
from gazeline.models.estimate import Estimate

_LABEL = "gr1"
_LAYOUT = struct.Struct("<13f")
_LARGEST = 1e7


@dataclass(frozen=True)
class Reading:
    """An uncalibrated ray, and how the head stood.

    Attributes:
        eye_line_cm: (3,), from the person's right eye to their left.
        nose: (3,), where the face points. Without a pose, that is taken to be at the lens.
    """

    ray: Ray
    eye_line_cm: Floats
    nose: Floats

    @classmethod
    def of(cls, estimate: Estimate) -> "Reading | None":
        """None for an estimate without a gaze."""
        face, ray = estimate.face, estimate.ray
        if ray is None:
            return None
        eye_line_cm = face.eye_centres_cm[1] - face.eye_centres_cm[0]
        nose = face.head.nose if face.head else -face.origin_cm
        return cls(ray, eye_line_cm, nose)

    @property
    def facing_from_camera(self) -> Floats:
        """(3, 3), into the facing frame: z runs from the lens to the eyes, x rolls with the head.

        It is how the networks see a face, so their errors keep still in it when the head moves.
        """
        return axes_along(self.ray.origin_cm, self.eye_line_cm)


def write_raw(reading: Reading, setup: Setup) -> str:
    """The field `raw`."""
    ray = reading.ray
    vectors = np.concatenate([ray.origin_cm, ray.direction, reading.eye_line_cm, reading.nose])
    return seal(_LABEL, _LAYOUT.pack(*vectors.tolist(), ray.uncertainty_deg) + setup.pack())


def read_raw(text: str) -> tuple[Reading, Setup]:
    """The inverse of `write_raw`. Raises `ValueError` or `struct.error`."""
    payload = unseal(_LABEL, text)
    *vectors, uncertainty_deg = numbers = _LAYOUT.unpack_from(payload)
    origin_cm, direction, eye_line_cm, nose = np.reshape(vectors, (4, 3))
    if not (
        all(abs(number) < _LARGEST for number in numbers)
        and origin_cm[2] > 0.01
        and abs(math.hypot(*direction) - 1) < 0.001
        and math.hypot(*cross(origin_cm, eye_line_cm)) > 0.001
        and uncertainty_deg >= 0
    ):
        raise ValueError("no such face")
    reading = Reading(Ray(origin_cm, direction, uncertainty_deg), eye_line_cm, nose)
    return reading, Setup.unpack(payload[_LAYOUT.size :])
