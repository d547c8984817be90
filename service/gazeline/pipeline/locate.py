"""Finds or follows a stream's faces. Following is cheap, and searching is rationed."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from gazeline.errors import DamagedImage
from gazeline.faces.face import Face
from gazeline.faces.finder import FaceFinder, is_same_face
from gazeline.inference.tasks import Task, all_of
from gazeline.media.frame import Frame
from gazeline.pipeline.padding import Padding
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
        rows: how far down the faces reached in a JPEG, if the rows below may be left undecoded.
    """

    tracks: Tracks = field(default_factory=Tracks)
    searched_ms: float = -math.inf
    unsearched: int = 0
    last_view: tuple[Frame, Face] | None = None
    padding: Padding = field(default_factory=Padding)
    rows: int | None = None

    def search_is_due(self, t_ms: float) -> bool:
        recent = 0 <= t_ms - self.searched_ms < _SEARCH_EVERY_MS
        return not recent or self.unsearched >= _SEARCH_EVERY_FRAMES


@dataclass(frozen=True, slots=True)
class Search:
    """How to search a frame.

    Attributes:
        small_faces: whether to look for those too.
        spare_faces: whether to look for more faces than the answer has room for.
        periodic: whether it counts as the search that is due now and then.
    """

    small_faces: bool
    spare_faces: bool
    periodic: bool


def plan_search(
    followed: Tracks, t_ms: float, max_faces: int, *, due: bool, whole_frame: bool
) -> Search | None:
    """The search that is needed once the known faces have been followed, if any."""
    listed = followed.listed(t_ms, max_faces)
    missed = {person.missed for person in (*listed, *followed.people[:1])} - {0}
    someone_is_wanted = bool(missed) or not listed
    due = due and (whole_frame or someone_is_wanted)
    full = 1 in missed or (due and (bool(missed) or len(listed) < max_faces))
    if not (full or someone_is_wanted or (due and followed.user_may_change)):
        return None
    return Search(full, bool(missed) or followed.user_may_change, due or full)


def locate(
    finder: FaceFinder, frame: Frame, t_ms: float, max_faces: int, before: Located
) -> Task[Located | None]:
    """The people in the next frame, or None if it must be searched but has blank rows."""
    tracks, last_view = before.tracks, before.last_view
    following = [finder.follow(frame.grey, frame.camera, at) for at in tracks.places(t_ms)]
    faces = _distinct((yield from all_of(following)))
    after = tracks.updated(faces, t_ms, max_faces)
    due = before.search_is_due(t_ms)
    if search := plan_search(after, t_ms, max_faces, due=due, whole_frame=frame.is_whole):
        if frame.decode_all:
            return None
        most = max_faces + len(faces) + _SPARE_FACES
        least_px = 0 if search.small_faces else _LARGE_FACE * min(frame.region[2:])
        count = most if search.spare_faces else max_faces
        found = yield from finder.search(frame.grey, frame.camera, count, least_px, faces)
        faces = _distinct([*faces, *found])
        if last_view and _user_is_lost(tracks, faces, t_ms):
            tracks = tracks.with_bystanders((yield from _beside(finder, *last_view, most)), t_ms)
            last_view = None
        after = tracks.updated(faces, t_ms, max_faces)
    if frame.is_whole and after.user and not after.user.missed:
        last_view = frame, after.user.face
    if search and search.periodic:
        return Located(after, t_ms, 0, last_view)
    return Located(after, before.searched_ms, before.unsearched + 1, last_view)


def _user_is_lost(tracks: Tracks, faces: list[Face], t_ms: float) -> bool:
    user = tracks.user
    return bool(user and all(cm > _SURELY_THE_USER_CM for cm in user.cm_from(faces, t_ms)))


def _beside(finder: FaceFinder, frame: Frame, user: Face, most: int) -> Task[list[Face]]:
    with suppress(DamagedImage):  # an earlier frame must not fail this one
        frame = frame.decode_all() if frame.decode_all else frame
    found = yield from finder.search(frame.grey, frame.camera, most, known=[user])
    return [face for face in found if not is_same_face(face, user)]


def _distinct(faces: Iterable[Face | None]) -> list[Face]:
    kept: list[Face] = []
    for face in faces:
        if face and not any(is_same_face(face, other) for other in kept):
            kept.append(face)
    return kept
