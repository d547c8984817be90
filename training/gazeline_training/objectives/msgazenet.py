"""AERI learns masks; then it is frozen, and MSGazeNet learns gaze from the eye and those masks."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from gazeline.models.eye_patches import PATCH_SIZE
from gazeline_training.augment.eye_patches import (
    NO_POSE_SHARE,
    Patches,
    clean_patches,
    middle,
    random_patches,
)
from gazeline_training.augment.paper import equalised
from gazeline_training.augment.sampler import Sampler
from gazeline_training.networks import weights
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
    weighted_mean,
)
from gazeline_training.objectives.pairs import CONSISTENCY, Pairs

OPEN_ENOUGH = 0.15
"""Gaze is learnt and measured on eyes that are at least this open."""


@dataclass(frozen=True)
class Lesson:
    """A batch as MSGazeNet meets it, and what it should answer.

    Attributes:
        rough_nose: (n, 3), the head's direction as an estimator gives it, in the row's frame.
        head: (n, 3), that in the patch's frame, or zeros where it is withheld.
    """

    batch: Batch
    patches: Patches
    pairs: Pairs
    rough_nose: Tensor
    head: Tensor
    openness: Tensor

    @property
    def is_open(self) -> Tensor:
        """(n,), 1 where there is a gaze to learn, else 0."""
        return (self.openness > OPEN_ENOUGH).float()

    def weights(self, uncertainty: Tensor) -> Tensor:
        """(n,). A hopeless picture pulls as hard as a clear one, but at random: it counts less."""
        return self.is_open * _usualness(self.batch["nose"]) / uncertainty[:, 0].detach()


class GazeObjective(Objective):
    """Gaze, its uncertainty and openness, behind a frozen AERI."""

    kind, criterion = "eyes", "error_deg"
    columns = ("image", "gaze", "nose", "openness", "person")
    consistency = CONSISTENCY

    group = 2

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        preset, aeri = setup.preset, weights.load(setup.folder, "aeri").module.to(setup.device)
        self.paper, self.aeri = preset == "paper", aeri.eval().requires_grad_(False)
        self.hyperparameters = (
            Hyperparameters(30, 32, 1e-4, "plateau")
            if self.paper
            else Hyperparameters(30, 64, 5e-3, "one-cycle", 0.05)
        )

    def loss(self, network: nn.Module, batch: Batch) -> Tensor:
        lesson = self.lesson(batch)
        eye = equalised(lesson.patches.grey)
        return self.marks(lesson, *behind_aeri(self.aeri, network, eye, lesson.head))

    def lesson(self, batch: Batch, size: tuple[int, int] = PATCH_SIZE) -> Lesson:
        """Randomise the rows."""
        sampler, pairs = Sampler(batch["image"]), Pairs(batch["person"])
        no_pose = pairs.shared(sampler.chance(NO_POSE_SHARE))
        patches = random_patches(batch, no_pose, self.paper, size)
        nose = _rough(batch["nose"], sampler, pairs)
        head = patches.placement.directions(nose) * ~no_pose.view(-1, 1)
        showing = 1 - middle(patches.cover, (36, 12)).mean((1, 2, 3))
        return Lesson(batch, patches, pairs, nose, head, batch["openness"] * (showing > 0.25))

    def marks(
        self, lesson: Lesson, angles: Tensor, uncertainty: Tensor, openness: Tensor
    ) -> Tensor:
        """The loss of these answers."""
        gaze = lesson.patches.placement.directions(lesson.batch["gaze"])
        error = radians_between(vectors_from_angles(angles), gaze)
        misses = angles - angles_from_vectors(gaze)
        if self.paper:
            fit = weighted_mean(misses.square().sum(1), lesson.is_open)
        else:
            fit = lesson.pairs.fit(error, misses, lesson.weights(uncertainty), self.consistency)
        return (
            fit
            + 0.05 * weighted_mean(uncertainty_loss(uncertainty[:, 0], error), lesson.is_open)
            + 0.15 * functional.smooth_l1_loss(openness[:, 0], lesson.openness, beta=0.05)
            + 0.1 * functional.binary_cross_entropy(openness[:, 0], lesson.openness)
        )

    def measure(self, network: nn.Module, batch: Batch) -> Ratios:
        eye = clean_patches(batch)
        angles, uncertainty, openness = network(eye, self.aeri(eye), batch["nose"])
        is_open = batch["openness"] > OPEN_ENOUGH
        error = radians_between(vectors_from_angles(angles), batch["gaze"]).rad2deg()
        return {
            "error_deg": (error * is_open, is_open),
            "uncertainty_deg": (uncertainty[:, 0].rad2deg() * is_open, is_open),
            "openness_error": ((openness[:, 0] - batch["openness"]).abs(), torch.ones_like(error)),
        }


def behind_aeri(
    aeri: nn.Module, msgazenet: nn.Module, eye: Tensor, head: Tensor
) -> tuple[Tensor, ...]:
    """Angles, uncertainty and openness for equalised patches, in the precision of training."""
    [masks] = in_half_precision(aeri, eye)
    return in_half_precision(msgazenet, eye, masks, head)


def vectors_from_angles(angles: Tensor) -> Tensor:
    """Pitch and yaw (n, 2) in radians as unit vectors (n, 3)."""
    pitch, yaw = angles.unbind(1)
    return -torch.stack([pitch.cos() * yaw.sin(), pitch.sin(), pitch.cos() * yaw.cos()], 1)


def angles_from_vectors(vectors: Tensor) -> Tensor:
    """The inverse of `vectors_from_angles`."""
    x, y, z = vectors.unbind(1)
    return torch.stack([torch.atan2(-y, torch.hypot(x, z)), torch.atan2(-x, -z)], 1)


def _usualness(nose: Tensor) -> Tensor:
    """Weights (n,) that favour heads whose `nose` (n, 3) is about level with the lens.

    A raised chin lowers the lids as a look down does. Renders nod far more than people at a camera,
    which would teach the network to blame the head for too much, and to trust its rough pitch.
    """
    return favouring(angles_from_vectors(nose)[:, 0], usual_deg=0, spread_deg=11, floor=0.2)


def _rough(nose: Tensor, sampler: Sampler, pairs: Pairs) -> Tensor:
    """The head's direction as an estimator gives it. Most of its error in pitch is the person's."""
    pitch_deg, yaw_deg = pairs.shared(sampler.normal(8)) + sampler.normal(4), sampler.normal(3.5)
    noise = torch.cat([pitch_deg, yaw_deg], 1).flatten(1).deg2rad()
    rough: Tensor = vectors_from_angles(angles_from_vectors(nose) + noise) * nose.norm(
        dim=1, keepdim=True
    )
    return rough
