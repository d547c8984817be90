"""One person from frame to frame. People are told apart by where they are, and never recognised."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from gazeline.faces.appearance import difference
from gazeline.faces.face import Face
from gazeline.geometry.arrays import Floats
from gazeline.geometry.directions import Triple
from gazeline.schema.answer import Advice

Role = Literal["user", "bystander", "stranger", "former_user"]
"""A bystander has been in view beside the user, and a stranger has not."""

_KEPT_MS, _KEPT_FRAMES = 1000, 30
"""Someone out of sight keeps their id and their place in the answer until either has passed."""

_DEPTH_WEIGHT = 0.3  # depth is measured far worse than the other two axes
_VELOCITY_MS = 120

_CUT, _CUT_PER_MS = 0.1, 0.002
"""A face's appearance has been cut to another's if it changes by more than both of these."""

_CUT_OVER_USUAL = 4
"""It must also change this many times more than it lately has, as with a poor camera's noise."""


@dataclass(frozen=True, slots=True)
class Person:
    """Someone as last seen.

    Attributes:
        arrival_cm: (3,), where they were first seen, at `arrived_ms`.
        nearest_cm: the least distance from the camera that they have had.
        is_successor: they took over from a user beside whom they had been seen.
        id: 0 until they are in an answer.
        velocity: (3,), in cm a millisecond.
        missed: the frames since they were seen.
        change: how much their appearance has lately changed from frame to frame.
        advice: on their picture, which was judged `advice_age` frames ago.
    """

    face: Face
    seen_ms: float
    arrived_ms: float
    arrival_cm: Floats
    nearest_cm: float
    role: Role = "stranger"
    is_successor: bool = False
    id: int = 0
    velocity: Floats = field(default_factory=lambda: np.zeros(3))
    missed: int = 0
    change: float = 0.02
    advice: tuple[Advice, ...] | None = None
    advice_age: int = 0

    @classmethod
    def arriving(cls, t_ms: float, face: Face, role: Role = "stranger") -> "Person":
        return cls(face, t_ms, t_ms, face.origin_cm, face.distance_cm, role)

    @property
    def travelled_cm(self) -> float:
        """How far they are from where they arrived."""
        return math.dist(_weighted(self.arrival_cm), _weighted(self.face.origin_cm))

    def is_gone(self, t_ms: float) -> bool:
        """Whether they have been out of sight for too long to follow."""
        return self.missed > 0 and (self.missed >= _KEPT_FRAMES or t_ms - self.seen_ms > _KEPT_MS)

    def expected(self, t_ms: float) -> Face:
        """Their face, moved on sideways at the speed that it had."""
        return replace(self.face, eye_centres_cm=self.face.eye_centres_cm + self._shift_cm(t_ms))

    def cm_from(self, faces: Sequence[Face], t_ms: float) -> list[float]:
        """How far each face is from where they are expected, or from where they were lost."""
        origin_cm = self.face.origin_cm
        expected = _weighted(origin_cm + self._shift_cm(t_ms))
        last = _weighted(origin_cm) if self.missed else expected
        places = (_weighted(face.origin_cm) for face in faces)
        return [min(math.dist(expected, place), math.dist(last, place)) for place in places]

    def seen(self, t_ms: float, face: Face, *, crowded: bool = False) -> "Person":
        """The same person with this face. After an absence or a cut, only their role is kept.

        Args:
            crowded: someone else is near enough to hide part of the face, which is no cut.
        """
        elapsed_ms, change = max(t_ms - self.seen_ms, 0), 0.0
        if face.appearance is not None and self.face.appearance is not None:
            change = difference(face.appearance, self.face.appearance)
        is_cut = change > max(_CUT, _CUT_PER_MS * elapsed_ms, _CUT_OVER_USUAL * self.change)
        if self.is_gone(t_ms) or (is_cut and not (self.missed or crowded)):
            return replace(Person.arriving(t_ms, face, self.role), is_successor=self.is_successor)
        moved_cm = face.origin_cm - self.face.origin_cm
        velocity = (self.velocity * _VELOCITY_MS + moved_cm) / (_VELOCITY_MS + elapsed_ms)
        nearest_cm = min(self.nearest_cm, face.distance_cm)
        return Person(
            *(face, t_ms, self.arrived_ms, self.arrival_cm, nearest_cm, self.role),
            *(self.is_successor, self.id, velocity, 0, (self.change + change) / 2),
            *(self.advice, self.advice_age + 1),
        )

    def _shift_cm(self, t_ms: float) -> Floats:
        elapsed_ms = 0 if self.is_gone(t_ms) else min(max(t_ms - self.seen_ms, 0), _KEPT_MS)
        return self.velocity * (elapsed_ms, elapsed_ms, 0)


def _weighted(place_cm: Floats) -> Triple:
    x, y, z = place_cm.tolist()
    return x, y, _DEPTH_WEIGHT * z
