"""Finds or follows a stream's faces. Following is cheap, and searching is rationed."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

from gazeline.faces.face import Face
from gazeline.faces.finder import FaceFinder, is_same_face
from gazeline.media.frame import Frame
from gazeline.tracking.tracks import Tracks

_SEARCH_EVERY_MS, _SEARCH_EVERY_FRAMES = 400, 12
_LARGE_FACE = 0.1
"""Between full searches, faces count whose eyes are this share of the shorter side apart."""

_SPARE_FACES = 3
"""Looked for beyond those known while someone is missing, since others may be the larger faces."""

_SURELY_THE_USER_CM = 8.0


@dataclass(frozen=True, slots=True)
class Located:
    """The people after a frame, and what the next search needs.

    Attributes:
        searched_ms: when a whole frame was last searched fully, `unsearched` frames ago.
        last_view: the last whole frame with the user, and their face in it. It is only searched if
            they are lost, to learn who was beside them.
    """

    tracks: Tracks = field(default_factory=Tracks)
    searched_ms: float = -math.inf
    unsearched: int = 0
    last_view: tuple[Frame, Face] | None = None


def locate(
    finder: FaceFinder, frame: Frame, t_ms: float, max_faces: int, before: Located
) -> Located:
    """The people in the next frame."""
    tracks, last_view = before.tracks, before.last_view
    faces = _distinct(finder.follow(frame.grey, frame.camera, at) for at in tracks.places(t_ms))
    after = tracks.updated(faces, t_ms, max_faces)
    listed = after.listed(t_ms, max_faces)
    missed = [person.missed for person in (*listed, *after.people[:1]) if person.missed]
    has_room = len(listed) < max_faces
    due = (
        not 0 <= t_ms - before.searched_ms < _SEARCH_EVERY_MS
        or before.unsearched >= _SEARCH_EVERY_FRAMES
    ) and (frame.is_whole or bool(missed) or not listed)
    fully = 1 in missed or (due and (has_room or bool(missed)))
    if searches := fully or bool(missed) or not listed or (due and after.user_may_change):
        wanted = max_faces + len(faces) + _SPARE_FACES
        least_px = 0 if fully else _LARGE_FACE * min(frame.region[2:])
        count = wanted if missed or after.user_may_change else max_faces
        faces = _distinct([*faces, *finder.find(frame.grey, frame.camera, count, least_px)])
        user = tracks.user
        if last_view and user and all(user.cm_from(f, t_ms) > _SURELY_THE_USER_CM for f in faces):
            tracks = tracks.with_bystanders(_beside(finder, *last_view, wanted), t_ms)
            last_view = None
        after = tracks.updated(faces, t_ms, max_faces)
    if frame.is_whole and after.user and not after.user.missed:
        last_view = frame, after.user.face
    if searches and (due or fully):
        return Located(after, t_ms, 0, last_view)
    return Located(after, before.searched_ms, before.unsearched + 1, last_view)


def _beside(finder: FaceFinder, frame: Frame, user: Face, most: int) -> list[Face]:
    found = finder.find(frame.grey, frame.camera, most)
    return [face for face in found if not is_same_face(face, user)]


def _distinct(faces: Iterable[Face | None]) -> list[Face]:
    kept: list[Face] = []
    for face in faces:
        if face and not any(is_same_face(face, other) for other in kept):
            kept.append(face)
    return kept
