"""The shape of one person's head and eyes.

ICT-FaceKit's scans hold few hooded lids or epicanthic folds, and its eyeball is a quarter too
large. So the lids are reshaped here, and the eye is placed from clinical measures.
"""

from dataclasses import dataclass

import numpy as np

from gazeline.geometry.arrays import Floats
from gazeline_training.render.head.curves import SIDES, bump, ramp
from gazeline_training.render.head.mesh import Mesh

CORNEA_PER_EYEBALL = 0.65
"""The cornea's radius of curvature as a share of the eyeball's."""


@dataclass(frozen=True)
class Anatomy:
    """One person, at rest. Lengths are in mm.

    Attributes:
        vertices: (v, 3).
        eye_centres: (2, 3), when looking ahead.
        kappa_deg: how far the visual axis lies above the optical one, and towards the nose.
        upper_lid: (2,), the margins' heights above the pupils when looking ahead.
        lower_lid: (2,), likewise below.
        upper_follow: the upper lid's travel as a share of the pupil's, in the middle of its range.
        lower_follow: likewise for the lower lid.
        corner_follow: likewise for the corners, beyond what the kit's shapes give them.
        sideways_lift: (2,), how far the corners would rise at 90° towards the nose, and away.
        sideways_narrowing: (2,), likewise how far the lids would close.
        cornea_push: how far the upper lid's arch would tip towards the iris at 90° to either side.
        monolid: 0 for a creased lid, up to 1 for a full one with an epicanthic fold.
    """

    vertices: Floats
    eye_centres: Floats
    eyeball_radius: float
    iris_radius: float
    kappa_deg: tuple[float, float]
    upper_lid: Floats
    lower_lid: Floats
    upper_follow: float
    lower_follow: float
    corner_follow: float
    sideways_lift: Floats
    sideways_narrowing: Floats
    cornea_push: float
    monolid: float


def margin_height(margin: Floats, x: float) -> float:
    """The y at which a lid's margin (n, 3) crosses `x`."""
    return float(np.interp(abs(x), abs(margin[:, 0]), margin[:, 1]))


def random_anatomy(mesh: Mesh, random: np.random.Generator) -> Anatomy:
    """A person; the same generator gives the same one on either kind of mesh."""
    [aside] = random.spawn(1)  # for what only a turned head or eye shows
    weights = random.normal(size=len(mesh.identities)) * random.uniform(0.6, 1.15)
    vertices = mesh.rest + (weights.astype(np.float32) @ mesh.identities).reshape(-1, 3)
    monolid = random.uniform(0.35, 1) if random.random() < 0.38 else 0.0
    _vary_outline(vertices, mesh, random)
    _vary_depth(vertices, mesh, aside)
    _shape_inner_corner(vertices, mesh, random, monolid)
    _vary_folds(vertices, mesh, random)
    _fill_lid(vertices, mesh, random, monolid)

    radius, iris = random.normal(12, 0.35), float(np.clip(random.normal(5.9, 0.3), 5.2, 6.6))
    cornea = CORNEA_PER_EYEBALL * radius
    apex = np.sqrt(radius**2 - iris**2) - np.sqrt(cornea**2 - iris**2) + cornea
    shared = random.normal([1.35, 1.1, -0.2], [0.6, 0.25, 0.5])
    centres, lower_lid = [], []
    for side, upper, lower in zip(SIDES, mesh.upper_lids, mesh.lower_lids, strict=True):
        dx, dy, dz = shared + random.normal(0, 0.12, 3)
        middle = vertices[upper[[0, -1]]].mean(0)
        x = middle[0] + side * (dx - 0.9 * monolid)
        bottom = margin_height(vertices[lower], x)
        y = (middle[1] + 2 + bottom + 5.3) / 2 + dy + 0.45 * monolid
        front = (vertices[upper, 2].max() + vertices[lower, 2].max() + 1.2) / 2 - 0.6 * monolid
        centres.append([x, y, front + dz - apex])
        lower_lid.append(0.35 * (y - bottom) + 0.65 * 5.85)
    return Anatomy(
        vertices,
        np.array(centres),
        radius,
        iris,
        (random.normal(0.7, 0.7), random.normal(4, 1.1)),
        np.clip(random.normal(3.7 - 1.0 * monolid, 0.85) + random.normal(0, 0.2, 2), 1.6, 6),
        np.array(lower_lid) + random.normal(-0.25 * monolid, 0.55),
        random.uniform(0.95, 1.55),
        random.uniform(0.44, 0.8) + 0.12 * monolid,
        random.uniform(0.18, 0.52),
        np.array([random.normal(0.85, 0.3), aside.normal(0.5, 0.4)]),
        aside.normal((2.4, 0.2), 0.8),
        aside.uniform(0, 1.2),
        monolid,
    )


def _vary_outline(vertices: Floats, mesh: Mesh, random: np.random.Generator) -> None:
    """Width, slant, the height of the corners, and where each lid peaks."""
    x, reach = mesh.rest[:, 0], bump(mesh.lid_distance, 9)
    outward = abs(x) - 31.5
    vertices[:, 0] += np.sign(x) * outward * reach * random.normal(0.025, 0.04)
    vertices[:, 1] += outward * reach * random.normal(0.055, 0.045)
    phase = np.pi * mesh.across
    upper, lower = (
        random.normal(skew, 0.33) * np.sin(2 * phase) + random.normal(0, 0.17) * np.sin(3 * phase)
        for skew in (-0.3, 0.35)
    )
    corners = np.cos(phase) ** 2 * random.normal(0.2, 0.35)
    shape = corners + upper * mesh.upperness + lower * (1 - mesh.upperness)
    vertices[:, 1] += mesh.near_lids * shape


def _vary_depth(vertices: Floats, mesh: Mesh, random: np.random.Generator) -> None:
    """How far each corner lies behind the middle of the lids, which only a turned head shows."""
    inner, outer = ramp(0.45, 0, mesh.across), ramp(0.55, 1, mesh.across)
    shift = random.normal(-1, 0.55) * (inner + outer) + random.normal(0, 0.4) * (inner - outer)
    vertices[:, 2] += bump(mesh.lid_distance, 10) * shift


def _shape_inner_corner(
    vertices: Floats, mesh: Mesh, random: np.random.Generator, monolid: float
) -> None:
    """Long and pointed round the caruncle, or short, low and round under an epicanthic fold."""
    fold, across, outward = (
        monolid * random.uniform(0.5, 1.3),
        mesh.across,
        np.sign(mesh.rest[:, 0]),
    )
    length = random.uniform(0.4, 2.8) * (1 - monolid) - 0.8 * fold
    vertices[:, 0] -= outward * mesh.near_lids * ramp(0.3, 0, across) * length
    drop = (1.6 * fold - random.uniform(0, 0.8)) * ramp(0.2, 0, across) + 0.2 * fold * across**4
    arch = fold * 0.75 * bump(across - 0.22, 0.2)
    vertices[:, 1] += mesh.near_lids * (arch * mesh.upperness - drop)


def _vary_folds(vertices: Floats, mesh: Mesh, random: np.random.Generator) -> None:
    """A hood or a hollow above the eye, and a bag below it."""
    distance = mesh.lid_distance
    span = bump(abs(mesh.rest[:, 0]) - random.uniform(24, 42), 15) * mesh.is_skin
    above = span * mesh.upperness * ramp(0.8, 3.5, mesh.signed_lid_distance)
    hood = above * bump(distance - random.uniform(4.5, 7.5), 3) * random.random() ** 1.7
    vertices += hood[:, None] * np.array([0, -3.2, 2.6], np.float32)
    vertices[:, 2] -= above * bump(distance - 7, 3.5) * random.random() ** 3 * 3.5
    below = span * (1 - mesh.upperness) * ramp(0, 2, mesh.signed_lid_distance)
    vertices[:, 2] += (
        below * bump(distance - random.uniform(2.5, 7), 2.3) * random.random() ** 2 * 1.6
    )


def _fill_lid(vertices: Floats, mesh: Mesh, random: np.random.Generator, monolid: float) -> None:
    """A full upper lid whose fold covers the inner corner, beside a lower bridge of the nose."""
    x, y, z = mesh.rest.T
    outside = ramp(0.3, 2.5, mesh.signed_lid_distance) * mesh.is_skin
    lid = monolid * outside * mesh.upperness * bump(mesh.lid_distance - 5, 7)
    vertices += lid[:, None] * (mesh.smoothed(vertices, 8) - vertices)
    vertices[:, 2] += lid * random.uniform(0.5, 3)
    fold = monolid * random.uniform(0.3, 1) * bump(abs(x) - 19, 7) * bump(mesh.lid_distance, 5)
    fold *= mesh.is_skin * (0.25 + 0.75 * mesh.upperness)
    vertices += fold[:, None] * np.column_stack(
        [0.4 * np.sign(x), -1.3 * mesh.upperness * outside, 2.4 + 0 * x]
    )
    bridge = bump(x, 11) * bump(y - 33, 20) * 5 + bump(y - 56, 12) * bump(x, 45) * 2.5
    vertices[:, 2] -= monolid * random.uniform(0.2, 1) * bridge * ramp(92, 104, z)
