"""Each network's inputs and outputs: their names, and their shapes without the batch."""

from dataclasses import dataclass

from gazeline.faces.landmarks import CROP_PX
from gazeline.models.eye_patches import PATCH_SIZE

Shapes = dict[str, tuple[int, ...]]

_PATCH = PATCH_SIZE[::-1]


@dataclass(frozen=True)
class Signature:
    """Both are in the order of `forward`."""

    inputs: Shapes
    outputs: Shapes


AERI = Signature({"eye": (1, *_PATCH)}, {"masks": (2, *_PATCH)})
MSGAZENET = Signature(
    AERI.inputs | AERI.outputs | {"head": (3,)},
    {"gaze": (2,), "uncertainty": (1,), "openness": (1,)},
)
FACE = Signature(
    {"face": (1, CROP_PX, CROP_PX)},
    {"confidence": (1,), "landmarks": (68, 2), "axes": (6,), "zoom": (1,), "openness": (2,)},
)


def itracker(crop_px: int) -> Signature:
    """iTracker's, for a preset with crops of this size."""
    crops: Shapes = dict.fromkeys(("right_eye", "left_eye", "face"), (3, crop_px, crop_px))
    return Signature(crops | {"grid": (1, crop_px, crop_px)}, {"point": (2,), "uncertainty": (1,)})
