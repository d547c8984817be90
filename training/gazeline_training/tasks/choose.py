"""The task that goes with a network."""

from pathlib import Path

import torch

from gazeline_training import weights
from gazeline_training.networks import Network, itracker
from gazeline_training.tasks.eyes import AeriTask, GazeTask
from gazeline_training.tasks.faces import FaceTask
from gazeline_training.tasks.points import PointTask
from gazeline_training.tasks.polish import PolishAeri, PolishGaze
from gazeline_training.tasks.task import Task


def task_for(network: Network, preset: str, aeri_folder: Path, device: torch.device) -> Task:
    """`aeri_folder` holds the trained AERI that MSGazeNet works behind."""
    match network:
        case "aeri":
            return AeriTask(preset)
        case "msgazenet":
            return GazeTask(preset, weights.load(aeri_folder, "aeri").module.to(device))
        case "face":
            return FaceTask(device)
        case "itracker":
            return PointTask(preset, itracker.PRESETS[preset]["crop_px"])


def polishing_task(
    network: Network, preset: str, aeri_folder: Path, teacher: Path | None, device: torch.device
) -> Task:
    """As `task_for`; `teacher` holds the weights that are polished."""
    if network not in ("aeri", "msgazenet") or not teacher:
        raise ValueError("--polish is for aeri or msgazenet, with --start-from")
    if network == "aeri":
        return PolishAeri(preset)
    aeri, teachers_aeri, teachers_gaze = (
        trained.module.to(device)
        for trained in (
            weights.load(aeri_folder, "aeri"),
            weights.load(teacher, "aeri"),
            weights.load(teacher, "msgazenet"),
        )
    )
    return PolishGaze(preset, aeri, (teachers_aeri, teachers_gaze))
