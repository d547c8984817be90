"""The commands that make weights and models."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from gazeline_training import weights
from gazeline_training.commands import common
from gazeline_training.commands.common import plain_errors
from gazeline_training.networks import Network


def train(
    network: Network,
    data: Annotated[Path, Argument(help="A set's folder.")],
    out: Annotated[Path, Argument(help="Gets the weights. A stopped run resumes.")],
    preset: common.Preset = "compact",
    seed: int = 0,
    epochs: common.Epochs = None,
    minutes: common.Minutes = None,
    batch_size: common.BatchSize = None,
    learning_rate: common.LearningRate = None,
    start_from: common.StartFrom = None,
    imagenet: common.ImageNet = None,
    polish: Annotated[
        bool, Option("--polish", help="Steady the aeri or msgazenet of --start-from.")
    ] = False,
) -> None:
    """Train or fine-tune one network. From scratch, train aeri before msgazenet, in one folder."""
    from gazeline_training import train as loop

    recipe = preset, seed, epochs, minutes, batch_size, learning_rate
    start = common.weights_folder(start_from)
    run = loop.Run(network, data, out, *recipe, start, imagenet=imagenet, polish=polish)
    with plain_errors():
        record = loop.train(run)
    if record["epoch"] == 0:
        typer.echo("No epoch did better than the starting weights, so they were kept.", err=True)
    typer.echo(json.dumps(record["validation"]))


def export(
    out: Annotated[Path, Argument(help="The model repository to write.")],
    folder: Annotated[
        Path, Option("--weights", help="A folder of weights.", show_default="shipped")
    ] = weights.SHIPPED,
    face: Annotated[Path | None, Option(help="Also write the face network, to this file.")] = None,
) -> None:
    """Write TorchScript, ONNX and Triton's configuration, if the formats agree."""
    from gazeline_training.export.repository import write_face_network, write_repository

    folder = common.weights_folder(folder) or folder
    with plain_errors():
        typer.echo(f"Wrote {', '.join(write_repository(folder, out))} to {out}")
        if face:
            write_face_network(folder, face)
