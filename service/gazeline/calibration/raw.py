"""What a model said of one face before any calibration, and its form as the field `raw`."""

import hashlib
import math
import struct
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from gazeline.calibration.encoding import seal, unseal
from gazeline.calibration.setup import Setup
from gazeline.geometry.arrays import Floats
from gazeline.geometry.directions import axes_along, cross
from gazeline.geometry.ray import Ray
from gazeline.models.estimate import Estimate

FEATURES = 32
"""How many numbers stand for a network's features. Formats 2 depend on it, and on `_projection`."""

_GEOMETRY = struct.Struct("<13f")
_LARGEST = 1e7
_LARGEST_FEATURE = 6e4


@dataclass(frozen=True, slots=True)
class Raw:
    """An uncalibrated ray, how the head stood, and how the eyes looked to the network.

    Attributes:
        eye_line_cm: (3,), from the person's right eye to their left.
        nose: (3,), where the face points. Without a pose, that is taken to be at the lens.
        features: (FEATURES,), NaN where unknown, as for an eye that is not open.
    """

    ray: Ray
    eye_line_cm: Floats
    nose: Floats
    features: Floats = field(default_factory=lambda: np.full(FEATURES, np.nan))

    @classmethod
    def of(cls, estimate: Estimate) -> "Raw | None":
        """None for an estimate without a gaze."""
        face, ray, features = estimate.face, estimate.ray, estimate.features
        if ray is None:
            return None
        eye_line_cm = face.eye_centres_cm[1] - face.eye_centres_cm[0]
        nose = face.head.nose if face.head else -face.origin_cm
        if features is None:
            return cls(ray, eye_line_cm, nose)
        if features.size != FEATURES:
            features = features @ _projection(*features.shape)
        return cls(ray, eye_line_cm, nose, features.ravel())

    @property
    def facing_from_camera(self) -> Floats:
        """(3, 3), into the facing frame: z runs from the lens to the eyes, x rolls with the head.

        It is how the networks see a face, so their errors keep still in it when the head moves.
        """
        return axes_along(self.ray.origin_cm, self.eye_line_cm)


def write_raw(raw: Raw, setup: Setup) -> str:
    """The field `raw`, in format 2."""
    ray = raw.ray
    vectors = np.concatenate([ray.origin_cm, ray.direction, raw.eye_line_cm, raw.nose])
    geometry = _GEOMETRY.pack(*vectors.tolist(), ray.uncertainty_deg)
    return seal("gr2", geometry + raw.features.astype("<f2").tobytes() + setup.pack())


def read_raw(text: str) -> tuple[Raw, Setup]:
    """The inverse of `write_raw`, for format 1 too. Raises `ValueError` or `struct.error`."""
    version = 1 if text.startswith("gr1") else 2
    payload = unseal(f"gr{version}", text)
    *vectors, uncertainty_deg = numbers = _GEOMETRY.unpack_from(payload)
    origin_cm, direction, eye_line_cm, nose = np.reshape(vectors, (4, 3))
    features, rest = np.full(FEATURES, np.nan), payload[_GEOMETRY.size :]
    if version == 2:
        features, rest = np.frombuffer(rest, "<f2", FEATURES).astype(float), rest[2 * FEATURES :]
    if not (
        all(abs(number) < _LARGEST for number in numbers)
        and not (abs(features) > _LARGEST_FEATURE).any()
        and origin_cm[2] > 0.01
        and abs(math.hypot(*direction) - 1) < 0.001
        and math.hypot(*cross(origin_cm.tolist(), eye_line_cm.tolist())) > 0.001
        and uncertainty_deg >= 0
    ):
        raise ValueError("no such face")
    raw = Raw(Ray(origin_cm, direction, uncertainty_deg), eye_line_cm, nose, features)
    return raw, Setup.unpack(rest, version)


@cache
def _projection(parts: int, width: int) -> Floats:
    """A random projection of each part, which keeps distances, for features of another width.

    Its signs come from a hash, since NumPy may change what a seed gives.
    """
    count = width * FEATURES // parts
    bits = np.frombuffer(hashlib.shake_128(b"gazeline").digest(count), np.uint8) & 1
    return np.array((bits * 2.0 - 1) / math.sqrt(width), np.float32).reshape(width, -1)
