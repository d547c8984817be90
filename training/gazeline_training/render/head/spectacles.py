"""Spectacles: a frame of plastic or wire, and lenses that refract, reflect and tint."""

from dataclasses import dataclass, replace

import numpy as np

from gazeline.geometry.arrays import Floats
from gazeline.geometry.directions import unit
from gazeline_training.render.head.curves import SIDES
from gazeline_training.render.head.props import Prop, joined, sheets, tube

_TURN = np.linspace(0, 2 * np.pi, 41)
_TO_PUPIL_MM, _TO_EYE_CENTRE_MM = 16, 27  # from a lens


@dataclass(frozen=True)
class Spectacles:
    """One pair.

    Attributes:
        lenses: the right and the left; their `albedo` is the colour of what they reflect.
        magnification: of the eye behind a lens; below 1 for short sight.
        transmission: the share of light that gets through; sunglasses have little.
        mirroring: how strongly a coating reflects the room; 0 without one.
    """

    frame: Prop
    lenses: list[Prop]
    magnification: float
    transmission: float
    mirroring: float = 0.0

    @property
    def hides_eyes(self) -> bool:
        """Whether the lenses are too dark to see an eye through."""
        return self.transmission <= 0.04

    @property
    def dioptres(self) -> float:
        """The lenses' power; negative for short sight."""
        return 1000 * (1 - 1 / self.magnification) / _TO_PUPIL_MM

    @property
    def bending(self) -> float:
        """The slope of a ray to the eye's centre behind the lens, over its slope before it.

        Off its axis a lens is a prism (Prentice's rule). Behind one that shrinks the eye by a
        tenth, the eye turns a sixth less than its gaze, and is seen a sixth less from the side.
        """
        return 1 / (1 - self.dioptres * _TO_EYE_CENTRE_MM / 1000)

    def bent(self, gazes: Floats) -> Floats:
        """Where the eyes must point (n, 3), in head space, to see along `gazes` (n, 3)."""
        return unit(gazes * (self.bending, self.bending, 1))


def as_sunglasses(pair: Spectacles, random: np.random.Generator) -> Spectacles:
    """The same frame with lenses that hide the eyes: dark ones, or mirrors."""
    mirroring = random.uniform(0.1, 0.9) * (random.random() < 0.5)
    return replace(pair, transmission=10 ** random.uniform(-3, -1.6), mirroring=mirroring)


def random_spectacles(
    eye_centres: Floats, landmarks: Floats, random: np.random.Generator
) -> Spectacles:
    """A pair that sits on this nose (landmarks (68, 3)) before these eyes (2, 3)."""
    half_width, half_height = random.uniform(22, 27.5), random.uniform(12, 22)
    squareness, flare = random.uniform(0.45, 1), random.uniform(-0.03, 0.18)
    centre_x = half_width + random.uniform(7, 10)
    slipped = random.random() < 0.1
    centre_y = (
        eye_centres[0, 1] - random.uniform(0, 0.5) * half_height - slipped * random.uniform(2, 9)
    )
    front = max(landmarks[27, 2] + 1, eye_centres[0, 2] + 23) + random.uniform(0, 6) + 4 * slipped
    wrap, tilt = random.uniform(0.001, 0.0032), random.uniform(0, 0.2)

    def placed(x: Floats, y: Floats, side: int) -> Floats:
        x = x + centre_x
        return np.column_stack([side * x, centre_y + y, front - wrap * x**2 + tilt * y])

    u, v = (np.sign(f(_TURN)) * abs(f(_TURN)) ** squareness for f in (np.cos, np.sin))
    x, y = (
        half_width * u * (1 + flare * v * (u < 0)),
        half_height * v + flare * 12 * u * (v > 0) * v,
    )

    plastic = random.random() < 0.5
    width = random.uniform(2, 6) if plastic else random.uniform(0.7, 1.9)
    shade = random.uniform(0.005, 0.04) if random.random() < 0.6 else random.uniform(0.05, 0.7)
    albedo = shade * np.exp(random.normal(0, 0.25, 3))
    gloss = random.uniform(0.03, 0.3) if plastic else random.uniform(0.2, 1.2)
    rimmed = random.choice([41, 21, 0], p=[0.85, 0.15, 0] if plastic else [0.5, 0.35, 0.15])
    widths = width * (1 + random.uniform(0, 0.4) * v)
    coating = np.array([[1, 1, 1], [0.5, 1, 0.6], [0.6, 0.6, 1.3]])[random.integers(3)]
    curvature, edge_shade = 1 / random.uniform(70, 260), random.uniform(0.1, 0.8)

    [aside] = random.spawn(1)
    ring_width, ring_shade = aside.uniform(-0.6, 1.4), aside.uniform(0.3, 1.2)
    inset = (width / 2 + ring_width / 2) / np.array([half_width, half_height])

    parts, lenses = [], []
    for side in SIDES:
        rim = placed(x, y, side)
        parts.append(tube(rim, 0.5, random.uniform(1, 2.5), np.full(3, edge_shade), 0.5))
        if ring_width > 0:  # the ground edge of a thick lens shows as a bright ring inside the rim
            ring = placed(x * (1 - inset[0]), y * (1 - inset[1]), side)
            parts.append(tube(ring, ring_width, ring_width, np.full(3, ring_shade), 0.1))
        if rimmed:
            parts.append(tube(rim[:rimmed], widths[:rimmed], max(width, 1.5), albedo, gloss))
        hinge, ear = rim[3], np.array([side * (landmarks[16, 0] + 6), centre_y + 6, 10])
        elbow = np.array([max(abs(hinge[0]) + 4, abs(ear[0]) - 6) * side, hinge[1], hinge[2] - 7])
        parts.append(
            tube(
                np.array([hinge, elbow, elbow * 0.9 + ear * 0.1, ear]),
                width,
                1.4 * width,
                albedo,
                gloss,
            )
        )
        if not plastic:
            pad = rim[21] + np.array(
                [[0, 2, -1], [side, 0, -6], [2 * side, -5, -8], [3 * side, -9, -7]]
            )
            parts.append(tube(pad, np.array([0.8, 1, 3.5, 2]), 1.5, np.full(3, edge_shade), 0.8))
        middle = rim.mean(0)
        points = np.stack([np.broadcast_to(middle, rim.shape), rim])
        facing = np.array([2 * wrap * centre_x * side, -tilt, 1])
        normals = unit(facing + (points - middle) * (curvature, curvature, 0))
        lenses.append(sheets(points[None], normals[None], coating, 0))
    right, left = (placed(x, y, side)[17] for side in SIDES)
    bridge = np.array([right, (right + left) / 2 + (0, 2, 2), left])
    parts.append(tube(bridge, width * 1.2, width, albedo, gloss))

    tinted = random.random() < 0.09
    return Spectacles(
        joined(parts),
        lenses,
        float(np.clip(random.normal(0.95, 0.05), 0.83, 1.12)),
        10 ** random.uniform(-2.4, -0.2) if tinted else random.uniform(0.82, 0.98),
    )
