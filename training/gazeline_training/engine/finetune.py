"""What going on from trained weights needs beyond the ordinary loop."""

import math
import shutil
from dataclasses import replace
from pathlib import Path

from torch import nn

from gazeline_training.networks import NetworkName, weights
from gazeline_training.objectives.base import Hyperparameters

_SLOWER, _LEAST_STEPS = 16, 400


def starting_weights(name: NetworkName, source: Path | None, out: Path) -> weights.Trained | None:
    """The weights in `source`, if there is one."""
    if source is None:
        return None
    require_other_folder(out, source)
    return weights.load(source, name)


def require_other_folder(out: Path, *sources: Path) -> None:
    """Refuse to write weights over those that they are made from."""
    if out.resolve() in (source.resolve() for source in sources):
        raise ValueError(f"that would overwrite the starting weights in {out}: name a new folder")


def bring_aeri(source: Path, out: Path) -> None:
    """Copy the AERI that MSGazeNet works behind, unless `out` has one of its own."""
    if weights.exist(out, "aeri"):
        return
    weights.load_finished(source, "aeri")  # names what is missing
    out.mkdir(parents=True, exist_ok=True)
    for name in ("aeri.safetensors", "aeri.json"):
        shutil.copyfile(source / name, out / name)


def gentler(usual: Hyperparameters, rows: int) -> Hyperparameters:
    """For an imported set: smaller steps, and enough of them however few the rows."""
    epochs = math.ceil(_LEAST_STEPS / max(rows // usual.batch_size, 1))
    return replace(
        usual,
        epochs=max(epochs, usual.epochs),
        learning_rate=usual.learning_rate / _SLOWER,
        optimiser="adamw" if usual.optimiser == "muon" else usual.optimiser,
    )


def hold_batch_norm(network: nn.Module) -> None:
    """Keep the statistics of the many people that it has seen, until the next `train()`.

    Those of a few people's batches would take out just what the network tells faces apart by.
    """
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.eval()
