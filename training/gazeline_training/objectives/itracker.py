"""iTracker learns a point on the canonical camera's plane."""

import math
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from gazeline.models.eye_patches import DISTANCE_CM
from gazeline_training.augment.eye_patches import middle
from gazeline_training.augment.placement import Placement
from gazeline_training.augment.sampler import Sampler
from gazeline_training.augment.webcam import covered, through_webcam, unevenly_lit
from gazeline_training.data.rows import crop_margin
from gazeline_training.networks.itracker import PRESETS
from gazeline_training.objectives.base import (
    Batch,
    Hyperparameters,
    Objective,
    Ratios,
    Setup,
    favouring,
    in_half_precision,
    radians_between,
    uncertainty_loss,
)
from gazeline_training.objectives.pairs import Pairs

_WINKS = 0.08


class PointObjective(Objective):
    """With the paper's random crop, colour jitter and mirroring."""

    kind, columns, criterion = "crops", ("images", "grid", "point", "person"), "error_cm"

    group = 2

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        preset, crop_px = setup.preset, PRESETS[setup.preset]["crop_px"]
        self.paper, self.crop_px = preset == "paper", crop_px
        self.hyperparameters = (
            Hyperparameters(30, 100, 3e-3, "cyclic")
            if self.paper
            else Hyperparameters(60, 64, 5e-3, "one-cycle", 0.05)
        )

    def loss(self, network: nn.Module, batch: Batch) -> Tensor:
        right, left, face, grid = self._pictures(batch)
        sampler, size = Sampler(face), (self.crop_px, self.crop_px)
        pairs = Pairs(batch["person"])
        mirrored = pairs.shared(sampler.chance(0.5))
        jitter = self.crop_px * sampler.uniform(0.015, 0.045, 2)
        shared = Placement(
            0 * jitter,
            0 * jitter,
            sampler.normal(0.07).exp(),
            sampler.normal(math.radians(3)),
            1 - 2 * mirrored.float(),
        )

        def cut(picture: Tensor, roughness: float) -> Tensor:
            x, y = sampler.normal(jitter * roughness), sampler.normal(jitter * roughness * 1.2)
            return replace(shared, x=x, y=y).cut(picture, size)

        eyes = [cut(torch.where(mirrored, b, a), 1) for a, b in ((right, left), (left, right))]
        crops = [self._spoiled(eye, sampler, 0.04, 3.2) for eye in eyes]
        crops.append(self._spoiled(cut(face, 0.7), sampler, 0.1, 1.3))
        right, left, face = _tinted(crops, sampler)
        wink = sampler.uniform(-1, 1)  # the gateway blanks an eye that is closed
        right, left = right * (wink > _WINKS - 1), left * (wink < 1 - _WINKS)
        point, uncertainty = in_half_precision(network, right, left, face, cut(grid, 0.3))

        wanted = shared.directions(batch["point"])
        error = radians_between(_sightlines(point), _sightlines(wanted))
        if self.paper:
            fit = (point - wanted).square().sum(1).mean() / DISTANCE_CM**2
        else:
            found, true = (point / DISTANCE_CM).atan(), (wanted / DISTANCE_CM).atan()
            fit = pairs.fit(error, found - true, _usualness(true[:, 1]))
        return fit + 0.1 * uncertainty_loss(uncertainty[:, 0], error).mean()

    def measure(self, network: nn.Module, batch: Batch) -> Ratios:
        point, _ = network(*self.clean_inputs(batch))
        error = radians_between(_sightlines(point), _sightlines(batch["point"]))
        one = torch.ones_like(error)
        return {
            "error_cm": ((point - batch["point"]).norm(dim=1), one),
            "error_deg": (error.rad2deg(), one),
        }

    def clean_inputs(self, batch: Batch) -> list[Tensor]:
        """The network's four inputs, exactly as the gateway would cut them."""
        *crops, grid = (middle(x, (self.crop_px, self.crop_px)) for x in self._pictures(batch))
        return [*map(_ycbcr, crops), grid]

    def _pictures(self, batch: Batch) -> list[Tensor]:
        if batch["grid"].shape[1] != self.crop_px + 2 * crop_margin(self.crop_px):
            raise ValueError(f"this preset needs a set made with --crop-px {self.crop_px}")
        return [*(batch["images"].permute(1, 0, 4, 2, 3) / 255), batch["grid"][:, None] / 255]

    def _spoiled(
        self, rgb: Tensor, sampler: Sampler, covered_share: float, coarsest: float
    ) -> Tensor:
        """In YCbCr. A webcam keeps colour at a lower resolution than brightness."""
        if self.paper:
            return _ycbcr(rgb * sampler.uniform(0.9, 1.1))
        rgb, _ = covered(rgb, sampler, covered_share, (0.1, 0.6), 0.25)
        luma, chroma = torch.split(_ycbcr(unevenly_lit(rgb, sampler)), [1, 2], 1)
        coarse = functional.avg_pool2d(chroma, 4)
        coarse = coarse + torch.randn_like(coarse) * sampler.uniform(0, 0.012, 2)
        chroma = functional.interpolate(coarse, luma.shape[2:], mode="bilinear")
        return torch.cat([through_webcam(luma, sampler, coarsest), chroma], 1)


def _ycbcr(rgb: Tensor) -> Tensor:
    red, green, blue = rgb.unbind(1)
    luma = 0.299 * red + 0.587 * green + 0.114 * blue
    return torch.stack(
        [luma, 0.564 * (blue - luma) + 128 / 255, 0.713 * (red - luma) + 128 / 255], 1
    )


def _tinted(crops: list[Tensor], sampler: Sampler) -> list[Tensor]:
    """One change of hue and saturation for all of a face's crops; some turn grey."""
    hue, saturation = sampler.normal(0.3), sampler.uniform(0.3, 1.4) * sampler.chance(0.8)
    cos, sin, neutral = hue.cos() * saturation, hue.sin() * saturation, 128 / 255
    tinted = []
    for crop in crops:
        luma, blue, red = torch.split(crop - neutral, 1, 1)
        tinted.append(
            torch.cat([luma, cos * blue - sin * red, sin * blue + cos * red], 1) + neutral
        )
    return tinted


def _usualness(pitch: Tensor) -> Tensor:
    """Weights (n,) that favour the pitches, in radians, of people at a screen below the camera.

    One picture leaves pitch uncertain by several degrees, so the best guess leans to the usual.
    Renders spread it evenly, which would teach no such lean.
    """
    return favouring(pitch, usual_deg=-8, spread_deg=12, floor=0.15)


def _sightlines(points_cm: Tensor) -> Tensor:
    return functional.pad(points_cm, (0, 1), value=DISTANCE_CM)
