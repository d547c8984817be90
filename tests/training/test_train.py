"""Short real runs on a small rendered set."""

import pytest
import torch

from gazeline_training.data import loading
from gazeline_training.data.loading import Rows, people_in
from gazeline_training.data.splits import set_aside
from gazeline_training.engine.optimiser import Optimiser, rate_factor
from gazeline_training.engine.train import Run, figures_of, train
from gazeline_training.networks import build, weights
from gazeline_training.objectives.base import Hyperparameters, Setup
from gazeline_training.objectives.pairs import Pairs
from gazeline_training.objectives.registry import objective_for

CPU = torch.device("cpu")


@pytest.mark.parametrize(
    ("network", "millions"), [("aeri", 17.27), ("msgazenet", 4.96), ("itracker", 49.7)]
)
def test_paper_presets_have_the_published_size(network, millions):
    count = sum(parameter.numel() for parameter in build(network, "paper").parameters())
    assert count / 1e6 == pytest.approx(millions, rel=0.004)


def test_aeri_learns_and_records_how(rendered_set, tmp_path):
    record = train(Run("aeri", rendered_set, tmp_path, seed=5, epochs=8, batch_size=16))
    assert record["validation"]["eyeball_iou"] > 0.4
    assert record["seed"] == 5
    assert (record["data"]["people"], record["data"]["validation_people"]) == (30, 2)
    assert record == weights.load(tmp_path, "aeri").record


def test_a_killed_run_resumes_to_the_same_weights(rendered_set, tmp_path, monkeypatch):
    whole, killed = (Run("aeri", rendered_set, tmp_path / name, epochs=3) for name in "ab")
    train(whole)
    step, steps = Optimiser.step, iter(range(3))

    def dying(*arguments):
        if next(steps, None) is None:
            raise KeyboardInterrupt
        return step(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Optimiser, "step", dying)
        train(killed)
    assert weights.load(killed.out, "aeri").record["epoch"] == 1
    train(killed)
    assert weights.load(killed.out, "aeri").digest == weights.load(whole.out, "aeri").digest
    with pytest.raises(ValueError, match="another seed"):
        train(Run("aeri", rendered_set, killed.out, epochs=3, seed=1))


@pytest.mark.parametrize("network", ["face", "itracker"])
def test_the_other_networks_train(rendered_set, tmp_path, network):
    record = train(Run(network, rendered_set, tmp_path, epochs=1, batch_size=32))
    assert record["steps"] >= 2
    assert all(0 <= figure < 200 for figure in record["validation"].values())


def test_msgazenet_needs_its_aeri(command, rendered_set, tmp_path):
    assert "train aeri there first" in command("train", "msgazenet", rendered_set, tmp_path).stderr


@pytest.mark.parametrize(
    ("network", "figure", "low", "high"),
    [
        ("aeri", "miou", 0.8, 1),
        ("msgazenet", "error_deg", 0, 8),
        ("face", "eye_centre_pct", 0, 3.3),
    ],
)
def test_shipped_weights_suit_todays_rows(rendered_set, network, figure, low, high):
    objective = objective_for(network, Setup("compact", CPU, weights.SHIPPED))
    rows = Rows(
        {rendered_set: people_in(rendered_set, objective.kind)},
        objective.kind,
        objective.columns,
        CPU,
    )
    assert (
        low
        < figures_of(objective, weights.load(weights.SHIPPED, network).module, rows)[figure]
        < high
    )


def test_validation_people_are_never_trained_on():
    training, validation = set_aside(range(100))
    assert len(validation) == 5
    assert sorted(training + validation) == list(range(100))


def test_a_set_larger_than_memory_gives_the_same_rows(rendered_set, monkeypatch):
    people = people_in(rendered_set, "eyes")[:5]
    monkeypatch.setattr(loading, "_MAIN_MEMORY_BYTES", 100_000)
    batches = Rows({rendered_set: people}, "eyes", ["person"], CPU).batches(7)
    assert torch.cat([batch["person"] for batch in batches]).tolist() == sorted(people * 6)


def test_the_papers_schedules():
    step, plateau, cyclic = (
        Hyperparameters(30, 1, 1, name) for name in ("step", "plateau", "cyclic")
    )
    assert rate_factor(step, 11 / 30, []) == pytest.approx(0.01)
    assert [rate_factor(plateau, 0.5, [3, 2] + [2] * n) for n in (3, 4, 8)] == [1, 0.5, 0.25]
    assert [rate_factor(cyclic, n / 30, []) for n in (0, 4, 8)] == pytest.approx([1 / 6, 1, 1 / 6])


def test_shuffled_rows_come_in_pairs_of_one_person(rendered_set):
    people = people_in(rendered_set, "eyes")[:8]
    rows = Rows({rendered_set: people}, "eyes", ["person", "gaze"], CPU)
    [batch] = rows.shuffled(len(rows), 2)
    assert torch.equal(batch["person"][::2], batch["person"][1::2])
    assert batch["person"].tolist() != sorted(batch["person"].tolist())
    assert len(batch["gaze"].unique(dim=0)) == len(rows)


def test_only_the_error_that_calibration_would_leave_is_inconsistent():
    pairs = Pairs(torch.tensor([7, 7, 3, 3, 1, 2, 9]))
    misses = torch.tensor([[5, 1], [5, 1], [0, 0], [1, 1], [9, 9], [-9, 0], [4, 4.0]])
    assert pairs.inconsistency(misses, torch.ones(7)) == pytest.approx(0.5, abs=1e-3)
    closed = torch.tensor([1, 1, 1, 0, 1, 1, 1.0])
    assert pairs.inconsistency(misses, closed) == pytest.approx(0, abs=1e-3)
    assert pairs.shared(torch.arange(7)).tolist() == [0, 0, 2, 2, 4, 5, 6]
