"""Version 1 of the face network. It never changes, so what it cuts or labels can be rebuilt."""

from functools import cache

from gazeline.faces.landmarks import FaceNetwork
from gazeline.inference.embedded import EmbeddedBackend
from gazeline.inference.repository import Repository
from gazeline.settings import shipped_models


@cache
def first_face_network() -> FaceNetwork:
    """From the shipped model repository."""
    repository = Repository.read(shipped_models())
    return FaceNetwork(EmbeddedBackend(repository), repository.models["msgazenet"][0].networks.face)
