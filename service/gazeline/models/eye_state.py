"""Whether an eye is open, closed or hidden, from the networks that have seen it.

The gaze network sees the lids closely, and the face network sees what is round them: a lens, a
hand, the other eye. So each has the larger say in the question that it is better placed for.
"""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gazeline.schema.answer import EyeState

OPEN_FROM_CM = 0.18
"""For weights that have not learnt the state, the least gap between the lids of an open eye."""

_FACES_SAY_ON_CLOSED, _FACES_SAY_ON_HIDDEN = 0.4, 0.6
_CLOSED_ABOVE = -0.7
"""In log odds. Training shows far-lowered eyes much more often than life does, which tips an eye
that is in doubt towards open."""

_LEAST_CHANCE = 1e-4


def eye_state(
    openness: float,
    in_image: bool,
    chances: Sequence[float] | None = None,
    faces_chances: Sequence[float] | None = None,
) -> tuple["EyeState", float]:
    """An eye's state, and its openness, which is 0 if it is hidden.

    Args:
        chances: of open, closed and hidden, by the gaze network; `faces_chances` by the face's.
    """
    if not in_image:
        return "hidden", 0.0
    if chances is None:
        return "open" if openness >= OPEN_FROM_CM else "closed", openness
    closed, hidden = _log_odds(chances)
    if faces_chances is not None:
        faces_closed, faces_hidden = _log_odds(faces_chances)
        closed += _FACES_SAY_ON_CLOSED * (faces_closed - closed)
        hidden += _FACES_SAY_ON_HIDDEN * (faces_hidden - hidden)
    if hidden > 0:
        return "hidden", 0.0
    return "closed" if closed > _CLOSED_ABOVE else "open", openness


def _log_odds(chances: Sequence[float]) -> tuple[float, float]:
    """Of closed against open, and of hidden against both."""
    is_open, closed, hidden = (chance + _LEAST_CHANCE for chance in chances)
    return math.log(closed / is_open), math.log(hidden / (is_open + closed))
