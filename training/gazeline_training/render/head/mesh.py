"""The part of the head that gets drawn, and what every person shares about it."""

from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import cKDTree

from gazeline.geometry.arrays import Floats
from gazeline.geometry.directions import unit
from gazeline_training.render.head import facekit
from gazeline_training.render.head.curves import along, bump, ramp
from gazeline_training.render.head.facekit import FaceKit

# The landmarks along each lid's margin, from the inner corner to the outer.
_UPPER_LIDS = ([39, 38, 37, 36], [42, 43, 44, 45])
_LOWER_LIDS = ([39, 40, 41, 36], [42, 47, 46, 45])
_EYEBALL_CENTRE = np.array([31.0, 36.1, 78.6])
_CARUNCLE = np.array([19.8, 33.2, 91.0])


class Mesh:
    """The whole head, or only the band round the eyes, which draws several times faster.

    Every per-vertex field is measured on the neutral head, so it follows the skin in any pose.
    """

    def __init__(self, kit: FaceKit, whole_head: bool) -> None:
        self.whole_head = whole_head
        triangles = _visible_triangles(kit, whole_head)
        kept = np.union1d(triangles, kit.landmarks)
        self.triangles = np.searchsorted(kept, triangles)
        self.landmarks = np.searchsorted(kept, kit.landmarks)
        self.rest = kit.neutral[kept]
        self.identities = kit.identities[:, kept].astype(np.float32).reshape(-1, self.rest.size)
        offsets = kit.expressions[:, kept].astype(np.float32, order="C")
        self.expressions = dict(zip(kit.expression_names.tolist(), offsets, strict=True))

        self.is_skin = kept < facekit.SKIN.stop
        self.is_socket = (kept >= facekit.SOCKETS.start) & (kept < facekit.SOCKETS.stop)
        self.is_teeth = kept >= facekit.TEETH.start
        self.is_mouth = ~(self.is_skin | self.is_socket | self.is_teeth)

        owners = np.repeat(np.arange(len(triangles)), 3)
        self._touching = sparse.csr_matrix(
            (np.ones(owners.size, np.float32), (self.triangles.ravel(), owners)),
            shape=(len(kept), len(triangles)),
        )
        neighbours = self._touching @ self._touching.T
        weights = 1 / np.maximum(np.asarray(neighbours.sum(1)).ravel(), 1)
        self._averaging = (sparse.diags(weights) @ neighbours).astype(np.float32)

        self.upper_lids = [self._edge_path(marks) for marks in _UPPER_LIDS]
        self.lower_lids = [self._edge_path(marks) for marks in _LOWER_LIDS]
        self._measure_lids()
        _, y, z = self.rest.T
        self.neck = ramp(-55, -135, y + 0.55 * np.maximum(z - 10, 0)) * self.is_skin

    def smoothed(self, values: Floats, rounds: int) -> Floats:
        """Per-vertex values, each averaged with its neighbours' `rounds` times."""
        for _ in range(rounds):
            values = self._averaging @ values
        return values

    def normals(self, vertices: Floats) -> Floats:
        """Unit normals (v, 3) of the mesh with these vertices (v, 3)."""
        a, b, c = (vertices.take(corner, 0) for corner in self.triangles.T)
        return unit(self._touching @ np.cross(b - a, c - a) + 1e-9)

    def exposure(self, vertices: Floats, normals: Floats) -> Floats:
        """(v,): about 1 on open skin and less in folds; it stands in for ambient occlusion."""
        depth = np.einsum("ij,ij->i", self.smoothed(vertices, 4) - vertices, normals)
        exposure: Floats = np.clip(1 - self.smoothed(depth, 1), 0.3, 1.05)
        return exposure

    def _edge_path(self, marks: list[int]) -> Floats:
        skin = self.triangles[self.is_skin[self.triangles].all(1)]
        start, end = np.unique(np.concatenate([skin[:, :2], skin[:, 1:], skin[:, ::2]]), axis=0).T
        lengths = np.linalg.norm(self.rest[start] - self.rest[end], axis=1)
        graph = sparse.csr_matrix((lengths, (start, end)), shape=(len(self.rest),) * 2)
        path = [self.landmarks[marks[0]]]
        for _, goal in pairwise(self.landmarks[marks]):
            towards_goal = dijkstra(graph, False, goal, return_predecessors=True)[1]
            while path[-1] != goal:
                path.append(towards_goal[path[-1]])
        return np.array(path)

    def _measure_lids(self) -> None:
        """Each vertex's place relative to the nearer eye's lid margins."""
        folded = np.column_stack([abs(self.rest[:, 0]), self.rest[:, 1:]])
        fractions = np.linspace(0, 1, 200)
        upper, lower = (
            along(self.rest[lids[1]], fractions) for lids in (self.upper_lids, self.lower_lids)
        )
        to_upper, to_lower = (cKDTree(margin).query(folded)[0] for margin in (upper, lower))
        margins = np.concatenate([upper, lower])
        distance, nearest = cKDTree(margins).query(folded)
        radius = np.linalg.norm(folded - _EYEBALL_CENTRE, axis=1)
        margin_radius = np.linalg.norm(margins[nearest] - _EYEBALL_CENTRE, axis=1)
        inside = self.is_socket | ((distance < 3) & (radius < margin_radius - 0.6 * distance))

        self.lid_distance = distance.astype(np.float32)
        self.signed_lid_distance = np.where(inside, -self.lid_distance, self.lid_distance)
        self.upperness = ramp(-0.7, 0.7, to_lower - to_upper).astype(np.float32)
        self.across = np.clip((folded[:, 0] - upper[0, 0]) / (upper[-1, 0] - upper[0, 0]), 0, 1)
        self.near_lids = bump(np.where(self.is_socket, 0.5, 1) * distance, 6).astype(np.float32)
        self.caruncle = ramp(3.4, 1.8, np.linalg.norm(folded - _CARUNCLE, axis=1))
        self.around_eyes = [
            np.flatnonzero((distance < 16) & (self.rest[:, 0] * side > 0)) for side in (-1, 1)
        ]


def _visible_triangles(kit: FaceKit, whole_head: bool) -> Floats:
    first = kit.triangles[:, 0]
    _, y, z = kit.neutral[kit.triangles].mean(1).T
    skin, mouth, sockets, teeth = (
        (first >= part.start) & (first < part.stop)
        for part in (facekit.SKIN, facekit.MOUTH, facekit.SOCKETS, facekit.TEETH)
    )
    if whole_head:
        visible = skin | mouth | (teeth & (z > 92) & (y > -44) & (y < -24))
    else:
        visible = skin & (y > -6) & (y < 82) & (z > 15)
    triangles: Floats = kit.triangles[visible | (sockets & (z > 76))]
    return triangles
