"""The enhanced iTracker of Sharma et al. (2021), from a face to a point."""

from typing import Any

import torch
from torch import Tensor, nn

from gazeline_training.networks.base import Network
from gazeline_training.networks.layers import Residual, conv, expected_error, standardised

_RESNET_18 = {"widths": (64, 64, 128, 256, 512), "blocks": 2, "kernel": 7, "pool": True}
PRESETS: dict[str, dict[str, Any]] = {
    "paper": {
        "crop_px": 224,
        "trunks": (_RESNET_18, _RESNET_18, _RESNET_18),
        "heads": ((128,), (128, 64), (256, 128)),
        "dropout": 0.1,
        "standardise": False,
    },
    "compact": {
        "crop_px": 64,
        "trunks": (
            {"widths": (32, 48, 80, 96), "blocks": 1, "kernel": 5, "pool": False, "stride": 2},
            {"widths": (16, 16, 32, 48), "blocks": 1, "kernel": 5, "pool": False, "stride": 2},
            {"widths": (8, 8, 16), "blocks": 1, "kernel": 5, "pool": True, "stride": 2},
        ),
        "heads": ((128,), (64, 64), (32, 32)),
        "dropout": 0.02,
        "standardise": True,
    },
}


class Trunk(nn.Module):
    """A ResNet without its final pooling, with the layer names of the published weights.

    Args:
        widths: of the stem, and of each stage.
        stride: of the first stage; the later ones all halve the size.
    """

    def __init__(
        self, widths: tuple[int, ...], blocks: int, kernel: int, pool: bool, stride: int = 1
    ) -> None:
        super().__init__()
        self.conv1, self.bn1 = conv(3, widths[0], 2, kernel), nn.BatchNorm2d(widths[0])
        self.pool = nn.MaxPool2d(3, 2, 1) if pool else nn.Identity()
        self.stages = nn.Sequential()
        for index, width in enumerate(widths[1:]):
            first = Residual(widths[index], width, 2 if index else stride)
            rest = (Residual(width, width) for _ in range(blocks - 1))
            self.stages.add_module(f"layer{index + 1}", nn.Sequential(first, *rest))
        self.width = widths[-1]
        self.reduction = stride * 2 ** (len(widths) - 1 + pool)

    def forward(self, x: Tensor) -> Tensor:
        maps: Tensor = self.stages(self.pool(self.bn1(self.conv1(x)).relu_()))
        return maps


class ITracker(Network):
    """Trunks for the eyes (shared), the face and the face grid, and a head on each.

    Args:
        standardise: take each crop's brightness and contrast out, for dim and backlit frames.
    """

    def __init__(
        self,
        crop_px: int,
        trunks: tuple[dict[str, Any], ...],
        heads: tuple[tuple[int, ...], ...],
        dropout: float,
        standardise: bool,
    ) -> None:
        super().__init__()
        self.crop_px, self.standardise = crop_px, standardise
        self.eyes, self.face, self.grid = built = [Trunk(**trunk) for trunk in trunks]
        self.eyes_head, self.face_head, self.grid_head = (
            _head(count * trunk.width * (crop_px // trunk.reduction) ** 2, widths, dropout)
            for count, trunk, widths in zip((2, 1, 1), built, heads, strict=True)
        )
        joined = sum(widths[-1] for widths in heads)
        self.joined = nn.Sequential(*_head(joined, (128,), dropout), nn.Linear(128, 3))

    def forward(
        self, right_eye: Tensor, left_eye: Tensor, face: Tensor, grid: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Takes three crops (n, 3, s, s) in YCbCr and the grid (n, 1, s, s), all in 0..1.

        Returns:
            The point (n, 2) in cm on the canonical camera's plane, and the expected angular error
            (n, 1) in radians.
        """
        eyes = torch.cat([right_eye, left_eye.flip(3)])  # flipped, both eyes look alike
        if self.standardise:
            eyes, face = standardised(eyes), standardised(face)
        right, left = self.eyes(eyes).unflatten(0, (2, -1)).unbind(0)
        features = [
            self.eyes_head(torch.cat([right, left], 1)),
            self.face_head(self.face(face)),
            self.grid_head(self.grid(grid.expand(-1, 3, -1, -1))),
        ]
        out = self.joined(torch.cat(features, 1)).float()
        return out[:, :2] * 20, expected_error(out[:, 2:])


def _head(inputs: int, widths: tuple[int, ...], dropout: float) -> nn.Sequential:
    layers: list[nn.Module] = [nn.Flatten()]
    for width in widths:
        layers += [nn.Dropout(dropout), nn.Linear(inputs, width), nn.ReLU()]
        inputs = width
    return nn.Sequential(*layers)
