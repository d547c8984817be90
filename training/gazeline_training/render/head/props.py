"""Simple lit geometry: the stuff of hair, spectacle frames and clothes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from gazeline.geometry.arrays import Floats
from gazeline.geometry.directions import unit

LAYOUT = ("3f 3f 3f 1f 2f", "position", "normal", "albedo", "gloss", "strand")
_COLUMNS = 12


@dataclass(frozen=True)
class Prop:
    """Triangles (t, 3) over vertices (v, 12) in the order of `LAYOUT`.

    `strand` is zero on solid surfaces. On a lock of hair it holds the position across the lock,
    by which the shader splits it into hairs, and the share of its length, by which they thin out.
    """

    vertices: Floats
    triangles: Floats


def sheets(
    points: Floats, normals: Floats, albedo: Floats, gloss: float, strand: Floats | None = None
) -> Prop:
    """Grids of points (n, rows, columns, 3); the other arrays broadcast against them."""
    vertices = np.zeros((*points.shape[:3], _COLUMNS), np.float32)
    vertices[..., 0:3], vertices[..., 3:6], vertices[..., 6:9] = points, normals, albedo
    vertices[..., 9] = gloss
    if strand is not None:
        vertices[..., 10:] = strand
    count, rows, columns = points.shape[:3]
    starts = np.arange(count)[:, None, None] * rows * columns
    triangles = (starts + grid_triangles(rows, columns)).reshape(-1, 3)
    return Prop(vertices.reshape(-1, _COLUMNS), triangles)


def tube(path: Floats, width: Floats | float, depth: float, albedo: Floats, gloss: float) -> Prop:
    """A rod along a path (n, 3), `width` wide as seen from the front."""
    tangents = unit(np.gradient(path, axis=0))
    across = unit(np.cross(tangents, (0.02, 0.01, 1)))
    angles = np.linspace(0, 2 * np.pi, 7)[:, None]
    wide, deep = (
        across[:, None] * np.cos(angles),
        np.cross(across, tangents)[:, None] * np.sin(angles),
    )
    points = path[:, None] + wide * np.reshape(width, (-1, 1, 1)) / 2 + deep * depth / 2
    return sheets(points[None], (wide + deep)[None], albedo, gloss)


def sphere_points(rows: int, columns: int, cap_deg: float = 180) -> Floats:
    """A grid (rows, columns, 3) on the unit sphere, out to `cap_deg` from its +z pole."""
    polar = np.radians(np.linspace(0, cap_deg, rows))[:, None]
    turn = np.linspace(0, 2 * np.pi, columns)
    ring = np.sin(polar)
    return np.stack([ring * np.cos(turn), ring * np.sin(turn), np.cos(polar) + 0 * turn], -1)


def joined(props: Sequence[Prop]) -> Prop:
    """Several props, or none, as one."""
    starts = np.cumsum([0, *(len(prop.vertices) for prop in props)])
    return Prop(
        np.concatenate([np.zeros((0, _COLUMNS), np.float32), *(p.vertices for p in props)]),
        np.concatenate(
            [np.zeros((0, 3), int), *(p.triangles + s for p, s in zip(props, starts, strict=False))]
        ),
    )


@cache
def grid_triangles(rows: int, columns: int) -> Floats:
    """The triangles (t, 3) over a grid of vertices stored row by row."""
    corner = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1)
    quads = corner + np.array([0, columns, 1, 1, columns, columns + 1])
    triangles: Floats = quads.reshape(-1, 3)
    return triangles
