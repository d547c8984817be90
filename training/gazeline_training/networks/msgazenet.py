"""MSGazeNet (Mahmud, Hungler and Etemad 2024): three unshared streams, fused by channel."""

from typing import Any

import torch
from torch import Tensor, nn

from gazeline.calibration.raw import N_FEATURES
from gazeline_training.networks.aeri import EYE, MASKS
from gazeline_training.networks.base import Network, Signature
from gazeline_training.networks.layers import (
    MapProjection,
    MeanPool,
    Projection,
    conv,
    expected_error,
    with_side_outputs,
)

Stage = tuple[int, int, int]
"""Width, blocks and stride. A stream's first entry is its stem: width, kernel, stride."""

_STEM, _BLOCK_1, _BLOCK_2, _BLOCK_3 = (16, 3, 1), (64, 2, 1), (128, 2, 2), (256, 2, 2)


def _paper(stream: list[Stage], fused: list[Stage]) -> dict[str, Any]:
    sizes = {"eye": [_STEM, *stream], "mask": [_STEM, *stream], "fused": fused}
    return sizes | {"hidden": (512, 256), "dropout": (0.5, 0.25), "leak": 0.1, "extended": False}


_PAPER = _paper([_BLOCK_1, _BLOCK_2], [_BLOCK_3])
_COMPACT: dict[str, Any] = {
    "eye": [(16, 5, 2), (32, 1, 1), (64, 1, 2)],
    "mask": [(16, 5, 4), (16, 1, 1)],
    "fused": [(96, 2, 2)],
    "hidden": (128, 128),
    "dropout": (0.0, 0.0),
    "leak": 0.0,  # in int8, a plain ReLU is part of the convolution before it
    "extended": True,
    "maps": True,
}
_NO_MASKS = {"streams": [[0]]}
_VERSION_2: dict[str, Any] = {"maps": False}
_VERSION_1 = _VERSION_2 | {"leak": 0.1, "states": False, "features": None}

_LAST_CELLS, _EYE_CELLS, _MAP_CHANNELS = 5 * 8, 4 * 7, 32

PRESETS: dict[str, dict[str, Any]] = {
    "compact": _COMPACT,
    "compact-no-masks": _COMPACT | _NO_MASKS,
    "paper": _PAPER,
    "paper-eyediap": _PAPER | {"hidden": (256, 128)},
    "paper-utmultiview": _PAPER | {"hidden": (1024, 512)},
    # The paper's Table X
    "paper-no-masks": _PAPER | _NO_MASKS,
    "paper-no-eye": _PAPER | {"streams": [[1], [2]]},
    "paper-no-eyeball": _PAPER | {"streams": [[0], [2]]},
    "paper-no-iris": _PAPER | {"streams": [[0], [1]]},
    "paper-no-block-2": _paper([_BLOCK_1], [_BLOCK_3]),
    "paper-no-blocks-2-3": _paper([_BLOCK_1], []),
    # Table XII
    "paper-one-encoder": _PAPER | {"streams": [[0, 1, 2]]},
    "paper-two-encoders": _PAPER | {"streams": [[0], [1, 2]]},
    "paper-shared-encoder": _PAPER | {"shared": True},
    # Table XIII
    "paper-early-fusion": _paper([_BLOCK_1], [_BLOCK_2, _BLOCK_3]),
    "paper-late-fusion": _paper([_BLOCK_1, _BLOCK_2, _BLOCK_3], []),
    # Weights of format 2
    "compact-v2": _COMPACT | _VERSION_2,
    "compact-no-masks-v2": _COMPACT | _NO_MASKS | _VERSION_2,
    # Weights of format 1
    "compact-v1": _COMPACT | _VERSION_1,
    "compact-no-masks-v1": _COMPACT | _NO_MASKS | _VERSION_1,
    "paper-v1": _PAPER | _VERSION_1,
}


class MSGazeNet(Network):
    """From an eye, its masks and the head's direction to gaze, uncertainty, openness and state.

    Args:
        eye: the layout of the first stream, and `mask` that of each other one.
        dropout: inside the residual blocks, and between the last layers.
        leak: the activation's slope below zero.
        extended: use soft masks and the head's direction, and let every output train the trunk.
            The paper has binary masks, no pose, and learns gaze alone.
        streams: the pictures that each one takes: 0 is the eye, 1 the eyeball and 2 the iris.
        shared: all streams have the same weights.
        maps: a calibration gets a projection of the compact layout's maps, before any pooling.
        features: otherwise, how many of the pooled features it gets; None for all.
    """

    def __init__(
        self,
        eye: list[Stage],
        mask: list[Stage],
        fused: list[Stage],
        hidden: tuple[int, int],
        dropout: tuple[float, float],
        leak: float,
        extended: bool,
        streams: list[list[int]] | None = None,
        shared: bool = False,
        states: bool = True,
        maps: bool = False,
        features: int | None = 16,
    ) -> None:
        super().__init__()
        self.extended, self.states = extended, states
        self.streams = streams or [[0], [1], [2]]
        first, *others = map(len, self.streams)
        self.eye = _stream(first, eye, dropout[0], leak)
        self.masks = nn.ModuleList(
            self.eye if shared else _stream(count, mask, dropout[0], leak) for count in others
        )
        joined = eye[-1][0] + len(others) * mask[-1][0]
        self.width = fused[-1][0] if fused else joined
        self.pose = nn.Sequential(nn.Linear(3, 32), nn.ReLU(), nn.Linear(32, joined))
        self.fused = nn.Sequential(
            *_stages(joined, fused, dropout[0], leak), *_activation(self.width, leak)
        )
        self.regressor = nn.Sequential(
            *(nn.Linear(self.width, hidden[0]), nn.ReLU(), nn.Dropout(dropout[1])),
            *(nn.Linear(hidden[0], hidden[1]), nn.ReLU(), nn.Dropout(dropout[1])),
        )
        self.last = nn.Linear(hidden[1], 7 if states else 4)
        shapes = (self.width, _LAST_CELLS), (eye[-1][0], _EYE_CELLS)
        self.eye_cells = nn.Sequential(nn.ReLU(), MeanPool(eye[-1][0], 3, 2))
        self.map_projection = MapProjection(shapes, _MAP_CHANNELS) if maps else None
        self.projection = (
            Projection(self.width, features) if features and not maps else nn.Identity()
        )
        self.features = N_FEATURES if maps else features or self.width
        self.renamed = {"regressor.6.": "last."}

    def signature(self) -> Signature:
        outputs = {
            "gaze": (2,),
            "uncertainty": (1,),
            "openness": (1,),
            "features": (self.features,),
        }
        return Signature(
            EYE | MASKS | {"head": (3,)}, {**outputs, **({"state": (3,)} if self.states else {})}
        )

    def forward(
        self, eye: Tensor, masks: Tensor, head: Tensor
    ) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
        """Takes (n, 1, 36, 60), (n, 2, 36, 60) and (n, 3), a unit vector or zeros.

        Returns:
            Pitch and yaw (n, 2) and their expected error (n, 1) in radians; openness (n, 1); the
            features (n, f); and the chances (n, 3) of open, closed and hidden.
        """
        if not self.extended:
            masks = (masks > 0.5).to(masks.dtype)
        eyeball, iris = masks.chunk(2, 1)
        pictures = [eye * 2 - 1, eyeball, iris]
        inputs = [torch.cat([pictures[index] for index in taken], 1) for taken in self.streams]
        maps = [self.eye(inputs[0])]
        for index, stream in enumerate(self.masks):
            maps.append(stream(inputs[index + 1]))
        x = torch.cat(maps, 1)
        if self.extended:
            x = x + self.pose(head * 3)[:, :, None, None]
        fused = self.fused(x)
        pooled = fused.mean((2, 3))
        if self.map_projection is None:
            features = self.projection(pooled)
        else:
            features = self.map_projection([fused, self.eye_cells(maps[0])])
        hidden = self.regressor(pooled)
        out = self.last(hidden)
        if self.training and not self.extended:
            out = with_side_outputs(out, self.last(hidden.detach()))
        gaze, error, openness, state = out.float().split([2, 1, 1, out.shape[1] - 4], 1)
        return (
            gaze * 0.5,
            expected_error(error),
            openness.sigmoid(),
            features.float(),
            state.softmax(1),
        )


class _WideBlock(nn.Module):
    """A pre-activation residual block (Zagoruyko and Komodakis 2016)."""

    def __init__(self, inputs: int, outputs: int, stride: int, dropout: float, leak: float) -> None:
        super().__init__()
        self.change = nn.Sequential(
            *_activation(inputs, leak),
            conv(inputs, outputs, stride),
            *_activation(outputs, leak),
            nn.Dropout(dropout),
            conv(outputs, outputs),
        )
        same = (inputs, stride) == (outputs, 1)
        self.shortcut = nn.Identity() if same else conv(inputs, outputs, stride, 1)

    def forward(self, x: Tensor) -> Tensor:
        return torch.add(self.change(x), self.shortcut(x))


def _activation(width: int, leak: float) -> list[nn.Module]:
    return [nn.BatchNorm2d(width), nn.LeakyReLU(leak, True) if leak else nn.ReLU(True)]


def _stages(inputs: int, stages: list[Stage], dropout: float, leak: float) -> list[nn.Module]:
    blocks: list[nn.Module] = []
    for width, count, stride in stages:
        for index in range(count):
            blocks.append(_WideBlock(inputs, width, 1 if index else stride, dropout, leak))
            inputs = width
    return blocks


def _stream(pictures: int, layout: list[Stage], dropout: float, leak: float) -> nn.Sequential:
    (width, kernel, stride), *stages = layout
    stem = conv(pictures, width, stride, kernel)
    return nn.Sequential(stem, *_stages(width, stages, dropout, leak))
