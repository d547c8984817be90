"""What the physical model leaves, learnt from how the eyes look and how the head stands."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gazeline.calibration.samples import Samples, squared_distances
from gazeline.geometry.arrays import Floats

_FEATURE_LENGTH, _HEAD_LENGTH_DEG, _PLACE_LENGTH_CM = 1.2, 30.0, 30.0
"""How far apart two faces may be and still err alike. Features count in their own spread."""

_POSTURE_SHARE, _POSTURE_SHARPNESS = 0.2, 2.5
"""The variance of the kernel on posture alone, and how many times shorter its lengths are."""

_DEPTH_WEIGHT = 0.5  # depth is measured worse, and matters less
_POSTURE = 5
"""How many of an embedding's numbers, at its end, are the head's angles and place."""


@dataclass(frozen=True)
class Kernel:
    """How alike two faces err: an RBF on features and posture, and a sharper one on posture alone.

    Attributes:
        centre: (FEATURES,), the person's mean, which also stands in for an unknown feature.
    """

    centre: Floats
    feature_length: float
    head_length_deg: float
    place_length_cm: float
    posture_share: float
    posture_sharpness: float

    @classmethod
    def of(cls, samples: Samples) -> "Kernel":
        """The one for this person. If their features do not vary, they are ignored."""
        centre, variance = samples.feature_moments()
        spread = math.sqrt(variance.sum())
        length = _FEATURE_LENGTH * spread if spread > 1e-4 else math.inf
        return cls(
            centre, length, _HEAD_LENGTH_DEG, _PLACE_LENGTH_CM, _POSTURE_SHARE, _POSTURE_SHARPNESS
        )

    def place(self, features: Floats, head_deg: Floats, origin_cm: Floats) -> Floats:
        """(..., FEATURES + 5), where a distance of one is the first RBF's length."""
        centred = np.where(np.isnan(features), 0, features - self.centre)
        places: Floats = np.concatenate([centred, head_deg, origin_cm], -1) * self._scales
        return places

    def places(self, samples: Samples) -> Floats:
        """(n, FEATURES + 5)."""
        return self.place(samples.features, samples.head_deg, samples.origin_cm)

    def terms(self, face_squares: Floats, posture_squares: Floats) -> tuple[Floats, Floats]:
        """Both RBFs, from the squared distances between whole places and between their postures."""
        posture = np.exp(-0.5 * self.posture_sharpness**2 * posture_squares)
        return np.exp(-0.5 * face_squares), self.posture_share * posture

    def matrices(self, samples: Samples) -> tuple[Floats, Floats]:
        """Both RBFs (n, n) between all samples."""
        places = self.places(samples)
        return self.terms(squared_distances(places), squared_distances(places[:, -_POSTURE:]))

    @cached_property
    def _scales(self) -> Floats:
        head, place = self.head_length_deg, self.place_length_cm
        lengths = [self.feature_length] * len(self.centre), [head, head, place, place]
        scales: Floats = 1 / np.concatenate([*lengths, [place / _DEPTH_WEIGHT]])
        return scales


@dataclass(frozen=True)
class Residual:
    """The mean of a Gaussian process. Away from its samples it is zero.

    Attributes:
        coefficients_deg: (n, 2), each sample's pull on the pitch and yaw that the network reads.
    """

    samples: Samples
    kernel: Kernel
    coefficients_deg: Floats

    def at(
        self, features: Floats, head_deg: Floats, origin_cm: Floats
    ) -> tuple[Floats, float, float]:
        """The (2,) residual for one face, and how far the nearest face and posture are."""
        squares = (self._places - self.kernel.place(features, head_deg, origin_cm)) ** 2
        face, posture = (squares @ self._parts).T
        return (
            np.add(*self.kernel.terms(face, posture)) @ self.coefficients_deg,
            face.min() ** 0.5,
            posture.min() ** 0.5,
        )

    @cached_property
    def _places(self) -> Floats:
        return self.kernel.places(self.samples)

    @cached_property
    def _parts(self) -> Floats:
        parts = np.ones((self._places.shape[1], 2))
        parts[:-_POSTURE, 1] = 0
        return parts
