"""What the face finder needs from a detector."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from gazeline.geometry.arrays import Floats, Pixels


@dataclass(frozen=True)
class Proposal:
    """A square that may be the face network's crop of a face, and its roll, clockwise."""

    centre_px: Floats
    side_px: float
    roll_rad: float = 0.0


class Detector(Protocol):
    """Says where faces may be. Safe to share between threads."""

    def by_scale(self, grey: Pixels, least_px: float) -> Iterator[list[Proposal]]:
        """The proposals at one scale after another, in the order to try them.

        Later scales add smaller faces. It may stop short of eyes under `least_px` apart.
        """
