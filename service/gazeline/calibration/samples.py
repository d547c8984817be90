"""Samples as arrays, and how many are merged into the few that a calibration remembers."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from gazeline.calibration.raw import Raw
from gazeline.geometry.arrays import Floats
from gazeline.geometry.directions import unit
from gazeline.geometry.screen import Screen

PIXEL, POINT, ANGLE = range(3)
"""The kinds of target."""

_USUAL_UNCERTAINTY_DEG = 4.0
_LIGHTEST = 1e-6
_MOST_TARGETS_A_REQUEST = 16
"""A moving dot has hundreds, but they are one short sitting."""


@dataclass(frozen=True)
class Samples:
    """n frames with their targets, or means of such. Angles are pitch and yaw in the facing frame.

    Attributes:
        read_deg: (n, 2), the gaze as the model read it.
        head_deg: (n, 2), where the face pointed.
        origin_cm: (n, 3), between the eyes.
        roll_deg: (n,), of the facing frame.
        features: (n, FEATURES), NaN where unknown.
        kind: (n,), of the target.
        target: (n, 2), in shares of the screen's size, in cm, or in degrees.
        weight: (n,), how many usual frames each is worth.
        age: (n,), how many other targets came with it or after it.
    """

    read_deg: Floats
    head_deg: Floats
    origin_cm: Floats
    roll_deg: Floats
    features: Floats
    kind: Floats
    target: Floats
    weight: Floats
    age: Floats

    @classmethod
    def of(cls, raws: Sequence[Raw], kind: Floats, target: Floats, targets: int) -> "Samples":
        """One for each frame of a request with so many distinct targets."""
        origin_cm = np.array([raw.ray.origin_cm for raw in raws])
        level = _facing_from_camera(origin_cm, np.zeros(len(raws)))
        x, y, _ = np.einsum("nij,nj->in", level, [raw.eye_line_cm for raw in raws])
        roll_deg = np.degrees(np.arctan2(y, x))
        facing = _facing_from_camera(origin_cm, roll_deg)
        uncertainty_deg = np.array([raw.ray.uncertainty_deg for raw in raws])
        return cls(
            _angles_deg(facing, np.array([raw.ray.direction for raw in raws])),
            _angles_deg(facing, np.array([raw.nose for raw in raws])),
            origin_cm,
            roll_deg,
            np.array([raw.features for raw in raws]),
            kind,
            target,
            (_USUAL_UNCERTAINTY_DEG / uncertainty_deg.clip(2, 40)) ** 2,
            np.full(len(raws), min(targets, _MOST_TARGETS_A_REQUEST) - 1.0),
        )

    def __len__(self) -> int:
        return len(self.kind)

    def __getitem__(self, rows: Floats) -> "Samples":
        return Samples(*(column[rows] for column in self._columns))

    def __add__(self, other: "Samples") -> "Samples":
        return Samples(*map(np.concatenate, zip(self._columns, other._columns, strict=True)))

    def feature_moments(self) -> tuple[Floats, Floats]:
        """The mean and the variance (FEATURES,) of what is known, or zeros."""
        weights = np.sqrt(self.weight)[:, None] * ~np.isnan(self.features)
        shares, features = weights / np.maximum(weights.sum(0), 1e-12), np.nan_to_num(self.features)
        mean = (shares * features).sum(0)
        return mean, (shares * (features - mean) ** 2).sum(0)

    def to_targets(self, screen: Screen | None, distance_scale: float) -> Floats:
        """Vectors (n, 3) from the eyes to the targets."""
        places = self._places
        if screen:
            on_screen = screen.in_camera(self.target * screen.size_px)
            places = np.where(self.kind[:, None] == PIXEL, on_screen, places)
        from_cm = self.origin_cm * np.where(self.kind == ANGLE, 0, distance_scale)[:, None]
        vectors: Floats = places - from_cm
        return vectors

    def angles_deg(self, vectors: Floats) -> Floats:
        """(n, 2), pitch and yaw of a vector (n, 3) in each one's facing frame."""
        return _angles_deg(self._facing, vectors)

    def merged(self, clusters: Floats, weight: Floats) -> "Samples":
        """The mean of each cluster. Each sample has a cluster (n,), and a new weight (n,)."""
        shares, total = cluster_shares(clusters, weight)
        known = ~np.isnan(self.features)
        with np.errstate(invalid="ignore"):
            features = shares @ np.where(known, self.features, 0) / (shares @ known)
        return Samples(
            shares @ self.read_deg,
            shares @ self.head_deg,
            shares @ self.origin_cm,
            shares @ self.roll_deg,
            features,
            self.kind[shares.argmax(1)],
            shares @ self.target,
            np.maximum(total, _LIGHTEST),
            shares @ self.age,
        )

    @property
    def _columns(self) -> list[Floats]:
        return [getattr(self, column.name) for column in fields(self)]

    @cached_property
    def _facing(self) -> Floats:
        return _facing_from_camera(self.origin_cm, self.roll_deg)

    @cached_property
    def _places(self) -> Floats:
        """(n, 3), each point or direction in the camera's frame. A pixel awaits its screen."""
        pitch, yaw = np.radians(self.target).T
        along = -np.stack(
            [np.cos(pitch) * np.sin(yaw), np.sin(pitch), np.cos(pitch) * np.cos(yaw)], 1
        )
        return np.where(self.kind[:, None] == ANGLE, along, -self.target @ np.eye(2, 3))


def cluster_shares(clusters: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """(m, n), each sample's share in the mean of each cluster that has weight, and (m,) that."""
    members = (clusters == np.unique(clusters[weight > 0])[:, None]) * weight
    total = members.sum(1)
    return members / total[:, None], total


def clustered(places: Floats, weight: Floats, most: int) -> Floats:
    """(n,), a cluster for each of the places (n, d), of which there are at most `most`.

    It is Ward's method, which joins what is near and light. Many pairs are joined in each round.
    """
    clusters, places, weight = np.arange(len(places)), places.copy(), weight.copy()
    while len(alive := np.unique(clusters)) > most:
        lightness = 1 / weight[alive]
        costs = squared_distances(places[alive]) / (lightness + lightness[:, None])
        costs += 1e-7 * abs(alive - alive[:, None])  # or equal frames would all want the first
        np.fill_diagonal(costs, np.inf)
        nearest, used = costs.argmin(1), set()
        cheapest = costs.min(1).argsort()[: min(len(alive) - most, len(alive) // 2)]
        for a, b in zip(alive[cheapest].tolist(), alive[nearest[cheapest]].tolist(), strict=True):
            if a not in used and b not in used:
                used |= {a, b}
                weight[a] += weight[b]
                places[a] += weight[b] / weight[a] * (places[b] - places[a])
                clusters[clusters == b] = a
    return clusters


def squared_distances(places: Floats) -> Floats:
    """(n, n), between places (n, d)."""
    squares = (places**2).sum(1)
    distances: Floats = np.maximum(squares + squares[:, None] - 2 * places @ places.T, 0)
    return distances


def _facing_from_camera(origin_cm: Floats, roll_deg: Floats) -> Floats:
    """(n, 3, 3), as `Raw.facing_from_camera`."""
    z = unit(origin_cm)
    down = unit(np.cross(z, [1.0, 0, 0]))
    right, roll = np.cross(down, z), np.radians(roll_deg)[:, None]
    cos, sin = np.cos(roll), np.sin(roll)
    return np.stack([cos * right + sin * down, cos * down - sin * right, z], 1)


def _angles_deg(facing_from_camera: Floats, vectors: Floats) -> Floats:
    x, y, z = np.einsum("nij,nj->in", facing_from_camera, vectors)
    return np.degrees([np.arctan2(-y, np.hypot(x, z)), np.arctan2(-x, -z)]).T
