"""Layers that more than one network uses."""

import torch
from torch import Tensor, nn
from torch.nn import functional


def conv(inputs: int, outputs: int, stride: int = 1, kernel: int = 3) -> nn.Conv2d:
    """A convolution without bias that keeps the size, apart from its stride."""
    return nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)


def conv_norm_relu(inputs: int, outputs: int, stride: int = 1, kernel: int = 3) -> nn.Sequential:
    """Convolution, batch norm, ReLU."""
    return nn.Sequential(
        conv(inputs, outputs, stride, kernel), nn.BatchNorm2d(outputs), nn.ReLU(True)
    )


class Residual(nn.Module):
    """ResNet's basic block (He et al. 2016), named as in its published weights."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.conv1, self.bn1 = conv(inputs, outputs, stride), nn.BatchNorm2d(outputs)
        self.conv2, self.bn2 = conv(outputs, outputs), nn.BatchNorm2d(outputs)
        reshape = [conv(inputs, outputs, stride, 1), nn.BatchNorm2d(outputs)]
        self.downsample = (
            nn.Sequential(*reshape) if (inputs, stride) != (outputs, 1) else nn.Identity()
        )

    def forward(self, x: Tensor) -> Tensor:
        change = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_()))
        return torch.relu(change + self.downsample(x))


def standardised(x: Tensor) -> Tensor:
    """Pictures (n, c, h, w) with the middle's mean at 0, scaled by the first channel's contrast.

    The middle alone counts, so that a bright window behind the head does not dim the face.
    """
    height, width = x.shape[2], x.shape[3]
    middle = x[:, :, height // 4 : height - height // 4, width // 4 : width - width // 4]
    mean = middle.mean((2, 3), keepdim=True)
    spread = (middle - mean)[:, :1].abs().mean((2, 3), keepdim=True)
    return ((x - mean) / (1.5 * spread + 0.01)).clamp(-4, 4)


def expected_error(raw: Tensor) -> Tensor:
    """An unbounded output as an angular error in radians, from 0.6° up."""
    return 0.01 + 0.1 * functional.softplus(raw)
