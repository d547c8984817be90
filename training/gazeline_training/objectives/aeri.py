"""AERI learns the masks of the visible eyeball and the iris."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from gazeline_training.augment.eye_patches import (
    NO_POSE_SHARE,
    clean_patches,
    middle,
    random_patches,
)
from gazeline_training.augment.paper import equalised
from gazeline_training.augment.sampler import Sampler
from gazeline_training.objectives.base import (
    Batch,
    Hyperparameters,
    Objective,
    Ratios,
    Setup,
    in_half_precision,
)


class AeriObjective(Objective):
    """Mean squared error on the two masks."""

    kind, columns, criterion = "eyes", ("image", "masks", "gaze", "nose"), "mse"

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.paper = setup.preset == "paper"
        self.hyperparameters = (
            Hyperparameters(30, 32, 1e-5, "step")
            if self.paper
            else Hyperparameters(12, 64, 6e-3, "one-cycle", 0.02)
        )

    def loss(self, network: nn.Module, batch: Batch) -> Tensor:
        patches = random_patches(batch, Sampler(batch["image"]).chance(NO_POSE_SHARE), self.paper)
        [masks] = in_half_precision(network, equalised(patches.grey))
        # Early on, the squared error of a saturated sigmoid has almost no slope.
        fit = functional.mse_loss if self.paper else functional.binary_cross_entropy
        return fit(masks, patches.masks(batch))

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
