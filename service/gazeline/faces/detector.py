"""What the face finder needs from a detector."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from gazeline.geometry.arrays import Floats, Pixels


@dataclass(frozen=True)
class Proposal:
    """A square from the brows to the chin, and the detector's score for it."""

    centre_px: Floats
    side_px: float
    score: float


class Detector(Protocol):
    """Says where faces may be. Safe to share between threads."""

    def by_scale(self, grey: Pixels, least_px: float) -> Iterator[list[Proposal]]:
        """The proposals at one scale after another, best first. Later scales add smaller faces.

        It may stop short of faces whose eyes are under `least_px` apart.
        """
