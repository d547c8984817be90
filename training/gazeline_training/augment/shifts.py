"""Windows on a picture, a few pixels apart, as on successive frames of a still eye.

Strided layers answer differently, by a degree, when a patch moves by one pixel. A label's own
scatter hides that from the usual loss, so some rows are shown twice, and the answers must agree.
"""

from dataclasses import replace

import torch
from torch import Tensor

from gazeline.models.eye_patches import PATCH_SIZE
from gazeline_training.augment.placement import Placement

_SLACK_PX = 3
_REPEAT_EVERY = 4

SOURCE_SIZE = (PATCH_SIZE[0] + _SLACK_PX, PATCH_SIZE[1] + _SLACK_PX)
"""The width and height of a picture that holds every window."""

_SHARED_SIZE = (PATCH_SIZE[0] - _SLACK_PX, PATCH_SIZE[1] - _SLACK_PX)


def with_repeats(rows: Tensor) -> Tensor:
    """All n rows, and then every fourth of them again."""
    return torch.cat([rows, rows[::_REPEAT_EVERY]])


def repeated_pairs(values: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Of values for `with_repeats` of `count` rows, those of the first showing and the second."""
    return values[:count:_REPEAT_EVERY], values[count:]


def random_offsets(pictures: Tensor) -> Tensor:
    """(m, 2) for `with_repeats(pictures)`. Windows lie on whole pixels, so none is blurred."""
    count = len(with_repeats(pictures[:, 0, 0, 0]))
    return torch.randint(_SLACK_PX + 1, (count, 2), device=pictures.device) - _SLACK_PX / 2


def windows(pictures: Tensor, offsets: Tensor) -> Tensor:
    """Patches (m, c, 36, 60) from pictures (n, c, h, w) of `SOURCE_SIZE`."""
    return _placement(offsets).cut(with_repeats(pictures), PATCH_SIZE)


def aligned(maps: Tensor, offsets: Tensor) -> Tensor:
    """Of a map for each window (m, c, 36, 60), the part that all windows share."""
    moved = _placement(offsets)
    return replace(moved, x=-moved.x, y=-moved.y).cut(maps, _SHARED_SIZE)


def _placement(offsets: Tensor) -> Placement:
    x, y = offsets.T.reshape(2, -1, 1, 1, 1)
    one = torch.ones_like(x)
    return Placement(x, y, one, 0 * one, one)
