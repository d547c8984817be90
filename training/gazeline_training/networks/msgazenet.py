"""MSGazeNet (Mahmud, Hungler and Etemad 2024): three unshared streams, fused by channel."""

from typing import Any

import torch
from torch import Tensor, nn

from gazeline_training.networks.base import Network
from gazeline_training.networks.layers import conv, expected_error

Stage = tuple[int, int, int]
"""Width, blocks and stride. A stream's first entry is its stem: width, kernel, stride."""

_PAPER_STREAM = [(16, 3, 1), (64, 2, 1), (128, 2, 2)]
_COMPACT: dict[str, Any] = {
    "eye": [(16, 5, 2), (32, 1, 1), (64, 1, 2)],
    "mask": [(16, 5, 4), (16, 1, 1)],
    "fused": (96, 2, 2),
    "hidden": (128, 128),
    "dropout": (0.0, 0.0),
    "extended": True,
}
PRESETS: dict[str, dict[str, Any]] = {
    "paper": {
        "eye": _PAPER_STREAM,
        "mask": _PAPER_STREAM,
        "fused": (256, 2, 2),
        "hidden": (512, 256),
        "dropout": (0.5, 0.25),
        "extended": False,
    },
    "compact": _COMPACT,
    "compact-no-masks": _COMPACT | {"mask": None},
}


class MSGazeNet(Network):
    """From an eye, its masks and the head's direction to gaze, uncertainty and openness.

    Args:
        mask: the layout of each mask's stream; None leaves them out, as the paper's ablation does.
        dropout: inside the residual blocks, and between the last layers.
        extended: use soft masks and the head's direction. The paper has binary masks and no pose.
    """

    def __init__(
        self,
        eye: list[Stage],
        mask: list[Stage] | None,
        fused: Stage,
        hidden: tuple[int, int],
        dropout: tuple[float, float],
        extended: bool,
    ) -> None:
        super().__init__()
        self.extended = extended
        self.eye = _stream(eye, dropout[0])
        self.masks = nn.ModuleList([_stream(mask, dropout[0]) for _ in range(2)] if mask else [])
        joined = eye[-1][0] + (2 * mask[-1][0] if mask else 0)
        self.pose = nn.Sequential(nn.Linear(3, 32), nn.ReLU(), nn.Linear(32, joined))
        self.fused = nn.Sequential(*_stage(joined, fused, dropout[0]), *_activation(fused[0]))
        self.regressor = nn.Sequential(
            *(nn.Linear(fused[0], hidden[0]), nn.ReLU(), nn.Dropout(dropout[1])),
            *(nn.Linear(hidden[0], hidden[1]), nn.ReLU(), nn.Dropout(dropout[1])),
            nn.Linear(hidden[1], 4),
        )

    def forward(self, eye: Tensor, masks: Tensor, head: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Takes (n, 1, 36, 60), (n, 2, 36, 60) and (n, 3), a unit vector or zeros.

        Returns:
            Pitch and yaw (n, 2) and their expected error (n, 1) in radians, and openness (n, 1).
        """
        if not self.extended:
            masks = (masks > 0.5).to(masks.dtype)
        streams = [self.eye(eye * 2 - 1)]
        for index, stream in enumerate(self.masks):
            streams.append(stream(masks[:, index : index + 1]))
        x = torch.cat(streams, 1)
        if self.extended:
            x = x + self.pose(head * 3)[:, :, None, None]
        out = self.regressor(self.fused(x).mean((2, 3))).float()
        return out[:, :2] * 0.5, expected_error(out[:, 2:3]), out[:, 3:].sigmoid()


class _WideBlock(nn.Module):
    """A pre-activation residual block (Zagoruyko and Komodakis 2016)."""

    def __init__(self, inputs: int, outputs: int, stride: int, dropout: float) -> None:
        super().__init__()
        self.change = nn.Sequential(
            *_activation(inputs),
            conv(inputs, outputs, stride),
            *_activation(outputs),
            nn.Dropout(dropout),
            conv(outputs, outputs),
        )
        same = (inputs, stride) == (outputs, 1)
        self.shortcut = nn.Identity() if same else conv(inputs, outputs, stride, 1)

    def forward(self, x: Tensor) -> Tensor:
        return torch.add(self.change(x), self.shortcut(x))


def _activation(width: int) -> list[nn.Module]:
    return [nn.BatchNorm2d(width), nn.LeakyReLU(0.1, True)]


def _stage(inputs: int, stage: Stage, dropout: float) -> list[nn.Module]:
    width, blocks, stride = stage
    first = _WideBlock(inputs, width, stride, dropout)
    return [first, *(_WideBlock(width, width, 1, dropout) for _ in range(blocks - 1))]


def _stream(layout: list[Stage], dropout: float) -> nn.Sequential:
    (width, kernel, stride), *stages = layout
    layers: list[nn.Module] = [conv(1, width, stride, kernel)]
    for stage in stages:
        layers += _stage(width, stage, dropout)
        width = stage[0]
    return nn.Sequential(*layers)
