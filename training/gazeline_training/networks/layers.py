"""Layers that more than one network uses."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from gazeline.calibration.raw import N_FEATURES
from gazeline.models.face_crops import ycbcr_planes


def conv(inputs: int, outputs: int, stride: int = 1, kernel: int = 3) -> nn.Conv2d:
    """A convolution without bias that keeps the size, apart from its stride."""
    make = _Subsampling if kernel == 1 and stride > 1 else nn.Conv2d
    return make(inputs, outputs, kernel, stride, kernel // 2, bias=False)


class _Subsampling(nn.Conv2d):
    """A 1x1 convolution with a stride, which in training picks its pixels out beforehand.

    With AVX-512, torch 2.13 corrupts the heap in such a layer's backward pass on an odd batch.
    """

    def forward(self, input: Tensor) -> Tensor:
        if self.training:
            return functional.conv2d(input[:, :, :: self.stride[0], :: self.stride[1]], self.weight)
        return functional.conv2d(input, self.weight, None, self.stride)


def conv_norm_relu(inputs: int, outputs: int, stride: int = 1, kernel: int = 3) -> nn.Sequential:
    """Convolution, batch norm, ReLU."""
    return nn.Sequential(
        conv(inputs, outputs, stride, kernel), nn.BatchNorm2d(outputs), nn.ReLU(True)
    )


class Residual(nn.Module):
    """ResNet's basic block (He et al. 2016), named as in its published weights."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1, dropout: float = 0.0) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.conv1, self.bn1 = conv(inputs, outputs, stride), nn.BatchNorm2d(outputs)
        self.conv2, self.bn2 = conv(outputs, outputs), nn.BatchNorm2d(outputs)
        reshape = [conv(inputs, outputs, stride, 1), nn.BatchNorm2d(outputs)]
        self.downsample = (
            nn.Sequential(*reshape) if (inputs, stride) != (outputs, 1) else nn.Identity()
        )

    def forward(self, x: Tensor) -> Tensor:
        change = self.bn1(self.conv1(self.dropout(x))).relu_()
        change = self.bn2(self.conv2(self.dropout(change)))
        return torch.relu(change + self.downsample(x))


class MeanPool(nn.Module):
    """Average pooling that knows its channels, so that an export can make it a convolution."""

    def __init__(self, channels: int, side: int, step: int) -> None:
        super().__init__()
        self.channels, self.side, self.step = channels, side, step

    def forward(self, x: Tensor) -> Tensor:
        return functional.avg_pool2d(x, self.side, self.step)


class Projection(nn.Module):
    """From features (n, inputs) to fewer. It is fitted, not learnt, and passes all in training."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.matrix: Tensor
        self.register_buffer("matrix", torch.eye(outputs, inputs))

    def forward(self, features: Tensor) -> Tensor:
        return features if self.training else functional.linear(features, self.matrix)


class MapProjection(nn.Module):
    """From feature maps to the (n, N_FEATURES) that a calibration regresses on.

    Unlike pooled features, they keep where in the eye something was seen. Each map's channels are
    narrowed, and then all that remains. It starts random, and is fitted rather than learnt.

    Args:
        shapes: each map's channels, and its number of cells.
    """

    def __init__(self, shapes: Sequence[tuple[int, int]], channels: int) -> None:
        super().__init__()
        self.narrowings = nn.ModuleList(
            nn.Conv2d(each, channels, 1, bias=False) for each, _ in shapes
        )
        self.linear = nn.Linear(channels * sum(cells for _, cells in shapes), N_FEATURES)
        self.requires_grad_(False)

    def forward(self, maps: list[Tensor]) -> Tensor:
        narrowed: list[Tensor] = []
        for index, narrowing in enumerate(self.narrowings):
            narrowed.append(narrowing(maps[index]).flatten(1))
        features: Tensor = self.linear(torch.cat(narrowed, 1))
        return features


def standardised(x: Tensor) -> Tensor:
    """Pictures (n, c, h, w) with the middle's mean at 0, scaled by the first channel's contrast.

    The middle alone counts, so that a bright window behind the head does not dim the face.
    """
    height, width = x.shape[2], x.shape[3]
    middle = x[:, :, height // 4 : height - height // 4, width // 4 : width - width // 4]
    mean = middle.mean((2, 3), keepdim=True)
    spread = (middle - mean)[:, :1].abs().mean((2, 3), keepdim=True)
    return ((x - mean) / (1.5 * spread + 0.01)).clamp(-4, 4)


def upsampled(x: Tensor, size: list[int], nearest: bool = False) -> Tensor:
    """Maps (n, c, h, w) at another height and width, by bilinear interpolation or repetition."""
    if torch.jit.is_scripting():  # type: ignore[attr-defined]
        # `interpolate` would bring in an operator that libtorch 2.10 lacks.
        if nearest:
            resized: Tensor = torch.ops.aten.upsample_nearest2d(x, size)
        else:
            resized = torch.ops.aten.upsample_bilinear2d(x, size, False)
        return resized
    return functional.interpolate(x, size, mode="nearest" if nearest else "bilinear")


def expected_error(raw: Tensor) -> Tensor:
    """An unbounded output as an angular error in radians, from 0.6° up."""
    return 0.01 + 0.1 * functional.softplus(raw)


def with_side_outputs(out: Tensor, of_detached: Tensor) -> Tensor:
    """The first two columns of `out`, and the rest from a copy that does not train the trunk."""
    return torch.cat([out[:, :2], of_detached[:, 2:]], 1)


def _ycbcr_transform() -> tuple[Tensor, Tensor]:
    """The gateway's conversion as a matrix (3, 3) and an offset (3,), read off four colours."""
    colours = np.eye(4, 3, -1, np.float32)[None]  # black, red, green, blue
    converted = torch.from_numpy(ycbcr_planes(colours)[:, 0].T)
    return (converted[1:] - converted[0]).T, converted[0]


_YCBCR_FROM_RGB, _BLACK = _ycbcr_transform()


def to_ycbcr(rgb: Tensor) -> Tensor:
    """Pictures (n, 3, h, w) in 0..1."""
    mixed = _YCBCR_FROM_RGB.to(rgb.device) @ rgb.flatten(2)
    return (mixed + _BLACK.to(rgb.device)[:, None]).view(rgb.shape)


class ColourTransform(nn.Module):
    """From YCbCr back to `rgb`, or on to `imagenet`: RGB less its mean, over its deviation."""

    def __init__(self, colours: str) -> None:
        super().__init__()
        matrix = _YCBCR_FROM_RGB.inverse()
        offset = -matrix @ _BLACK
        if colours == "imagenet":
            mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
            matrix, offset = matrix / deviation[:, None], (offset - mean) / deviation
        self.matrix: Tensor
        self.offset: Tensor
        self.register_buffer("matrix", matrix[:, :, None, None].contiguous(), False)
        self.register_buffer("offset", offset, False)

    def forward(self, ycbcr: Tensor) -> Tensor:
        return functional.conv2d(ycbcr, self.matrix, self.offset)
