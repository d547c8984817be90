"""MSGazeNet learns gaze from the eye, and from the masks of a frozen AERI."""

from dataclasses import replace

import torch
from torch import Tensor, nn

from gazeline_training.augment.eye_patches import random_eyes
from gazeline_training.augment.shifts import repeated_pairs
from gazeline_training.data.inputs import clean_patches
from gazeline_training.data.rows import OPEN
from gazeline_training.networks.angles import angles_from_vectors, vectors_from_angles
from gazeline_training.objectives import gaze
from gazeline_training.objectives.base import (
    PLAIN_ADAM,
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

_STEADINESS, _TEACHER_WEIGHT = 0.9, 0.3

_SITTING_ROWS, _CALIBRATED_SHARE = 24, 0.75
"""So many eyes of one person are calibrated on each other, for this share of the gaze's loss."""


class GazeObjective(Objective):
    """Gaze, its uncertainty, openness and state. The paper's presets see the rows as they are."""

    kind, criterion = "eyes", "error_deg"
    columns = ("image", "gaze", "nose", "openness", "state", "person")

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.aeri = frozen(setup.folder, "aeri", setup.device)
        self._teacher = setup.teacher and frozen(setup.teacher, "msgazenet", setup.device)
        if setup.from_paper:
            self.hyperparameters = replace(PLAIN_ADAM, learning_rate=1e-4, schedule="plateau")
        else:
            self.hyperparameters = Hyperparameters(30, 72, 5e-3, weight_decay=0.05)
            self.group = _SITTING_ROWS

    def augment(self, batch: Batch) -> Batch:
        if self.setup.from_paper:
            return batch | {"eye": clean_patches(batch), "head": batch["nose"]}
        return random_eyes(batch, self.group)

    def loss(self, network: nn.Module, batch: Batch) -> Tensor:
        count, seen = len(batch["gaze"]), batch["state"] == OPEN
        [masks] = in_half_precision(self.aeri, batch["eye"])
        inputs = batch["eye"], masks, batch["head"]
        answers = in_half_precision(network, *inputs)
        angles, uncertainty, openness, features, chances = (part[:count] for part in answers)
        true = angles_from_vectors(batch["gaze"])
        error = radians_between(vectors_from_angles(angles), batch["gaze"])
        loss = 0.05 * weighted_mean(uncertainty_loss(uncertainty[:, 0], error), seen.float())
        lids = openness[:, 0], chances, batch["openness"], batch["state"]
        if self.setup.from_paper:
            squared = weighted_mean((angles - true).square().mean(1), seen.float())
            return loss + gaze.lids_loss(*lids) + squared

        nose_pitch = angles_from_vectors(batch["nose"])[:, 0]
        usual = _usualness(nose_pitch)
        of_state = gaze.state_weights(batch["state"], batch["openness"], nose_pitch)
        loss += gaze.lids_loss(*lids, usual * of_state)
        # A hopeless picture pulls as hard as a clear one, but at random: it counts less.
        weights = usual / uncertainty[:, 0].detach()
        left = gaze.calibrated_loss(angles - true, features, batch["person"], seen, self.group)
        loss += weighted_mean(error, weights * seen).lerp(left, _CALIBRATED_SHARE)
        jitter = gaze.distance(*repeated_pairs(answers[0], count))
        loss += _STEADINESS * weighted_mean(jitter, repeated_pairs(weights * seen, count)[0])
        if self._teacher:
            taught = in_half_precision(self._teacher, *(part[:count] for part in inputs))[0]
            loss += _TEACHER_WEIGHT * gaze.teacher_loss(angles, taught, true, seen)
        return loss

    def measure(self, network: nn.Module, batch: Batch) -> Ratios:
        eye, seen = clean_patches(batch), batch["state"] == OPEN
        angles, uncertainty, openness, features, chances = self._answers(network, eye, batch)
        error = radians_between(vectors_from_angles(angles), batch["gaze"])
        misses = angles - angles_from_vectors(batch["gaze"])
        moved = clean_patches({"image": batch["image"].roll((1, 1), (1, 2))})
        jitter = gaze.distance(self._answers(network, moved, batch)[0], angles)
        return {
            **gaze.gaze_figures(error, misses, features, batch["person"], seen),
            "jitter_deg": (jitter.rad2deg() * seen, seen),
            "uncertainty_deg": (uncertainty[:, 0].rad2deg() * seen, seen),
            "openness_error": ((openness[:, 0] - batch["openness"]).abs(), torch.ones_like(error)),
            **(gaze.state_figures(chances, batch["state"]) if chances.numel() else {}),
        }

    def _answers(self, network: nn.Module, eye: Tensor, batch: Batch) -> tuple[Tensor, ...]:
        return tuple(network(eye, self.aeri(eye), batch["nose"]))


def _usualness(nose_pitch: Tensor) -> Tensor:
    """Weights (n,) that favour heads that are about level with the lens.

    A raised chin lowers the lids as a look down does. Renders nod far more than people at a camera,
    which would teach the network to blame the head for too much, and to trust its rough pitch.
    """
    return favouring(nose_pitch, usual_deg=0, spread_deg=13, floor=0.3)
