import os
import tarfile
from pathlib import Path

import pytest
from hypothesis import settings

from gazeline_training.render.head.facekit import FaceKit

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

ARCHIVE = Path(__file__).parents[2] / "shared/assets/ICT-FaceKit.tar.xz"
HOW_TO_GET_IT = (
    "needs the head model: git clone https://github.com/ICT-VGL/ICT-FaceKit, "
    "and set ICT_FACEKIT to that folder"
)


@pytest.fixture(scope="session")
def facekit_checkout(tmp_path_factory):
    """The head model as its publisher lays it out."""
    if named := os.environ.get("ICT_FACEKIT"):
        return Path(named)
    if not ARCHIVE.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(HOW_TO_GET_IT)
    folder = tmp_path_factory.mktemp("checkout")
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder, filter="data")
    return folder / "ICT-FaceKit"


@pytest.fixture(scope="session")
def facekit(facekit_checkout, tmp_path_factory):
    """The head model, packed into one file for `FaceKit.open`."""
    path = tmp_path_factory.mktemp("facekit") / "facekit.npz"
    FaceKit.open(facekit_checkout).save(path)
    return path
