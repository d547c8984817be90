"""What a person could mend about their picture."""

from gazeline.faces.face import Face
from gazeline.media.frame import Frame
from gazeline.schema.answer import Advice

_DARK_GREY = 35
"""For the face's brightest tenth, so that dark skin in good light passes."""

_BACKLIT_GREY, _BACKLIT_SHARE = 90, 0.4
_BLURRED = 0.2
_LEAST_EYE_DISTANCE_PX = 42
_EDGE_EYE_DISTANCES = 0.6
_TURNED_DEG = 35

_PATCH_SIZE = (64, 32)


def advice_on(frame: Frame, face: Face) -> list[Advice]:
    """The codes that apply to this face in this frame."""
    return []
