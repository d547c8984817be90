"""Short real runs on a small rendered set."""

import shutil
from unittest.mock import Mock

import numpy as np
import pytest
import torch

from gazeline_training.data import loading
from gazeline_training.data.loading import Rows, people_in
from gazeline_training.data.rows import CLOSED, OPEN, UNKNOWN, read_shard
from gazeline_training.data.splits import set_aside
from gazeline_training.engine.average import average
from gazeline_training.engine.checkpoint import Checkpoint
from gazeline_training.engine.optimiser import Optimiser
from gazeline_training.engine.train import Run, figures_of, train
from gazeline_training.export.repository import Export, write_repository
from gazeline_training.networks import build, weights
from gazeline_training.objectives.base import Setup
from gazeline_training.objectives.registry import objective_for

pytestmark = pytest.mark.slow

CPU = torch.device("cpu")

ODD_BATCHES = """
import torch
from gazeline_training.networks import build
from gazeline_training.objectives.base import in_half_precision

torch.set_num_threads(2)
for name, preset in {networks}:
    network = build(name, preset).to(memory_format=torch.channels_last)
    for size in (3, 7, 31) if preset == "compact" else (3,):
        shapes = network.signature().inputs.values()
        inputs = [torch.rand(size, *(64 if side < 0 else side for side in s)) for s in shapes]
        for _ in range(4 if preset == "compact" else 1):
            sum(output.sum() for output in in_half_precision(network, *inputs)).backward()
"""


def everyone(folder, kind, columns):
    return Rows({folder: people_in(folder, kind)}, kind, columns, CPU)


def test_aeri_learns_and_records_how(frozen_set, tmp_path):
    record = train(Run("aeri", frozen_set, tmp_path, seed=5, epochs=8, batch_size=16))
    objective = objective_for("aeri", Setup("compact", CPU, tmp_path))
    rows = everyone(frozen_set, objective.kind, objective.columns)
    assert figures_of(objective, weights.load(tmp_path, "aeri").module, rows)["eyeball_iou"] > 0.4
    assert record["seed"] == 5
    assert (record["data"]["people"], record["data"]["validation_people"]) == (15, 1)
    assert record == weights.load(tmp_path, "aeri").record


def test_a_killed_run_is_not_exported(frozen_set, tmp_path, monkeypatch):
    run = Run("itracker", frozen_set, tmp_path / "weights", steps=4, start_from=weights.SHIPPED)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Checkpoint, "save", Mock(side_effect=KeyboardInterrupt))
        train(run)
    with pytest.raises(ValueError, match="the same `train` command finishes it"):
        write_repository(Export([run.out]), tmp_path / "models", shipped_versions=0)
    assert not (tmp_path / "models").exists()


def test_a_killed_run_resumes_to_the_same_weights(frozen_set, tmp_path, monkeypatch):
    whole, killed = (Run("aeri", frozen_set, tmp_path / name, steps=8) for name in "ab")
    train(whole)
    step, steps = Optimiser.step, iter(range(4))

    def dying(*arguments):
        if next(steps, None) is None:
            raise KeyboardInterrupt
        return step(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Optimiser, "step", dying)
        train(killed)
    assert weights.load(killed.out, "aeri").record["epoch"] == 1
    with pytest.raises(ValueError, match="a run that was stopped"):
        train(Run("msgazenet", frozen_set, tmp_path / "behind", aeri=killed.out))
    train(killed)
    assert weights.load(killed.out, "aeri").digest == weights.load(whole.out, "aeri").digest
    with pytest.raises(ValueError, match="another seed"):
        train(Run("aeri", frozen_set, killed.out, steps=8, seed=1))


@pytest.mark.parametrize(
    ("network", "figure"),
    [("msgazenet", "error_deg"), ("itracker", "error_deg"), ("face", "eye_centre_pct")],
)
def test_the_other_networks_learn_from_scratch(frozen_set, tmp_path, network, figure):
    torch.manual_seed(0)
    objective = objective_for(network, Setup("compact", CPU, weights.SHIPPED))
    rows = everyone(frozen_set, objective.kind, objective.columns)
    before = figures_of(objective, build(network, "compact"), rows)[figure]
    train(Run(network, frozen_set, tmp_path, steps=150, batch_size=15, aeri=weights.SHIPPED))
    assert (
        figures_of(objective, weights.load(tmp_path, network).module, rows)[figure] < 0.6 * before
    )


def test_no_odd_batch_crashes_a_preset(python):
    """It takes AVX-512 and two threads to show, and the whole process dies of it."""
    gaze = [
        (n, preset) for n in ("aeri", "msgazenet", "itracker") for preset in ("compact", "paper")
    ]
    done = python(
        "-c", ODD_BATCHES.format(networks=[*gaze, ("face", "compact"), ("detector", "compact")])
    )
    assert done.returncode == 0, done.stderr


def test_msgazenet_needs_its_aeri(command, frozen_set, tmp_path):
    assert "train aeri there first" in command("train", "msgazenet", frozen_set, tmp_path).stderr


def test_a_set_without_states_still_trains(frozen_set, tmp_path):
    """As the first release stored them."""
    old = shutil.copytree(frozen_set, tmp_path / "set")
    for kind, later in {"eyes": ("state", "left"), "crops": ("state", "openness")}.items():
        columns = {n: c for n, c in read_shard(old / kind / "0.npz").items() if n not in later}
        np.savez(old / kind / "0.npz", format=1, **columns)
    eyes, crops = (read_shard(old / kind / "0.npz") for kind in ("eyes", "crops"))
    assert set(eyes["state"][eyes["openness"] > 0.3]) == {OPEN}
    assert set(eyes["state"][eyes["openness"] == 0]) == {CLOSED}
    assert set(crops["state"].ravel()) == {UNKNOWN}
    for network in ("msgazenet", "itracker"):
        run = Run(network, old, tmp_path / "out", steps=2, start_from=weights.VERSIONS[0])
        assert train(run)["preset"] == "compact-v1"


def test_validation_people_are_never_trained_on():
    training, validation = set_aside(range(100))
    assert len(validation) == 5
    assert sorted(training + validation) == list(range(100))


def test_a_set_larger_than_memory_gives_the_same_rows(frozen_set, monkeypatch):
    people = people_in(frozen_set, "eyes")[:5]
    monkeypatch.setattr(loading, "_MAIN_MEMORY_BYTES", 100_000)
    batches = Rows({frozen_set: people}, "eyes", ["person"], CPU).batches(7)
    assert torch.cat([batch["person"] for batch in batches]).tolist() == sorted(people * 16)


def test_shuffled_rows_come_in_runs_of_one_person_of_one_set(frozen_set, tmp_path):
    people, other = people_in(frozen_set, "eyes")[:4], shutil.copytree(frozen_set, tmp_path / "set")
    rows = Rows({frozen_set: people, other: people}, "eyes", ["person", "gaze"], CPU)
    [batch] = rows.shuffled(len(rows), 8)
    runs = batch["person"].view(-1, 8)
    assert (runs == runs[:, :1]).all()
    assert runs[:, 0].tolist() != sorted(runs[:, 0].tolist())
    assert len(runs.unique()) == 8
    assert len(batch["gaze"].unique(dim=0)) == len(rows) // 2


def test_averaged_weights_lie_between_the_start_and_the_fine_tuned_ones(frozen_set, tmp_path):
    tuned, mean = tmp_path / "tuned", tmp_path / "mean"
    train(Run("detector", frozen_set, tuned, steps=2, start_from=weights.SHIPPED))
    average("detector", tuned, mean, weights.SHIPPED, 0.25)
    start, end, found = (
        weights.load(folder, "detector").module.head.bias.detach()
        for folder in (weights.SHIPPED, tuned, mean)
    )
    assert (end - start).abs().max() > 1e-5
    assert found.tolist() == pytest.approx((0.75 * start + 0.25 * end).tolist(), abs=1e-6)
    with pytest.raises(ValueError, match="was not fine-tuned from"):
        average("detector", tuned, tmp_path / "other", mean, 0.5)
    with pytest.raises(ValueError, match="would overwrite"):
        average("detector", tuned, tuned, weights.SHIPPED, 0.5)
