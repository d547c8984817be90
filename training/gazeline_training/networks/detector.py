"""The detector: a centre-point network that proposes faces of any roll in a reduced picture."""

from typing import Any

from torch import Tensor, nn

from gazeline_training.networks.base import Network, Signature
from gazeline_training.networks.layers import conv_norm_relu, upsampled

PRESETS: dict[str, dict[str, Any]] = {"compact": {"widths": (16, 32, 48, 64)}}


class DetectorNet(Network):
    """Fully convolutional. A coarser branch gives each cell enough context for a large face."""

    def __init__(self, widths: tuple[int, int, int, int]) -> None:
        super().__init__()
        a, b, c, d = widths
        self.fine = nn.Sequential(
            conv_norm_relu(1, a, 2),
            conv_norm_relu(a, b, 2),
            *(conv_norm_relu(b, c, 2), conv_norm_relu(c, c)),
        )
        self.coarse = nn.Sequential(
            conv_norm_relu(c, d, 2), conv_norm_relu(d, d), conv_norm_relu(d, c, kernel=1)
        )
        self.merge = conv_norm_relu(c, c, kernel=1)
        self.head = nn.Conv2d(c, 6, 1)

    def signature(self) -> Signature:
        return Signature({"log_grey": (1, -1, -1)}, {"logit": (1, -1, -1), "square": (5, -1, -1)})

    def forward(self, log_grey: Tensor) -> tuple[Tensor, Tensor]:
        """Takes pictures (n, 1, h, w) through `LOG_GREY`, whose sides are multiples of 16.

        Returns:
            For each cell of 8 by 8 pixels, the log of the odds (n, 1, h/8, w/8) that a face is
            centred near it; and (n, 5, h/8, w/8) that face's square: the x and y of its centre from
            the cell's and the log of its side, all in cells, and a vector along its roll.
        """
        fine = self.fine(log_grey)
        above = upsampled(self.coarse(fine), [fine.shape[2], fine.shape[3]], nearest=True)
        out = self.head(self.merge(fine + above.to(fine.dtype))).float()
        return 2 * out[:, :1] - 3, out[:, 1:]
