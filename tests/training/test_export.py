"""What is committed is what the shipped weights export to, in every format."""

import json
from pathlib import Path

import pytest
import torch

from gazeline.faces import landmarks
from gazeline_training.export import formats, signatures
from gazeline_training.export.repository import write_repository
from gazeline_training.networks import weights

COMMITTED = Path(__file__).parents[2] / "model_repository"
SIGNATURES = {
    "aeri": signatures.AERI,
    "msgazenet": signatures.MSGAZENET,
    "itracker": signatures.itracker(64),
}


@pytest.mark.parametrize("file", ["model.pt", "model.onnx"])
@pytest.mark.parametrize("network", SIGNATURES)
def test_committed_models_agree_with_the_shipped_weights(network, file):
    module, path = weights.load(weights.SHIPPED, network).module, COMMITTED / network / "1" / file
    formats.require_agreement(module, SIGNATURES[network], path)
    with torch.no_grad():
        list(module.parameters())[-1].add_(0.3)
    with pytest.raises(ValueError, match="disagrees"):
        formats.require_agreement(module, SIGNATURES[network], path)


def test_the_gateways_face_network_is_the_shipped_one():
    module = weights.load(weights.SHIPPED, "face").module
    formats.require_agreement(module, signatures.FACE, landmarks.WEIGHTS)


def test_export_writes_the_committed_repository_without_any_path(command, tmp_path):
    done = command("export", tmp_path)
    assert done.returncode == 0, done.stderr
    for path in [COMMITTED / "manifest.json", *COMMITTED.glob("*/config.pbtxt")]:
        assert (tmp_path / path.relative_to(COMMITTED)).read_text() == path.read_text()
    files = list(tmp_path.glob("*/1/model.*"))
    assert len(files) == 6
    assert not [path for path in files if b"site-packages" in path.read_bytes()]


def test_nothing_is_written_if_a_format_disagrees(tmp_path, monkeypatch):
    write = formats.write_torchscript
    monkeypatch.setattr(
        formats, "write_torchscript", lambda _, path: write(torch.nn.Conv2d(1, 2, 1), path)
    )
    with pytest.raises(ValueError, match=r"model\.pt disagrees"):
        write_repository(weights.SHIPPED, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_weights_of_an_unknown_format_are_refused(tmp_path):
    (tmp_path / "aeri.json").write_text(json.dumps({"format": 3}))
    with pytest.raises(ValueError, match="format 3"):
        weights.load(tmp_path, "aeri")
