"""Finds and follows faces: a detector proposes, and the face network decides."""

import math
from collections.abc import Sequence

from gazeline.faces.detector import Detector, Proposal
from gazeline.faces.dlib_detector import DlibDetector
from gazeline.faces.face import Face
from gazeline.faces.first_crops import FIRST_FACE_NETWORK, WithDlibsSquares
from gazeline.faces.landmarks import CROP_PX, FaceNetwork, view_of_face, view_of_square
from gazeline.faces.learned_detector import LearnedDetector
from gazeline.geometry.arrays import Floats, Pixels
from gazeline.geometry.camera import Camera
from gazeline.geometry.view import View
from gazeline.inference.backend import Backend
from gazeline.inference.manifest import Networks, Version
from gazeline.inference.tasks import Task, all_of, run
from gazeline.timing import checkpoint

_MOST_REJECTIONS = 12
"""At each scale, beyond one for each face wanted. It bounds the work on any texture."""

_WORTH_A_LOOK = 0.2
"""Under this confidence, a crop is not read again from a better place."""

_LOOKS = 3
_SETTLED_PX, _FOUND_PX = 6, 3
"""A crop that lies within this of where its own answer would put it needs no second look. A photo
gets the closer one, since it has no next frame."""

_SIDE_PER_SIZE = 1.15
"""A proposal's side is at least this many times its face's `size_px`."""


class FaceFinder:
    """Finds faces with one version's networks. Safe to share between threads."""

    def __init__(self, backend: Backend, version: Version, detector: str = "learned") -> None:
        self._network = FaceNetwork(backend, version.networks.face)
        self._detector = _detector(backend, version.networks, detector)
        self._backend, self._thresholds = backend, version.thresholds

    def find(self, grey: Pixels, camera: Camera, max_faces: int, least_px: float = 0) -> list[Face]:
        """`search` for one picture by itself."""
        return run(self._backend, self.search(grey, camera, max_faces, least_px))

    def search(
        self,
        grey: Pixels,
        camera: Camera,
        max_faces: int,
        least_px: float = 0,
        known: Sequence[Face] = (),
    ) -> Task[list[Face]]:
        """Up to `max_faces`, the largest first. It may miss eyes under `least_px` apart.

        Args:
            known: faces that were read in this picture already, and need not be read again.
        """
        faces: list[Face] = []
        for proposals in self._detector.by_scale(grey, least_px):
            rejections = 0
            while rejections <= _MOST_REJECTIONS + max_faces:
                wave, proposals = _next_wave(proposals, faces, max_faces)
                if not wave:
                    break
                checkpoint()
                checks = [self._check(grey, camera, proposal, known) for proposal in wave]
                for face in (yield from all_of(checks)):
                    if face and not any(is_same_face(face, other) for other in faces):
                        faces = sorted([*faces, face], key=size_px, reverse=True)
                    else:
                        rejections += 1
            if len(faces) >= max_faces:
                break
        return faces[:max_faces]

    def follow(self, grey: Pixels, camera: Camera, face: Face) -> Task[Face | None]:
        """The face again, in a later frame, or None if it is no longer near where it was."""
        least = self._thresholds.followed_face
        return self._settle(grey, view_of_face(face, camera), _SETTLED_PX, least)

    def _check(
        self, grey: Pixels, camera: Camera, proposal: Proposal, known: Sequence[Face]
    ) -> Task[Face | None]:
        if face := next((each for each in known if _holds(each, proposal.centre_px)), None):
            return face
        view = view_of_square(proposal.centre_px, proposal.side_px, camera, proposal.roll_rad)
        return (yield from self._settle(grey, view, _FOUND_PX, self._thresholds.new_face))

    def _settle(
        self, grey: Pixels, view: View, within_px: float, least: float
    ) -> Task[Face | None]:
        """Read the face, and again from a better crop while the crop was far off."""
        for _ in range(_LOOKS):
            if not (face := (yield from self._network.read_if_likely(grey, view, _WORTH_A_LOOK))):
                return None
            view, before = view_of_face(face, view.camera), view
            if _apart_px(before, view) < within_px:
                break
            within_px = _SETTLED_PX
        return face if face and (face.confidence or 0) >= least else None


def _detector(backend: Backend, networks: Networks, name: str) -> Detector:
    if name == "dlib" or not networks.detector:
        return DlibDetector()
    learned = LearnedDetector(backend, networks.detector)
    if networks.face.fingerprint == FIRST_FACE_NETWORK:
        return WithDlibsSquares(learned, DlibDetector())
    return learned


def size_px(face: Face) -> float:
    """The mean of the face's width and height."""
    _, _, width, height = face.box_px or (0, 0, 0, 0)
    return (width + height) / 2


def is_same_face(a: Face, b: Face) -> bool:
    """Whether either face has the point between the other's eyes in its box."""
    return _holds(a, _between_eyes_px(b)) or _holds(b, _between_eyes_px(a))


def _between_eyes_px(face: Face) -> tuple[float, float]:
    (ax, ay), (bx, by) = face.eye_centres_px.tolist()
    return (ax + bx) / 2, (ay + by) / 2


def _holds(face: Face, point_px: Floats | tuple[float, float]) -> bool:
    left, top, width, height = face.box_px or (0, 0, 0, 0)
    return bool(0 < point_px[0] - left < width and 0 < point_px[1] - top < height)


def _next_wave(
    proposals: list[Proposal], faces: list[Face], max_faces: int
) -> tuple[list[Proposal], list[Proposal]]:
    """Those to check at once, one for each face that is still wanted, and those to keep for later.

    A proposal that overlaps one in the wave waits, since that one's face may make it needless.
    """
    wave: list[Proposal] = []
    later: list[Proposal] = []
    for index, proposal in enumerate(proposals):
        if len(wave) >= max(max_faces - len(faces), 1):
            return wave, later + proposals[index:]
        if not _is_needless(proposal, faces, max_faces):
            overlaps = any(
                math.dist(proposal.centre_px, other.centre_px) < other.side_px / 2 for other in wave
            )
            (later if overlaps else wave).append(proposal)
    return wave, later


def _is_needless(proposal: Proposal, faces: list[Face], max_faces: int) -> bool:
    """It lies on a face already found, or is too small to displace one."""
    if len(faces) >= max_faces and proposal.side_px < _SIDE_PER_SIZE * size_px(
        faces[max_faces - 1]
    ):
        return True
    return any(_holds(face, proposal.centre_px) for face in faces)


def _apart_px(a: View, b: View) -> float:
    """Roughly how far a landmark moves from one crop to the other."""
    x, y, _ = a.view_from_camera @ b.view_from_camera[2]
    roll = a.view_from_camera[1] @ b.view_from_camera[0]
    zoom = math.log(a.focal_px / b.focal_px)
    return math.hypot(x * a.focal_px, y * a.focal_px, roll * CROP_PX / 3, zoom * CROP_PX / 3)
