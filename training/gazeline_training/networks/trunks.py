"""What turns each of iTracker's pictures into feature maps."""

from torch import Tensor, nn
from torch.nn import functional

from gazeline_training.networks.layers import Residual, conv


class Trunk(nn.Module):
    """From pictures (n, 3, s, s) to maps."""

    def values(self, crop_px: int) -> int:
        """How many numbers one picture of this size gives."""
        raise NotImplementedError


class ResNet(Trunk):
    """A ResNet without its final pooling, with the layer names of the published weights.

    Args:
        widths: of the stem, and of each stage.
        stride: of the first stage; the later ones all halve the size.
        dropout: before each convolution.
    """

    def __init__(
        self,
        widths: tuple[int, ...],
        blocks: int,
        kernel: int,
        pool: bool,
        stride: int = 1,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.conv1, self.bn1 = conv(3, widths[0], 2, kernel), nn.BatchNorm2d(widths[0])
        self.pool = nn.MaxPool2d(3, 2, 1) if pool else nn.Identity()
        self.stages = nn.Sequential()
        for index, width in enumerate(widths[1:]):
            first = Residual(widths[index], width, 2 if index else stride, dropout)
            rest = (Residual(width, width, 1, dropout) for _ in range(blocks - 1))
            self.stages.add_module(f"layer{index + 1}", nn.Sequential(first, *rest))
        self.width = widths[-1]
        self.reduction: int = stride * 2 ** (len(widths) - 1 + pool)

    def values(self, crop_px: int) -> int:
        return self.width * (crop_px // self.reduction) ** 2

    def forward(self, x: Tensor) -> Tensor:
        maps: Tensor = self.stages(self.pool(self.bn1(self.conv1(self.dropout(x))).relu_()))
        return maps


class AlexNet(Trunk):
    """The original iTracker's (Krafka et al. 2016).

    Args:
        regularised: batch norm and dropout, in place of local response normalisation.
    """

    def __init__(self, regularised: bool) -> None:
        super().__init__()
        convolutions = [
            nn.Conv2d(3, 96, 11, 4),
            nn.Conv2d(96, 256, 5, padding=2, groups=2),
            nn.Conv2d(256, 384, 3, padding=1),
            nn.Conv2d(384, 64, 1),
        ]
        self.stages = nn.Sequential()
        for index, layer in enumerate(convolutions):
            stage = nn.Sequential(nn.Dropout(0.1 * regularised), layer, nn.ReLU(True))
            if index < 2:
                norm = (
                    nn.BatchNorm2d(layer.out_channels) if regularised else nn.LocalResponseNorm(5)
                )
                stage.extend([nn.MaxPool2d(3, 2), norm])
            self.stages.append(stage)

    def values(self, crop_px: int) -> int:
        side = (crop_px - 11) // 4 + 1
        return 64 * (((side - 1) // 2 - 1) // 2) ** 2

    def forward(self, x: Tensor) -> Tensor:
        maps: Tensor = self.stages(x)
        return maps


class CoarseGrid(Trunk):
    """The original iTracker's face grid: 25 by 25 cells, each in the face's box or not."""

    def values(self, crop_px: int) -> int:
        return 25 * 25

    def forward(self, x: Tensor) -> Tensor:
        return functional.adaptive_avg_pool2d(x[:, :1], 25).round()
