"""Each loader is given a pickle that would create a file."""

import json
import pickle
import shutil

import numpy as np
import pytest
import torch
from safetensors import SafetensorError

from gazeline import GazelineError, Predictor, Settings
from gazeline.calibration.encoding import seal
from gazeline.calibration.text import read_calibration
from gazeline_training.data.rows import FORMAT, read_shard
from gazeline_training.engine.checkpoint import Checkpoint
from gazeline_training.networks import weights
from gazeline_training.render.head.facekit import FaceKit


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.fixture
def trap(tmp_path):
    trap = Trap(tmp_path / "sprung")
    pickle.loads(pickle.dumps(trap))
    trap.path.unlink()  # fails unless the trap works
    yield trap
    assert not trap.path.exists()


@pytest.mark.parametrize("read", [read_shard, FaceKit.open])
def test_a_data_set(tmp_path, trap, read):
    np.savez(tmp_path / "set.npz", format=FORMAT, rows=np.array([trap]))
    with pytest.raises(ValueError, match="allow_pickle"):
        read(tmp_path / "set.npz")


def test_weights(tmp_path, trap):
    (tmp_path / "aeri.json").write_text(json.dumps({"format": weights.FORMAT, "preset": "compact"}))
    torch.save(trap, tmp_path / "aeri.safetensors")
    with pytest.raises(SafetensorError):
        weights.load(tmp_path, "aeri")


def test_a_checkpoint(tmp_path, trap):
    torch.save({"record": trap}, tmp_path / "checkpoint.pt")
    with pytest.raises(pickle.UnpicklingError):
        Checkpoint(tmp_path / "checkpoint.pt", {}, []).resume()


def test_served_models(tmp_path, trap):
    models = shutil.copytree(Settings().models, tmp_path / "models")
    for path in models.rglob("model.*"):
        torch.save(trap, path)
    with pytest.raises(GazelineError, match="is not the file that manifest"):
        Predictor(Settings(models=models))


def test_a_calibration(trap):
    with pytest.raises(GazelineError, match="damaged"):
        read_calibration(seal("gc1", pickle.dumps(trap)))
