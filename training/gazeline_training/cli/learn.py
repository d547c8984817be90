"""The commands that make weights and models."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from gazeline.schema.options import Options
from gazeline_training.cache import cache_folder, replacing
from gazeline_training.cli import common
from gazeline_training.cli.common import plain_errors
from gazeline_training.networks import NetworkName, weights


def train(
    network: NetworkName,
    data: Annotated[Path, Argument(help="A set's folder.")],
    out: Annotated[Path, Argument(help="Gets the weights. A stopped run resumes.")],
    preset: common.Preset = None,
    seed: int = 0,
    epochs: common.Epochs = None,
    steps: common.Steps = None,
    minutes: common.Minutes = None,
    batch_size: common.BatchSize = None,
    learning_rate: common.LearningRate = None,
    start_from: common.StartFrom = None,
    imagenet: common.ImageNet = None,
    also: Annotated[list[Path] | None, Option(help="A further set to learn from.")] = None,
    teacher: Annotated[
        Path | None, Option(help="Weights to distil from: a folder, or `shipped`.")
    ] = None,
    aeri: Annotated[
        Path | None,
        Option(help="A folder with msgazenet's aeri.", show_default="OUT, or --start-from"),
    ] = None,
    augmentations: Annotated[
        str | None,
        Option(metavar="A,B", help="Only these of a paper's augmentations, or `none`."),
    ] = None,
) -> None:
    """Train or fine-tune one network. From scratch, train aeri before msgazenet, in one folder."""
    from gazeline_training.engine import train as loop

    run = loop.Run(
        *(network, data, out, preset, seed, epochs, steps, minutes, batch_size, learning_rate),
        also=also or (),
        start_from=common.weights_folder(start_from),
        teacher=common.weights_folder(teacher),
        aeri=common.weights_folder(aeri),
        imagenet=imagenet,
        augmentations=augmentations.split(",") if augmentations else None,
    )
    with plain_errors():
        record = loop.train(run)
    if record["epoch"] == 0:
        typer.echo("No epoch did better than the starting weights, so they were kept.", err=True)
    typer.echo(json.dumps(record["validation"]))


def average(
    network: NetworkName,
    tuned: Annotated[Path, Argument(help="A folder of fine-tuned weights.")],
    out: Annotated[Path, Argument(help="Gets the weights.")],
    start_from: Annotated[Path, Option(help="What they started from: a folder, or `shipped`.")],
    share: Annotated[float, Option(min=0, max=1, help="Of the fine-tuned weights.")] = 0.5,
) -> None:
    """Average fine-tuned weights with their start, so that they forget less."""
    from gazeline_training.engine import average as mean

    with plain_errors():
        mean.average(network, tuned, out, common.weights_folder(start_from), share)


def project(
    network: NetworkName,
    data: Annotated[Path, Argument(help="A set with a dozen rows or more of each of many people.")],
    out: Annotated[Path, Argument(help="Gets the weights.")],
    start_from: Annotated[Path, Option(help="A folder of weights, or `shipped`.")],
    also: Annotated[list[Path] | None, Option(help="A further set.")] = None,
) -> None:
    """Fit only a gaze network's features for calibration. Its gaze stays as it is."""
    from gazeline_training.engine import features

    with plain_errors():
        source = common.weights_folder(start_from)
        features.project(network, [data, *(also or ())], out, source)


def export(
    out: Annotated[Path, Argument(help="The model repository to write, or to add a version to.")],
    folders: Annotated[
        list[Path] | None,
        Option("--weights", help="A folder of weights; later ones win.", show_default="shipped"),
    ] = None,
    name: Annotated[
        str | None,
        Option(help="Add a model of this name, which answers only those who ask for it."),
    ] = None,
    architecture: Annotated[
        common.Architecture | None,
        Option(help="That model's, if the weights have both.", show_default="msgazenet"),
    ] = None,
    threshold: Annotated[
        list[str] | None,
        Option(metavar="[MODEL.]NAME=VALUE", help="A threshold that is tuned for these weights."),
    ] = None,
    int8: Annotated[
        list[str] | None,
        Option(metavar="NETWORK=SET", help="Quantise a network's ONNX, on rows of this set."),
    ] = None,
    shipped_versions: Annotated[
        int | None,
        Option(min=0, help="How many of them a new repository begins with.", show_default="all"),
    ] = None,
) -> None:
    """Write TorchScript, ONNX and Triton's configuration, if the formats agree."""
    from gazeline_training.export.repository import Export, write_repository

    sources = [common.weights_folder(each) for each in folders or [weights.SHIPPED]]
    with plain_errors():
        sets, tuned = common.named_paths(int8), common.named_values(threshold)
        wanted = Export(sources, sets, name, architecture, tuned)
        changes = write_repository(wanted, out, shipped_versions)
    typer.echo(f"Wrote {out}")
    for model, change in changes.items():
        typer.echo(f"{model}: {_in_words(model, change.before, change.after)}")


def _in_words(model: str, before: int | None, after: int) -> str:
    """Who will get a model's newest version."""
    if before == after:
        return f"unchanged; the newest is version {after}"
    if model == Options().model:
        whom = "every request that names no other model"
    else:
        whom = f"requests with model={model}, and no others"
    news = f"version {after} is new, and will be the default for {whom}"
    if before is None:
        return news
    return f"{news}. To stay on {before}, serve with GAZELINE_MODEL_VERSIONS={model}:{before}"


def reproduce(
    recipe: Annotated[str, Argument(help="shipped, version2, cpu, gpu, tiny, or a TOML file.")],
    inputs: Annotated[
        list[str] | None, Option("--input", metavar="NAME=PATH", help="Where an input lies.")
    ] = None,
    only: Annotated[
        list[str] | None, Option(metavar="STAGE", help="Run just this, and what it needs.")
    ] = None,
    cache: Annotated[
        Path | None, Option(help="Gets each stage's folder.", show_default="~/.cache/gazeline")
    ] = None,
) -> None:
    """Render, train, export and evaluate as a recipe says. A stopped run resumes."""
    from gazeline_training.recipes import runner
    from gazeline_training.recipes.recipe import find_recipe, read_recipe

    with plain_errors():
        path = find_recipe(recipe)
        cache = cache or cache_folder() / "recipes" / path.stem
        record = runner.reproduce(read_recipe(path), cache, common.named_paths(inputs), only or ())
        with replacing(cache / "record.json") as partial:
            partial.write_text(json.dumps(record, indent=2) + "\n")
    typer.echo(f"Record: {cache / 'record.json'}")
