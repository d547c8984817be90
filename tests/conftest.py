import os
import tarfile
from pathlib import Path

import pytest
from hypothesis import settings

from gazeline_training.render.facekit import FaceKit

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

ARCHIVE = Path(__file__).parents[2] / "shared/assets/ICT-FaceKit.tar.xz"
HOW_TO_GET_IT = (
    "needs the head model: git clone https://github.com/ICT-VGL/ICT-FaceKit, "
    "and set ICT_FACEKIT to that folder"
)


@pytest.fixture(scope="session")
def facekit(tmp_path_factory):
    """The head model, packed into one file for `FaceKit.open`."""
    folder = tmp_path_factory.mktemp("facekit")
    if not (source := os.environ.get("ICT_FACEKIT")):
        if not ARCHIVE.exists():
            (pytest.fail if os.environ.get("CI") else pytest.skip)(HOW_TO_GET_IT)
        with tarfile.open(ARCHIVE) as archive:
            archive.extractall(folder, filter="data")
        source = folder / "ICT-FaceKit"
    FaceKit.open(Path(source)).save(folder / "facekit.npz")
    return folder / "facekit.npz"
