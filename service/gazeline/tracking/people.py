"""Who is who from frame to frame. People are told apart by where they are, not by their looks."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from gazeline.faces.face import Face
from gazeline.geometry.arrays import Floats
from gazeline.tracking.history import History

_KEPT_MS, _KEPT_FRAMES = 1000, 30
"""Someone out of sight keeps their id and their place in the answer until either has passed."""

_REACH_CM = 20.0
_DEPTH_WEIGHT = 0.3  # depth is measured far worse than the other two axes
_VELOCITY_MS = 120


@dataclass(frozen=True, slots=True)
class Person:
    """Someone as last seen.

    Attributes:
        velocity: (3,), in cm a millisecond.
        missed: the frames since then.
    """

    id: int
    face: Face
    seen_ms: float
    velocity: Floats = field(default_factory=lambda: np.zeros(3))
    missed: int = 0
    history: History = field(default_factory=History)

    def is_gone(self, t_ms: float) -> bool:
        """Whether they have been out of sight for too long."""
        return self.missed > 0 and (self.missed >= _KEPT_FRAMES or t_ms - self.seen_ms > _KEPT_MS)

    def expected(self, t_ms: float) -> Face:
        """Their face, moved on sideways at the speed that it had."""
        shift_cm = self.velocity * min(max(t_ms - self.seen_ms, 0), _KEPT_MS)
        shift_cm[2] = 0
        return replace(self.face, eye_centres_cm=self.face.eye_centres_cm + shift_cm)

    def seen(self, t_ms: float, face: Face) -> "Person":
        """The same person with this face."""
        elapsed_ms = max(t_ms - self.seen_ms, 0)
        moved_cm = face.origin_cm - self.face.origin_cm
        velocity = (self.velocity * _VELOCITY_MS + moved_cm) / (_VELOCITY_MS + elapsed_ms)
        return Person(self.id, face, t_ms, velocity, 0, self.history)


def recognise(
    people: list[Person], faces: list[Face], t_ms: float
) -> tuple[list[Person], list[Face]]:
    """The same people, each with the nearest face or a miss, and the faces that are left over."""
    face_of: dict[int, int] = {}
    pairs = [
        (_apart_cm(expected, face), who, which)
        for who, expected in enumerate(person.expected(t_ms) for person in people)
        for which, face in enumerate(faces)
    ]
    for apart_cm, who, which in sorted(pairs):
        if apart_cm <= _REACH_CM and who not in face_of and which not in face_of.values():
            face_of[who] = which
    updated = [
        person.seen(t_ms, faces[face_of[who]])
        if who in face_of
        else replace(person, missed=person.missed + 1)
        for who, person in enumerate(people)
    ]
    return updated, [face for which, face in enumerate(faces) if which not in face_of.values()]


def _apart_cm(a: Face, b: Face) -> float:
    x, y, z = (a.origin_cm - b.origin_cm).tolist()
    return math.hypot(x, y, _DEPTH_WEIGHT * z)
