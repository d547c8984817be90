"""The face network, which confirms a face and gives its landmarks, pose, size and eyes."""

from typing import Any

import torch
from torch import Tensor, nn

from gazeline.faces.landmarks import CROP_PX
from gazeline_training.networks.base import Network, Signature
from gazeline_training.networks.layers import Residual, conv_norm_relu, standardised, upsampled

PRESETS: dict[str, dict[str, Any]] = {
    "compact": {"widths": (16, 32, 64, 96, 128), "eye_width": 32},
    "compact-v1": {"widths": (16, 32, 64, 96, 128), "eye_width": 0},
}

LANDMARKS = 68
_CELL_PX = 8


class FaceNet(Network):
    """Each cell of a coarse grid votes for each landmark's place, and a softmax weighs the votes.

    That ties a landmark to the pixels near it, which carries over from renders to photographs
    better than reading all of them off one vector. Likewise, the cells round an eye say what state
    it is in. Version 1 has an `eye_width` of 0: it knows no states.
    """

    def __init__(self, widths: tuple[int, int, int, int, int], eye_width: int) -> None:
        super().__init__()
        a, b, c, d, e = widths
        self.fine = nn.Sequential(
            conv_norm_relu(1, a, 2, 5),
            *(conv_norm_relu(a, b, 2), conv_norm_relu(b, b)),
            *(conv_norm_relu(b, c, 2), conv_norm_relu(c, c)),
        )
        self.coarse = nn.Sequential(conv_norm_relu(c, d, 2), Residual(d, d))
        self.whole = nn.Sequential(
            conv_norm_relu(d, e, 2), nn.Flatten(), nn.Linear(e * (CROP_PX // 32) ** 2, e), nn.ReLU()
        )
        self.summary = nn.Linear(e, 10)
        self.context, self.lateral = nn.Linear(e, c), conv_norm_relu(d, c, kernel=1)
        self.merge = conv_norm_relu(c, c)
        self.votes = nn.Conv2d(c, 3 * LANDMARKS, 1)
        self.eyes = (
            nn.Sequential(conv_norm_relu(c, eye_width), nn.Conv2d(eye_width, 4, 1))
            if eye_width
            else None
        )
        centres = torch.arange(CROP_PX // _CELL_PX) * _CELL_PX + (_CELL_PX - 1) / 2
        self.cell_px = _CELL_PX
        self.cells: Tensor
        self.register_buffer(
            "cells", torch.cartesian_prod(centres, centres).flip(1).T.contiguous(), False
        )

    def signature(self) -> Signature:
        return Signature(
            {"face": (1, CROP_PX, CROP_PX)},
            {
                "confidence": (1,),
                "landmarks": (68, 2),
                "axes": (6,),
                "zoom": (1,),
                "openness": (2,),
            }
            | ({"state": (2, 3)} if self.eyes else {}),
        )

    def forward(self, face: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor, Tensor]:
        """Takes grey crops (n, 1, 96, 96) in 0..1.

        Returns:
            Confidence (n, 1); landmarks (n, 68, 2) in the crop's pixels; the head's x and z axes
            (n, 6); the log of how much larger the face is than in a well-placed crop (n, 1); the
            right and left eye's openness (n, 2); and the probabilities (n, 2, 3) that each is open,
            closed or hidden.
        """
        fine = self.fine(standardised(face))
        coarse = self.coarse(fine)
        whole = self.whole(coarse)
        above = upsampled(self.lateral(coarse), [fine.shape[2], fine.shape[3]], nearest=True)
        cells = fine + above.to(fine.dtype) + self.context(whole)[:, :, None, None]
        votes = self.votes(self.merge(cells)).float().flatten(2).unflatten(1, (-1, 3))
        places = self.cells + votes[:, :, 1:] * self.cell_px
        landmarks = (votes[:, :, :1].softmax(3) * places).sum(3)
        out = self.summary(whole).float()
        if self.eyes is None:
            openness, state = out[:, 8:], torch.zeros_like(landmarks[:, :3]).transpose(1, 2)
        else:
            centres = landmarks[:, 36:48].detach().reshape(-1, 2, 6, 2).mean(2)
            nearness = (centres[..., None] - self.cells).square().sum(2) / -(self.cell_px**2)
            eyes = nearness.softmax(2)[:, :, None] * self.eyes(cells).float().flatten(2)[:, None]
            pooled = 2 * eyes.sum(3)
            openness, state = pooled[..., 0], pooled[..., 1:].softmax(2)
        confidence, axes, zoom = out[:, :1].sigmoid(), out[:, 1:7], out[:, 7:8] * 0.3
        return confidence, landmarks, axes, zoom, openness.sigmoid(), state
