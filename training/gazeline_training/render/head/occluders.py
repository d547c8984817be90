"""What hides part of a face: a face mask, or a hand."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import ConvexHull

from gazeline.geometry.arrays import Floats
from gazeline_training.render.head.props import Prop, joined, sheets, sphere_points, tube

_MASK_ROWS, _MASK_COLUMNS = 19, 25


@dataclass(frozen=True)
class FaceMask:
    """Cloth stretched from the nose to under the chin.

    Attributes:
        top_mm: how far below the eyes it begins, on the nose.
        slack_mm: how far it stands off the face, in the middle.
        pleats: how deep its folds look; 0 for a smooth one.
    """

    albedo: Floats
    top_mm: float
    slack_mm: float
    pleats: float

    def prop(self, vertices: Floats, landmarks: Floats) -> Prop:
        """The mask and its ear loops on a posed head (v, 3) with these landmarks (68, 3)."""
        eye_y, chin_y = landmarks[36:48, 1].mean(), landmarks[8, 1]
        _, y, z = vertices.T
        centre = np.array([0, (eye_y + chin_y) / 2, landmarks[30, 2] - 85])
        covered = vertices[(y < eye_y - 4) & (y > chin_y - 14) & (z > centre[2] - 15)]
        planes = ConvexHull(covered[::3] - centre).equations

        azimuth = np.radians(np.linspace(-80, 80, _MASK_COLUMNS))
        edge_y = eye_y - self.top_mm - centre[1] - 14 * np.tanh(2 * azimuth) ** 2
        top = np.arctan2(edge_y, 66)
        elevation = np.linspace(top, np.radians(-72) + 0.25 * azimuth**2, _MASK_ROWS)
        level = np.cos(elevation)
        rays = np.stack([level * np.sin(azimuth), np.sin(elevation), level * np.cos(azimuth)], -1)
        reach = (-planes[:, 3] / np.maximum(rays @ planes[:, :3].T, 1e-6)).min(-1)
        down = np.linspace(0, 1, _MASK_ROWS)[:, None]
        reach += 2 + self.slack_mm * np.sin(np.pi * down) * np.cos(azimuth)
        points = centre + rays * reach[..., None]
        normals = np.cross(np.gradient(points, axis=0), np.gradient(points, axis=1))
        normals /= np.linalg.norm(normals, axis=-1, keepdims=True)
        normals[..., 1] += self.pleats * np.sin(8 * np.pi * down)
        loops = [
            tube(np.linspace(points[row, side], ear - (0, 0, 12), 3), 3, 3, self.albedo, 0)
            for side, ear in ((0, landmarks[0]), (-1, landmarks[16]))
            for row in (0, -6)
        ]
        return joined([sheets(points[None], normals[None], self.albedo, 0), *loops])


def random_face_mask(random: np.random.Generator) -> FaceMask:
    """Surgical blue, white, black or any colour."""
    colours = [(0.35, 0.55, 0.7), (0.8, 0.8, 0.8), (0.015, 0.015, 0.018), random.random(3) ** 2]
    return FaceMask(
        np.array(colours[random.integers(4)]) * random.uniform(0.7, 1.1),
        random.uniform(6, 26),
        random.uniform(1, 14),
        random.uniform(0, 0.6) * (random.random() < 0.6),
    )


@dataclass(frozen=True)
class Hand:
    """A hand held before one eye.

    Attributes:
        eye: 0 for the right, 1 for the left.
        offset_mm: (2,), of the eye from the middle knuckle, across and along the fingers.
        turn_rad: of the fingers, from pointing up.
        spread: the angle between neighbouring fingers, in radians.
    """

    eye: int
    offset_mm: Floats
    turn_rad: float
    spread: float

    def prop(self, landmarks: Floats, skin: Floats) -> Prop:
        """The palm, the forearm and four fingers, before a head with these landmarks (68, 3)."""
        sphere = sphere_points(8, 13)
        palm = np.sign(sphere) * abs(sphere) ** 0.6 * (42, 52, 12) - (0, 42, 0)
        forearm = np.linspace((0, -80, 0), (0, -260, 30), 3)
        parts = [sheets(palm[None], sphere[None], skin, 0.03), tube(forearm, 58, 36, skin, 0.03)]
        along = np.array([0, 0.3, 0.6, 0.85, 0.96, 1])[:, None]
        widths = 22 * np.array([1, 1, 0.93, 0.85, 0.6, 0.05])
        for place, length in zip((-1.5, -0.5, 0.5, 1.5), (82, 94, 90, 70), strict=True):
            heading = np.array([np.sin(place * self.spread), np.cos(place * self.spread), 0])
            path = (19 * place, -10, 0) + along * length * heading - along**2 * (0, 0, 8)
            parts.append(tube(path, widths, 16, skin, 0.03))
        hand = joined(parts)
        cos, sin = np.cos(self.turn_rad), np.sin(self.turn_rad)
        turn = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
        eye = landmarks[36:48].reshape(2, 6, 3)[self.eye].mean(0)
        placed = hand.vertices.copy()
        placed[:, :3] = (placed[:, :3] - np.append(self.offset_mm, -50)) @ turn + eye
        placed[:, 3:6] = placed[:, 3:6] @ turn
        return Prop(placed, hand.triangles)


def random_hand(random: np.random.Generator) -> Hand:
    """Mostly over the eye, and now and then just beside it."""
    return Hand(
        int(random.integers(2)),
        random.normal((0, 15), (16, 30)),
        random.normal(0, 0.7),
        0.14 * random.random() ** 3,
    )
