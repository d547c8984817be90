"""Two windows on each picture, a few pixels apart, as on successive frames of a still eye."""

from dataclasses import replace

import torch
from torch import Tensor

from gazeline.models.eye_patches import PATCH_SIZE
from gazeline_training.augment.placement import Placement
from gazeline_training.augment.sampler import Sampler

_SLACK_PX = 3

SOURCE_SIZE = (PATCH_SIZE[0] + _SLACK_PX, PATCH_SIZE[1] + _SLACK_PX)
"""The width and height of a picture that holds both windows."""

_SHARED_SIZE = (PATCH_SIZE[0] - _SLACK_PX, PATCH_SIZE[1] - _SLACK_PX)


class Twins:
    """The windows lie on whole pixels, so neither is blurred."""

    def __init__(self, sampler: Sampler) -> None:
        x, y = (
            torch.cat([sampler.uniform(0, _SLACK_PX + 1).floor() for _ in range(2)]) - _SLACK_PX / 2
            for _ in range(2)
        )
        one = torch.ones_like(x)
        self._windows = Placement(x, y, one, 0 * one, one)

    def cut(self, pictures: Tensor) -> Tensor:
        """From (n, c, h, w) of `SOURCE_SIZE`, all first windows and then all second: 2n patches."""
        return self._windows.cut(torch.cat([pictures, pictures]), PATCH_SIZE)

    def aligned(self, maps: Tensor) -> tuple[Tensor, ...]:
        """Of a map for each patch (2n, c, h, w), the part that twins share: first, then second."""
        back = replace(self._windows, x=-self._windows.x, y=-self._windows.y)
        return back.cut(maps, _SHARED_SIZE).chunk(2)
