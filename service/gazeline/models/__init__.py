"""The gateway's side of each model: what to cut from a frame, and how to read the outputs."""

from gazeline.inference.repository import Repository
from gazeline.models.base import Estimator
from gazeline.models.itracker import ITracker
from gazeline.models.msgazenet import MSGazeNet


def estimators_for(repository: Repository) -> dict[str, Estimator]:
    """Each model's estimator, under the name that the option `model` takes."""
    return {"msgazenet": MSGazeNet(), "itracker": ITracker(repository.models["itracker"])}
