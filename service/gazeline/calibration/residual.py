"""What the physical model leaves, learnt from how the eyes look and how the head stands."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gazeline.calibration.samples import Samples
from gazeline.geometry.arrays import Floats

_FEATURE_LENGTH, _HEAD_LENGTH_DEG, _PLACE_LENGTH_CM = 1.0, 30.0, 30.0
"""How far apart two faces may be and still err alike. Features count in their own spread."""

_DEPTH_WEIGHT = 0.5  # depth is measured worse, and matters less
POSTURE = 5
"""How many of an embedding's numbers, at its end, are the head's angles and place."""


@dataclass(frozen=True)
class Embedding:
    """Puts faces where a distance of one is the kernel's length.

    Attributes:
        centre: (FEATURES,), the person's mean, which also stands in for an unknown feature.
    """

    centre: Floats
    feature_length: float
    head_length_deg: float
    place_length_cm: float

    @classmethod
    def of(cls, samples: Samples) -> "Embedding":
        """The one for this person. If their features do not vary, they are ignored."""
        weights = np.sqrt(samples.weight)[:, None] * ~np.isnan(samples.features)
        shares = weights / np.maximum(weights.sum(0), 1e-12)
        features = np.nan_to_num(samples.features)
        centre = (shares * features).sum(0)
        spread = math.sqrt((shares * (features - centre) ** 2).sum())
        length = _FEATURE_LENGTH * spread if spread > 1e-4 else math.inf
        return cls(centre, length, _HEAD_LENGTH_DEG, _PLACE_LENGTH_CM)

    def __call__(self, features: Floats, head_deg: Floats, origin_cm: Floats) -> Floats:
        """(..., FEATURES + POSTURE)."""
        centred = np.where(np.isnan(features), 0, features - self.centre)
        places: Floats = np.concatenate([centred, head_deg, origin_cm], -1) * self._scales
        return places

    def places(self, samples: Samples) -> Floats:
        """(n, FEATURES + POSTURE)."""
        return self(samples.features, samples.head_deg, samples.origin_cm)

    @cached_property
    def _scales(self) -> Floats:
        head, place = self.head_length_deg, self.place_length_cm
        lengths = [self.feature_length] * len(self.centre), [head, head, place, place]
        return 1 / np.concatenate([*lengths, [place / _DEPTH_WEIGHT]])


@dataclass(frozen=True)
class Residual:
    """The mean of a Gaussian process with an RBF kernel. Away from its samples it is zero.

    Attributes:
        coefficients_deg: (n, 2), each sample's pull on the pitch and yaw that the network reads.
    """

    samples: Samples
    embedding: Embedding
    coefficients_deg: Floats

    def at(
        self, features: Floats, head_deg: Floats, origin_cm: Floats
    ) -> tuple[Floats, float, float]:
        """The (2,) residual for one face, and how far the nearest face and posture are."""
        squares = (self._places - self.embedding(features, head_deg, origin_cm)) ** 2
        face, posture = (squares @ self._parts).T
        return np.exp(-0.5 * face) @ self.coefficients_deg, face.min() ** 0.5, posture.min() ** 0.5

    @cached_property
    def _places(self) -> Floats:
        return self.embedding.places(self.samples)

    @cached_property
    def _parts(self) -> Floats:
        parts = np.ones((self._places.shape[1], 2))
        parts[:-POSTURE, 1] = 0
        return parts


def rbf(places: Floats) -> Floats:
    """(n, n), the kernel between places (n, d)."""
    squares = (places**2).sum(1)
    kernel: Floats = np.exp(np.minimum(places @ places.T - (squares + squares[:, None]) / 2, 0))
    return kernel
