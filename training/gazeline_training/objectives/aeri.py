"""AERI learns the masks of the visible eyeball and the iris."""

from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from gazeline_training.augment import paper, shifts
from gazeline_training.augment.eye_patches import random_eyes
from gazeline_training.augment.sampler import Sampler
from gazeline_training.data.inputs import clean_patches, middle
from gazeline_training.objectives.base import (
    PLAIN_ADAM,
    Batch,
    Hyperparameters,
    Objective,
    Ratios,
    Setup,
    in_half_precision,
)

_STEADINESS = 8.0


class AeriObjective(Objective):
    """The error of both masks. The paper's preset equalises first, and randomises after."""

    kind, criterion = "eyes", "mse"
    columns = ("image", "masks", "gaze", "nose", "openness", "state")

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._used = setup.chosen_of(tuple(paper.RANDOMISATIONS))
        self.hyperparameters = (
            replace(PLAIN_ADAM, learning_rate=1e-5, schedule="step", validation_share=0.25)
            if setup.from_paper
            else Hyperparameters(12, 64, 6e-3, weight_decay=0.02)
        )

    def augment(self, batch: Batch) -> Batch:
        if not self.setup.from_paper:
            return random_eyes(batch, self.group)
        eye = clean_patches(batch)
        eye = paper.randomised(eye, Sampler(eye), 0.5, self._used).clamp(0, 1)
        return {"eye": eye, "masks": middle(batch["masks"]) / 255}

    def loss(self, network: nn.Module, batch: Batch) -> Tensor:
        [masks] = in_half_precision(network, batch["eye"])
        if self.setup.from_paper:
            return functional.mse_loss(masks, batch["masks"])
        twice = shifts.repeated_pairs(shifts.aligned(masks, batch["offsets"]), len(batch["gaze"]))
        # Early on, the squared error of a saturated sigmoid has almost no slope.
        fit = functional.binary_cross_entropy(masks, batch["masks"])
        return fit + _STEADINESS * functional.mse_loss(*twice)

    def measure(self, network: nn.Module, batch: Batch) -> Ratios:
        masks, wanted = network(clean_patches(batch)), middle(batch["masks"]) / 255
        found, true = masks > 0.5, wanted > 0.5
        both, either = (found & true).sum((2, 3)), (found | true).sum((2, 3))
        error = (masks - wanted).square().mean((1, 2, 3))
        return {
            "mse": (error, torch.ones_like(error)),
            "eyeball_iou": (both[:, 0], either[:, 0]),
            "iris_iou": (both[:, 1], either[:, 1]),
        }
