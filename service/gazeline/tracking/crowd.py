"""The people in view. Following a face is cheap and detecting one is not, so that is rationed."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from gazeline.faces.face import Face
from gazeline.faces.finder import FaceFinder, is_same_face
from gazeline.media.frame import Frame
from gazeline.tracking.people import Person, recognise

_SEARCH_EVERY_MS, _SEARCH_EVERY_FRAMES = 500, 15
_BYSTANDERS = 2
"""Looked for beyond `max_faces` while someone is missing, since they may be the larger faces."""


@dataclass(frozen=True, slots=True)
class Crowd:
    """The people being tracked, in the order in which they came.

    Attributes:
        ids: how many have been given out.
        searched_ms: when a whole frame was last searched, `unsearched` frames ago.
    """

    people: tuple[Person, ...] = ()
    ids: int = 0
    searched_ms: float = float("-inf")
    unsearched: int = 0

    def follow(self, finder: FaceFinder, frame: Frame, t_ms: float, max_faces: int) -> "Crowd":
        """The crowd in the next frame."""
        people = [person for person in self.people[:max_faces] if not person.is_gone(t_ms)]
        places = (person.expected(t_ms) if person.missed else person.face for person in people)
        faces = _distinct(finder.follow(frame.grey, frame.camera, place) for place in places)
        missing = len(faces) < len(people)
        just_lost = len(faces) < sum(not person.missed for person in people)
        due = (
            not 0 <= t_ms - self.searched_ms < _SEARCH_EVERY_MS
            or self.unsearched >= _SEARCH_EVERY_FRAMES
        )
        wanted = max_faces + _BYSTANDERS * missing
        search = len(faces) < max_faces and (due or just_lost)
        if search or missing or not faces:
            found = finder.find(frame.grey, frame.camera, wanted, near=not search)
            faces = _distinct([*faces, *found])

        people, strangers = recognise(people, faces, t_ms)
        new = strangers[: max_faces - len(people)]
        people += [Person(id_, face, t_ms) for id_, face in enumerate(new, self.ids + 1)]
        searched_ms, unsearched = (t_ms, 0) if search else (self.searched_ms, self.unsearched + 1)
        return Crowd(tuple(people), self.ids + len(new), searched_ms, unsearched)

    def given(self, face: Face, t_ms: float) -> "Crowd":
        """The one person whom the caller points out."""
        if self.people:
            return replace(self, people=(self.people[0].seen(t_ms, face),))
        return Crowd((Person(self.ids + 1, face, t_ms),), self.ids + 1)


def _distinct(faces: Iterable[Face | None]) -> list[Face]:
    kept: list[Face] = []
    for face in faces:
        if face and not any(is_same_face(face, other) for other in kept):
            kept.append(face)
    return kept
