"""iTracker learns a point on the canonical camera's plane."""

from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from gazeline.models.eye_patches import DISTANCE_CM
from gazeline_training.augment.crops import INPUTS, PAPER_AUGMENTATIONS, papers_crops, random_crops
from gazeline_training.data.inputs import clean_crops
from gazeline_training.data.rows import OPEN
from gazeline_training.networks.itracker import PRESETS
from gazeline_training.objectives import gaze
from gazeline_training.objectives.base import (
    Batch,
    Hyperparameters,
    Objective,
    Ratios,
    Setup,
    favouring,
    frozen,
    in_half_precision,
    radians_between,
    uncertainty_loss,
    weighted_mean,
)

_PAPER = Hyperparameters(30, 100, 3e-3, "cyclic", 5e-4, "sgd", ema=False, largest_gradient=None)
_STEPPED = replace(_PAPER, batch_size=128, learning_rate=1e-3, schedule="halfway")
_EXPERIMENTS = {
    # The rows of the paper's Table 2: how each is trained, and with how many of its augmentations.
    "experiment-1": (_STEPPED, 0),
    "experiment-3": (_STEPPED, 0),
    "experiment-4": (_STEPPED, 1),
    "experiment-5": (_STEPPED, 2),
    "experiment-6": (replace(_STEPPED, optimiser="adam"), 2),
    **{f"experiment-{row}": (replace(_PAPER, batch_size=128), 2) for row in (7, 8, 9)},
    **{f"experiment-{row}": (_PAPER, 2) for row in (10, 13)},
}

_TEACHER_WEIGHT = 0.7

_SITTING_ROWS, _CALIBRATED_SHARE = 8, 0.35
"""So many faces of one person are calibrated on each other, for this share of the gaze's loss."""


class PointObjective(Objective):
    """The point, its uncertainty, and each eye's openness and state."""

    kind, criterion = "crops", "error_cm"
    columns = ("images", "grid", "point", "openness", "state", "person")

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.crop_px: int = PRESETS[setup.preset]["crop_px"]
        self._teacher = setup.teacher and frozen(setup.teacher, "itracker", setup.device)
        self.hyperparameters, count = _EXPERIMENTS.get(setup.preset, (_PAPER, None))
        self._used = setup.chosen_of(PAPER_AUGMENTATIONS[:count])
        if not setup.from_paper:
            self.hyperparameters = Hyperparameters(60, 64, 5e-3, weight_decay=0.05)
            self.group = _SITTING_ROWS

    def augment(self, batch: Batch) -> Batch:
        if self.setup.from_paper:
            return papers_crops(batch, self.crop_px, self._used)
        return random_crops(batch, self.crop_px, self.group)

    def loss(self, network: nn.Module, batch: Batch) -> Tensor:
        inputs, wanted, seen = (
            [batch[name] for name in INPUTS],
            batch["point"],
            gaze.has_gaze(batch["state"]),
        )
        point, uncertainty, features, openness, chances = in_half_precision(network, *inputs)
        error = radians_between(sightlines(point), sightlines(wanted))
        loss = 0.1 * weighted_mean(uncertainty_loss(uncertainty[:, 0], error), seen.float())
        if not self.setup.adapting:  # people record open eyes, which would unteach the others
            lids = openness, chances, batch["openness"], batch["state"]
            loss += gaze.lids_loss(*(part.flatten(0, 1) for part in lids))
        if self.setup.from_paper:
            return loss + weighted_mean((point - wanted).square().mean(1), seen.float())

        found, true = _angles(point), _angles(wanted)
        weights = _usualness(true[:, 0])
        left = gaze.calibrated_loss(found - true, features, batch["person"], seen, self.group)
        loss += weighted_mean(error, weights * seen).lerp(left, _CALIBRATED_SHARE)
        if self._teacher:
            taught = _angles(in_half_precision(self._teacher, *inputs)[0])
            loss += _TEACHER_WEIGHT * gaze.teacher_loss(
                found, taught, true, (batch["state"] == OPEN).all(1)
            )
        return loss

    def measure(self, network: nn.Module, batch: Batch) -> Ratios:
        point, _, features, _, chances = network(*clean_crops(batch, self.crop_px))
        wanted, seen = batch["point"], gaze.has_gaze(batch["state"])
        error = radians_between(sightlines(point), sightlines(wanted))
        misses = _angles(point) - _angles(wanted)
        return {
            "error_cm": ((point - wanted).norm(dim=1) * seen, seen),
            **gaze.gaze_figures(error, misses, features, batch["person"], seen),
            **gaze.state_figures(chances.flatten(0, 1), batch["state"].flatten()),
        }


def sightlines(points_cm: Tensor) -> Tensor:
    """Points (n, 2) as vectors (n, 3) from them to the eyes, in the canonical camera's frame."""
    return functional.pad(points_cm, (0, 1), value=DISTANCE_CM)


def _angles(points_cm: Tensor) -> Tensor:
    """Upwards and sideways (n, 2), in radians."""
    return torch.atan(points_cm.flip(1) / DISTANCE_CM)


def _usualness(pitch: Tensor) -> Tensor:
    """Weights (n,) that favour the pitches, in radians, of people at a screen below the camera.

    One picture leaves pitch uncertain by several degrees, so the best guess leans to the usual.
    """
    return favouring(pitch, usual_deg=-8, spread_deg=12, floor=0.3)
