"""AERI, the U-Net of Mahmud, Hungler and Etemad (2024) that isolates the eyeball and the iris."""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from gazeline.models.eye_patches import PATCH_SIZE
from gazeline_training.networks.base import Network, Shapes, Signature
from gazeline_training.networks.layers import conv_norm_relu, upsampled

EYE: Shapes = {"eye": (1, *PATCH_SIZE[::-1])}
MASKS: Shapes = {"masks": (2, *PATCH_SIZE[::-1])}

PRESETS: dict[str, dict[str, Any]] = {
    "paper": {
        "down": (64, 128, 256, 512, 512),
        "up": (256, 128, 64, 64),
        "stride": 1,
        "up_convs": 2,
    },
    "compact": {"down": (16, 32, 48), "up": (32, 16), "stride": 2, "up_convs": 1},
}


class Aeri(Network):
    """From `eye` (n, 1, 36, 60) in 0..1 to soft masks (n, 2, 36, 60): visible eyeball, iris.

    With a `stride`, it works on a coarser grid and predicts a block of pixels at each cell.
    """

    def __init__(
        self, down: tuple[int, ...], up: tuple[int, ...], stride: int, up_convs: int
    ) -> None:
        super().__init__()
        self.stride = stride
        self.stem = nn.Sequential(
            conv_norm_relu(1, down[0], stride, 2 * stride + 1), conv_norm_relu(down[0], down[0])
        )
        self.encoder = nn.ModuleList(
            nn.Sequential(nn.MaxPool2d(2), conv_norm_relu(a, b), conv_norm_relu(b, b))
            for a, b in pairwise(down)
        )
        joined = [a + b for a, b in zip((down[-1], *up[:-1]), down[-2::-1], strict=True)]
        self.decoder = nn.ModuleList(
            _narrowing(a, b, up_convs) for a, b in zip(joined, up, strict=True)
        )
        self.head = nn.Conv2d(up[-1], 2 * stride**2, 1)

    def signature(self) -> Signature:
        return Signature(EYE, MASKS)

    def forward(self, eye: Tensor) -> Tensor:
        x = self.stem(eye * 2 - 1)
        skips: list[Tensor] = []
        for block in self.encoder:
            skips.append(x)
            x = block(x)
        for block in self.decoder:
            skip = skips.pop()
            x = upsampled(x, list(skip.shape[2:])).to(skip.dtype)
            x = block(torch.cat([skip, x], 1))
        return functional.pixel_shuffle(self.head(x).float(), self.stride).sigmoid()


def _narrowing(inputs: int, outputs: int, convs: int) -> nn.Sequential:
    widths = [inputs, *[inputs // 2] * (convs - 1), outputs]
    return nn.Sequential(*(conv_norm_relu(a, b) for a, b in pairwise(widths)))
