"""The training loop: resumable, and choosing its epoch on people it does not learn from."""

import json
import math
import time
from collections import defaultdict
from collections.abc import Collection
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
from rich import get_console
from torch import nn

from gazeline_training import finetune, imagenet, weights
from gazeline_training.cache import replacing
from gazeline_training.datasets.loading import Rows
from gazeline_training.datasets.people import read_members, training_and_validation
from gazeline_training.datasets.rehearsal import Rehearsal
from gazeline_training.networks import Network, build
from gazeline_training.stepping import Stepper, rate_factor
from gazeline_training.tasks.choose import polishing_task, task_for
from gazeline_training.tasks.task import Task

_REPORT_EVERY_S = 10


@dataclass(frozen=True)
class Run:
    """What to train, on what, and for how long. None means the preset's own value.

    Attributes:
        out: gets the best weights and the checkpoint. MSGazeNet finds its AERI there.
        minutes: fit the whole schedule into this time, in place of a number of epochs.
        start_from: a folder of weights to fine-tune.
        held_out: people to keep out of both training and validation.
        imagenet: the ResNet-18 that iTracker's paper preset starts from, if not the published one.
        polish: steady the weights of `start_from`, as `tasks.polish` describes.
    """

    network: Network
    data: Path
    out: Path
    preset: str = "compact"
    seed: int = 0
    epochs: int | None = None
    minutes: float | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    start_from: Path | None = None
    held_out: Collection[int] = ()
    imagenet: Path | None = None
    polish: bool = False


@dataclass
class _Progress:
    steps: int = 0
    seconds: float = 0.0
    history: list[float] = field(default_factory=list)


def best_device() -> torch.device:
    """The GPU if there is one."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def figures_of(task: Task, network: nn.Module, rows: Rows) -> dict[str, float]:
    """The task's figures on these rows."""
    totals: dict[str, torch.Tensor] = defaultdict(lambda: torch.zeros(2))
    network.eval()
    with torch.no_grad():
        for batch in rows.batches(256):
            for name, ratio in task.measure(network, batch).items():
                totals[name] += torch.stack([part.float().sum() for part in ratio]).cpu()
    figures = {name: float(above / below) for name, (above, below) in totals.items() if below}
    if overlaps := [value for name, value in figures.items() if name.endswith("_iou")]:
        figures["miou"] = sum(overlaps) / len(overlaps)
    return {name: round(value, 5) for name, value in figures.items()}


def train(run: Run) -> dict[str, Any]:
    """Train, or go on from the last finished epoch, and give the record of the best one."""
    device = best_device()
    torch.backends.cudnn.benchmark = torch.backends.cuda.matmul.allow_tf32 = True
    torch.manual_seed(run.seed)
    start = finetune.begin(run.network, run.start_from, run.out) if run.start_from else None
    preset = start.record["preset"] if start else run.preset
    network = start.module if start else build(run.network, preset)
    from_imagenet = (run.network, preset, start) == ("itracker", "paper", None)
    if run.imagenet and not from_imagenet:
        raise ValueError("--imagenet is for itracker with --preset paper, without --start-from")
    network.to(device).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    task = (
        polishing_task(run.network, preset, run.out, run.start_from, device)
        if run.polish
        else task_for(run.network, preset, run.out, device)
    )

    members = read_members(run.data, task.kind)
    people = training_and_validation(members, run.held_out)
    heads = [len({members[number].name for number in some}) for some in people]
    about = json.loads((run.data / "set.json").read_text())
    adapting = start is not None and about["source"] != "renders"
    training, validation = (
        Rows(run.data, task.kind, task.columns, some, device) for some in people
    )
    usual = task.recipe
    if adapting:
        usual = finetune.gentler(usual, len(training))
    elif start:
        usual = replace(usual, learning_rate=usual.learning_rate / 5)
    recipe = replace(
        usual,
        epochs=run.epochs or usual.epochs,
        batch_size=min(run.batch_size or usual.batch_size, len(training)),
        learning_rate=run.learning_rate or usual.learning_rate,
    )
    record = {
        "preset": preset,
        "seed": run.seed,
        "polished": run.polish,
        "recipe": asdict(recipe) | {"minutes": run.minutes},
        "started_from": start and {"sha256": start.digest, "data": start.record["data"]},
        "data": about | {"people": heads[0], "rows": len(training), "validation_people": heads[1]},
    }
    if run.network == "msgazenet":
        record["aeri_sha256"] = weights.load(run.out, "aeri").digest
    if from_imagenet:
        record["imagenet_sha256"] = imagenet.start_trunks(network, run.imagenet)
    if run.held_out:
        record["held_out"] = sorted(run.held_out)
    rehearsal = Rehearsal(device) if adapting and run.network == "msgazenet" else None
    before = figures_of(task, network, validation) if adapting else {}
    stepper = Stepper(network, task, recipe, device)
    checkpoint = run.out / f"{run.network}.checkpoint"
    progress = _resume(checkpoint, record, network, stepper)
    if before:
        record["validation_before"] = before
        if not progress.steps:  # the starting weights stay, unless an epoch beats them
            chosen = {"epoch": 0, "steps": 0}
            weights.save(run.out, run.network, network, record | chosen | {"validation": before})
            _show(f"{run.network} before", before)

    def done() -> float:
        if run.minutes:
            return progress.seconds / 60 / run.minutes
        return progress.steps / (recipe.epochs * (len(training) // recipe.batch_size))

    reported, resumed_at = -math.inf, time.monotonic() - progress.seconds
    while done() < 1:
        torch.manual_seed(run.seed * 100_003 + progress.steps)
        network.train()
        if adapting:
            finetune.hold_batch_norm(network)
        losses = torch.zeros((), device=device)
        for batch in training.batches(recipe.batch_size, shuffle=True):
            rate = recipe.learning_rate * rate_factor(recipe, done(), progress.history)
            losses += stepper.step(rehearsal.mixed_into(batch) if rehearsal else batch, rate)
            progress.steps += 1
            if progress.steps % 16 == 0 and not losses.isfinite():
                raise FloatingPointError("the loss is no longer finite: lower --learning-rate")
            progress.seconds = time.monotonic() - resumed_at
            if done() >= 1:
                break
        figures = figures_of(task, network, validation)
        if figures[task.criterion] <= min(
            [before.get(task.criterion, math.inf), *progress.history]
        ):
            chosen = {"epoch": len(progress.history) + 1, "steps": progress.steps}
            weights.save(run.out, run.network, network, record | chosen | {"validation": figures})
        progress.history.append(figures[task.criterion])
        state = {
            "network": network.state_dict(),
            "optimisers": [o.state_dict() for o in stepper.optimisers],
        }
        with replacing(checkpoint) as partial:
            torch.save(state | {"record": record, "progress": asdict(progress)}, partial)
        if progress.seconds - reported > _REPORT_EVERY_S or done() >= 1:
            reported = progress.seconds
            place = f"{min(done(), 1):4.0%}  step {progress.steps}  {reported:.0f} s"
            _show(f"{run.network} {place}", figures)
    return weights.load(run.out, run.network).record


def _show(place: str, figures: dict[str, float]) -> None:
    shown = "  ".join(f"{name} {value:.4g}" for name, value in figures.items())
    get_console().print(f"{place}  {shown}", soft_wrap=True)


def _resume(
    checkpoint: Path, record: dict[str, Any], network: nn.Module, stepper: Stepper
) -> _Progress:
    if not checkpoint.exists():
        return _Progress()
    saved = torch.load(checkpoint, map_location="cpu", weights_only=True)
    if changed := [name for name, value in record.items() if saved["record"].get(name) != value]:
        raise ValueError(
            f"{checkpoint} belongs to a run with another {' and '.join(changed)}: name a new folder"
        )
    network.load_state_dict(saved["network"])
    for optimiser, state in zip(stepper.optimisers, saved["optimisers"], strict=True):
        optimiser.load_state_dict(state)
    return _Progress(**saved["progress"])
