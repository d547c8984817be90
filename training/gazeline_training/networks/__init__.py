"""The networks, one class each. A preset is a set of arguments to that class.

To add one, list it here and give it an objective in `objectives.registry`.
"""

from typing import Any, Literal

from gazeline_training.networks import aeri, detector, face, itracker, msgazenet
from gazeline_training.networks.base import Network

NetworkName = Literal["aeri", "msgazenet", "face", "itracker", "detector"]

_CLASSES: dict[NetworkName, tuple[type[Network], dict[str, dict[str, Any]]]] = {
    "aeri": (aeri.Aeri, aeri.PRESETS),
    "msgazenet": (msgazenet.MSGazeNet, msgazenet.PRESETS),
    "face": (face.FaceNet, face.PRESETS),
    "itracker": (itracker.ITracker, itracker.PRESETS),
    "detector": (detector.DetectorNet, detector.PRESETS),
}


def presets_of(name: NetworkName) -> list[str]:
    """The names that `build` takes."""
    return list(_CLASSES[name][1])


def build(name: NetworkName, preset: str) -> Network:
    """An untrained network."""
    make, presets = _CLASSES[name]
    if preset not in presets:
        raise ValueError(f"{name} has no preset {preset!r}; it has {', '.join(presets)}")
    return make(**presets[preset])
