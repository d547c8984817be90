"""A network on the rows of a set, as the papers measure theirs: MSGazeNet on each eye alone."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from gazeline.geometry.arrays import Floats, Pixels
from gazeline.geometry.directions import unit
from gazeline.models.eye_patches import DISTANCE_CM, PATCH_SIZE
from gazeline_training import weights
from gazeline_training.datasets.rows import EYE_VIEW_SIZE, read_shard, shard_paths
from gazeline_training.evaluate.outcome import Outcome, Ray, noise_of
from gazeline_training.networks import Network
from gazeline_training.tasks.choose import task_for
from gazeline_training.tasks.eyes import OPEN_ENOUGH, GazeTask, vectors_from_angles
from gazeline_training.tasks.patches import clean_patches
from gazeline_training.tasks.points import PointTask
from gazeline_training.tasks.task import Batch, Task
from gazeline_training.train import best_device

_BATCH = 64


def outcomes_on_rows(
    network: Network, folder: Path, data: Path, names: Mapping[int, str]
) -> Iterator[Outcome]:
    """The weights in `folder` on the open eyes of the people whose numbers `names` has."""
    device, trained = best_device(), weights.load(folder, network)
    task = task_for(network, trained.record["preset"], folder, device)
    module = trained.module.to(device)
    for path in shard_paths(data, task.kind):
        wanted = np.isin(read_shard(path, ["person"])["person"], list(names))
        if not wanted.any():
            continue
        shard = read_shard(path)
        indices = np.flatnonzero(wanted & (shard.get("openness", 1) > OPEN_ENOUGH))
        for start in range(0, len(indices), _BATCH):
            some = indices[start : start + _BATCH]
            batch = {name: torch.from_numpy(shard[name][some]).to(device) for name in task.columns}
            gazes = (column.cpu().numpy() for column in _gazes(task, module, batch))
            for index, true, predicted, uncertainty in zip(some, *gazes, strict=True):
                row = {name: column[index] for name, column in shard.items()}
                yield Outcome(
                    f"{task.kind}/{path.name}:{index}",
                    names[int(row["person"])],
                    _ray(true, row),
                    _ray(predicted, row),
                    float(np.degrees(uncertainty[0])),
                    noise_of(_eye(row)),
                )


@torch.no_grad()
def _gazes(task: Task, module: nn.Module, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
    """True and predicted directions (n, 3) in each row's own frame, and the uncertainty."""
    if isinstance(task, GazeTask):
        eye = clean_patches(batch)
        angles, uncertainty, _ = module(eye, task.aeri(eye), batch["nose"])
        return batch["gaze"], vectors_from_angles(angles), uncertainty
    if isinstance(task, PointTask):
        point, uncertainty = module(*task.clean_inputs(batch))
        true, predicted = (
            -nn.functional.pad(x, (0, 1), value=DISTANCE_CM) for x in (batch["point"], point)
        )
        return true, predicted, uncertainty
    raise ValueError("only msgazenet and itracker give a gaze to measure")


def _ray(direction: Floats, row: Mapping[str, Floats]) -> Ray:
    """In the real camera's frame, for a row that was cut from a whole frame."""
    if "view_from_camera" not in row:
        return Ray(unit(direction))
    return Ray(unit(direction) @ row["view_from_camera"], row["origin_cm"])


def _eye(row: Mapping[str, Pixels]) -> Pixels:
    if "images" in row:
        return np.asarray(cv2.cvtColor(row["images"][0], cv2.COLOR_RGB2GRAY))
    left, top = np.subtract(EYE_VIEW_SIZE, PATCH_SIZE) // 2
    patch: Pixels = row["image"][top:-top, left:-left]
    return patch
