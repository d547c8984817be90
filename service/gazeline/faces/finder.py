"""Finds and follows faces: dlib proposes, and our face network decides."""

import math

from gazeline.faces.detector import Detector, Proposal
from gazeline.faces.dlib_detector import DlibDetector
from gazeline.faces.face import Face
from gazeline.faces.landmarks import CROP_PX, FaceNetwork, view_of_face, view_of_square
from gazeline.geometry.arrays import Floats, Pixels
from gazeline.geometry.camera import Camera
from gazeline.geometry.view import View
from gazeline.inference.backend import Backend
from gazeline.inference.manifest import Networks

_CROP_PER_PROPOSAL = 1.15
_SPARE_PROPOSALS = 12
"""Tried at each scale beyond two for each face wanted, which bounds the work on any texture."""

_WORTH_A_LOOK, _CONFIDENT = 0.2, 0.6
_DOUBT_PER_SCORE = 6
"""The log of the further odds that a face needs for each point that dlib scores it below zero."""

_SETTLED_PX = 6
"""A crop that lies within this of where its own answer would put it needs no second look."""


class FaceFinder:
    """Finds faces with one version's networks. Safe to share between threads."""

    def __init__(self, backend: Backend, networks: Networks, detector: str = "learned") -> None:
        self._detector: Detector = DlibDetector()
        self._network = FaceNetwork(backend, networks.face)

    def find(self, grey: Pixels, camera: Camera, max_faces: int, least_px: float = 0) -> list[Face]:
        """Up to `max_faces`, the largest first. It may miss eyes under `least_px` apart."""
        faces: list[Face] = []
        for proposals in self._detector.by_scale(grey, least_px):
            for proposal in proposals[: 2 * max_faces + _SPARE_PROPOSALS]:
                if _is_needless(proposal, faces, max_faces):
                    continue
                face = self._confirm(grey, camera, proposal)
                if face and not any(is_same_face(face, other) for other in faces):
                    faces = sorted([*faces, face], key=size_px, reverse=True)
            if len(faces) >= max_faces:
                break
        return faces[:max_faces]

    def follow(self, grey: Pixels, camera: Camera, face: Face) -> Face | None:
        """The face again, in a later frame, or None if it is no longer near where it was."""
        return self._settle(grey, view_of_face(face, camera), looks=3, least=_CONFIDENT)

    def _confirm(self, grey: Pixels, camera: Camera, proposal: Proposal) -> Face | None:
        side_px = proposal.side_px * _CROP_PER_PROPOSAL
        rough = self._network.read(grey, view_of_square(proposal.centre_px, side_px, camera))
        if (rough.confidence or 0) < _WORTH_A_LOOK:
            return None
        odds = _CONFIDENT / (1 - _CONFIDENT) * math.exp(_DOUBT_PER_SCORE * max(-proposal.score, 0))
        return self._settle(grey, view_of_face(rough, camera), looks=2, least=odds / (1 + odds))

    def _settle(self, grey: Pixels, view: View, looks: int, least: float) -> Face | None:
        """Read the face, and again from a better crop while the crop was far off."""
        for _ in range(looks):
            face = self._network.read(grey, view)
            if (face.confidence or 0) < _WORTH_A_LOOK:
                return None
            view, before = view_of_face(face, view.camera), view
            if _apart_px(before, view) < _SETTLED_PX:
                break
        return face if (face.confidence or 0) >= least else None


def size_px(face: Face) -> float:
    """The mean of the face's width and height."""
    _, _, width, height = face.box_px or (0, 0, 0, 0)
    return (width + height) / 2


def is_same_face(a: Face, b: Face) -> bool:
    """Whether either face has the point between the other's eyes in its box."""
    return _holds(a, b.eye_centres_px.mean(0)) or _holds(b, a.eye_centres_px.mean(0))


def _holds(face: Face, point_px: Floats) -> bool:
    left, top, width, height = face.box_px or (0, 0, 0, 0)
    return bool(0 < point_px[0] - left < width and 0 < point_px[1] - top < height)


def _is_needless(proposal: Proposal, faces: list[Face], max_faces: int) -> bool:
    """It lies on a face already found, or is too small to displace one."""
    if len(faces) >= max_faces and proposal.side_px < 0.7 * size_px(faces[max_faces - 1]):
        return True
    return any(_holds(face, proposal.centre_px) for face in faces)


def _apart_px(a: View, b: View) -> float:
    """Roughly how far a landmark moves from one crop to the other."""
    x, y, _ = a.view_from_camera @ b.view_from_camera[2]
    roll = a.view_from_camera[1] @ b.view_from_camera[0]
    zoom = math.log(a.focal_px / b.focal_px)
    return math.hypot(x * a.focal_px, y * a.focal_px, roll * CROP_PX / 3, zoom * CROP_PX / 3)
