"""The objective that goes with each network."""

from gazeline_training.networks import NetworkName
from gazeline_training.objectives.aeri import AeriObjective
from gazeline_training.objectives.base import Objective, Setup
from gazeline_training.objectives.detector import DetectorObjective
from gazeline_training.objectives.face import FaceObjective
from gazeline_training.objectives.itracker import PointObjective
from gazeline_training.objectives.msgazenet import GazeObjective

OBJECTIVES: dict[NetworkName, type[Objective]] = {
    "aeri": AeriObjective,
    "msgazenet": GazeObjective,
    "face": FaceObjective,
    "itracker": PointObjective,
    "detector": DetectorObjective,
}


def objective_for(name: NetworkName, setup: Setup) -> Objective:
    """The network's objective in this setup."""
    return OBJECTIVES[name](setup)
