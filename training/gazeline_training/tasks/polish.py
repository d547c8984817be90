"""A last stage for AERI and MSGazeNet, which steadies weights that are already trained.

Strided layers answer differently, by a degree, when a patch moves by one pixel. A label's own
scatter hides that from the usual loss, so here twins of each patch must also agree.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from gazeline_training.augment.dice import Dice
from gazeline_training.augment.paper import equalised
from gazeline_training.augment.twins import SOURCE_SIZE, Twins
from gazeline_training.tasks.eyes import (
    AeriTask,
    GazeTask,
    Lesson,
    angles_from_vectors,
    behind_aeri,
    vectors_from_angles,
)
from gazeline_training.tasks.patches import NO_POSE_SHARE, clean_patches, random_patches
from gazeline_training.tasks.task import Batch, in_half_precision, weighted_mean

_MASK_AGREEMENT = 10.0
_GAZE_AGREEMENT = 1.0


class PolishAeri(AeriTask):
    """Twins' masks must agree where they overlap."""

    def loss(self, network: nn.Module, batch: Batch) -> Tensor:
        dice = Dice(batch["image"])
        patches = random_patches(batch, dice.chance(NO_POSE_SHARE), False, SOURCE_SIZE)
        twins = Twins(dice)
        [masks] = in_half_precision(network, equalised(twins.cut(patches.grey)))
        fit = functional.binary_cross_entropy(masks, twins.cut(patches.masks(batch)).clamp(0, 1))
        first, second = twins.aligned(masks)
        return fit + _MASK_AGREEMENT * functional.mse_loss(first, second)


class PolishGaze(GazeTask):
    """Twins must agree with each other, and with what a teacher reads from the clean patch.

    The teacher's answer lacks the part of the label that no picture shows, so it is far less noisy.
    """

    consistency = 0.5  # of the labels' half, so still a quarter of the whole

    def __init__(self, preset: str, aeri: nn.Module, teacher: tuple[nn.Module, nn.Module]) -> None:
        super().__init__(preset, aeri)
        self._teacher = [network.eval().requires_grad_(False) for network in teacher]

    def loss(self, network: nn.Module, batch: Batch) -> Tensor:
        lesson = self.lesson(batch, SOURCE_SIZE)
        eye = equalised(Twins(Dice(batch["image"])).cut(lesson.patches.grey))
        answers = behind_aeri(self.aeri, network, eye, lesson.head.repeat(2, 1))
        angles, uncertainty, openness = (torch.stack(part.chunk(2)).mean(0) for part in answers)
        apart, untaught = _distance(*answers[0].chunk(2)), _distance(angles, self._taught(lesson))
        extra = _GAZE_AGREEMENT * apart + untaught
        marks = self.marks(lesson, angles, uncertainty, openness)
        return marks + weighted_mean(extra, lesson.weights(uncertainty))

    def _taught(self, lesson: Lesson) -> Tensor:
        (aeri, msgazenet), eye = self._teacher, clean_patches(lesson.batch)
        angles, _, _ = behind_aeri(aeri, msgazenet, eye, lesson.rough_nose)
        return angles_from_vectors(lesson.patches.placement.directions(vectors_from_angles(angles)))


def _distance(a: Tensor, b: Tensor) -> Tensor:
    """Between angles (n, 2), with a gradient that is finite at zero."""
    return ((a - b).square().sum(1) + 1e-6).sqrt()
