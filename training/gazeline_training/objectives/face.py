"""The face network learns from crops as rough as a detector's, and from crops that miss."""

import math
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from gazeline.faces.face import EYE_CORNERS
from gazeline.faces.landmarks import CROP_CM, CROP_PX
from gazeline_training.augment.placement import Placement
from gazeline_training.augment.sampler import Sampler
from gazeline_training.augment.webcam import covered, cut_off, through_webcam, unevenly_lit
from gazeline_training.data.rows import FACE_VIEW_CM, FACE_VIEW_PX
from gazeline_training.objectives.base import (
    Batch,
    Hyperparameters,
    Objective,
    Ratios,
    Setup,
    in_half_precision,
    radians_between,
    weighted_mean,
)

# Which landmark each one becomes in a mirror: outline, brows, nose, eyes, lips.
_MIRRORED = [
    *range(16, -1, -1),
    *range(26, 16, -1),
    *(*range(27, 31), *range(35, 30, -1)),
    *(45, 44, 43, 42, 47, 46, 39, 38, 37, 36, 41, 40),
    *(*range(54, 47, -1), *range(59, 54, -1), *range(64, 59, -1), 67, 66, 65),
]
_PX_PER_CM = FACE_VIEW_PX / FACE_VIEW_CM
_WELL_PLACED_STEP = CROP_CM * _PX_PER_CM / CROP_PX
_SIZE = (CROP_PX, CROP_PX)


class FaceObjective(Objective):
    """Confidence, landmarks, head pose, size and openness."""

    kind, criterion = "faces", "eye_centre_pct"
    columns = ("image", "present", "landmarks", "view_from_head", "openness")

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        device = setup.device
        self.hyperparameters = Hyperparameters(60, 64, 5e-3, weight_decay=0.05)
        self._mirrored = torch.tensor(_MIRRORED, device=device)
        self._corners = torch.tensor(EYE_CORNERS, device=device)
        self._luma = torch.tensor([0.299, 0.587, 0.114], device=device)

    def loss(self, network: nn.Module, batch: Batch) -> Tensor:
        sampler = Sampler(batch["image"])
        placement, missed = _random_placement(sampler)
        weights = self._luma * (0.4 * torch.randn(sampler.count, 3, device=sampler.device)).exp()
        colours = placement.cut(batch["image"].permute(0, 3, 1, 2).float(), _SIZE)
        grey = (colours * (weights / weights.sum(1, keepdim=True) / 255)[:, :, None, None]).sum(
            1, True
        )
        grey, cover = covered(grey, sampler, 0.25, (0.06, 0.3), 0.3)
        grey, blank = covered(grey, sampler, 0.04, (0.38, 0.55), 0.02)
        missed = missed | (blank.amax((1, 2, 3)) > 0)  # a head's outline is not yet a face
        grey = cut_off(
            through_webcam(unevenly_lit(grey, sampler), sampler, coarsest=2.2), sampler, 0.06
        )
        confidence, landmarks, axes, zoom, openness = in_half_precision(network, grey)

        present = batch["present"] * ~missed
        wanted, wanted_axes, wanted_openness = self._labels(batch, placement)
        eyes = self._eye_centres(wanted)[:, None] / (CROP_PX - 1) * 2 - 1
        hidden = functional.grid_sample(cover, eyes, align_corners=True)[:, 0, 0] > 0.9
        wanted_openness = wanted_openness * ~hidden
        misplaced = ((landmarks - wanted).square().sum(2) + 0.01).sqrt()
        fit = (
            0.15 * misplaced.mean(1)
            + 0.25 * misplaced.index_select(1, self._corners).mean(1)
            + 1.2 * (axes - wanted_axes).abs().sum(1)
            + 2 * (zoom[:, 0] + (placement.step.flatten() / _WELL_PLACED_STEP).log()).abs()
            + (openness - wanted_openness).abs().mean(1)
            + functional.binary_cross_entropy(openness, wanted_openness, reduction="none").mean(1)
        )
        return weighted_mean(fit, present) + 2 * functional.binary_cross_entropy(
            confidence[:, 0], present
        )

    def measure(self, network: nn.Module, batch: Batch) -> Ratios:
        present = batch["present"]
        one = torch.ones_like(present).view(-1, 1, 1, 1)
        placement = Placement(2 * one, -2 * one, _WELL_PLACED_STEP * one, 0.05 * one, one)
        grey = placement.cut((batch["image"] / 255 @ self._luma)[:, None], _SIZE)
        confidence, landmarks, axes, zoom, _ = network(grey)
        wanted, wanted_axes, _ = self._labels(batch, placement)
        offset = (self._eye_centres(landmarks) - self._eye_centres(wanted)).norm(dim=2).mean(1)
        accepted = confidence[:, 0] > 0.5
        return {
            "eye_centre_pct": (100 * offset / (6.3 * CROP_PX / CROP_CM) * present, present),
            "head_error_deg": (
                radians_between(axes[:, 3:], wanted_axes[:, 3:]).rad2deg() * present,
                present,
            ),
            "distance_error_pct": (100 * zoom[:, 0].abs() * present, present),
            "found": (accepted * present, present),
            "false_faces": (accepted * (1 - present), 1 - present),
        }

    def _labels(self, batch: Batch, placement: Placement) -> tuple[Tensor, Tensor, Tensor]:
        """Landmarks, the head's x and z axes, and openness, as they are in the crops."""
        sign = placement.sign[:, 0, 0]
        landmarks = placement.points(batch["landmarks"], FACE_VIEW_PX, CROP_PX)
        x, _, z = placement.directions(batch["view_from_head"].mT).unbind(1)
        return (
            torch.where(sign[:, None] < 0, landmarks[:, self._mirrored], landmarks),
            torch.cat([x * sign, z], 1),
            torch.where(sign < 0, batch["openness"].flip(1), batch["openness"]),
        )

    def _eye_centres(self, landmarks: Tensor) -> Tensor:
        return landmarks[:, self._corners].view(-1, 2, 2, 2).mean(2)


def _random_placement(sampler: Sampler) -> tuple[Placement, Tensor]:
    """Half as rough as a detector's box, half as good as a followed face; some miss it (n,)."""
    roughness = torch.where(sampler.chance(0.5), 1, sampler.uniform(0.15, 0.5))
    near = Placement(
        sampler.normal(1.8 * _PX_PER_CM * roughness),
        sampler.normal(1.8 * _PX_PER_CM * roughness),
        _WELL_PLACED_STEP * sampler.normal(0.2 * roughness).clamp(-0.45, 0.45).exp(),
        sampler.normal(math.radians(18) * roughness),
        1 - 2 * sampler.chance(0.5).float(),
    )
    missed, beside = sampler.chance(0.12), sampler.chance(0.6)
    reach = _PX_PER_CM * torch.where(beside, sampler.uniform(10, 14), sampler.uniform(0, 9))
    bearing = sampler.uniform(0, 2 * math.pi)
    step = _WELL_PLACED_STEP * torch.where(
        beside, sampler.uniform(0.4, 0.9), sampler.uniform(0.2, 0.42)
    )
    placement = replace(
        near,
        x=torch.where(missed, reach * bearing.cos(), near.x),
        y=torch.where(missed, reach * bearing.sin(), near.y),
        step=torch.where(missed, step, near.step),
    )
    upturned = sampler.chance(0.04)  # the right parts in the wrong places
    placement = replace(placement, turn=near.turn + math.pi * upturned)
    return placement, (missed | upturned).flatten()
