"""The parts of the losses, and the papers' recipes."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from gazeline_training.augment import shifts
from gazeline_training.augment.crops import INPUTS
from gazeline_training.data.inputs import clean_crops, clean_patches
from gazeline_training.data.loading import Rows, people_in
from gazeline_training.data.rows import CLOSED, OPEN
from gazeline_training.engine.optimiser import Optimiser, rate_factor
from gazeline_training.networks import build, presets_of, weights
from gazeline_training.objectives.base import Hyperparameters, Setup
from gazeline_training.objectives.calibration import calibrated_errors
from gazeline_training.objectives.gaze import state_weights
from gazeline_training.objectives.registry import objective_for

CPU = torch.device("cpu")


def objective(network, preset, augmentations=None):
    return objective_for(network, Setup(preset, CPU, weights.SHIPPED, None, augmentations))


def first_batch(folder, wanted, size=32):
    rows = Rows({folder: people_in(folder, wanted.kind)}, wanted.kind, wanted.columns, CPU)
    return next(rows.batches(size))


def test_calibration_takes_out_a_persons_offset_and_no_one_elses():
    person = torch.tensor([7, 7, 7, 7, 3, 3, 3, 1, 9])
    misses = torch.where(person[:, None] == 7, 5.0, -3.0).repeat(1, 2)
    misses[3] = 100  # a closed eye
    features = torch.randn(9, 4, generator=torch.Generator().manual_seed(0))
    errors, counted = calibrated_errors(misses, features, person, torch.arange(9) != 3, 8)
    assert counted.tolist() == [True] * 3 + [False] + [True] * 3 + [False] * 2
    assert (errors / misses.norm(dim=1))[counted].max() < 0.08


def test_features_that_tell_postures_apart_lower_the_calibrated_error():
    nodding, unrelated = (torch.tensor(x).float()[:, None] for x in ([0, 1] * 4, [0, 0, 1, 1] * 2))
    one, usable = torch.zeros(8), torch.ones(8, dtype=torch.bool)
    telling, blind = (
        calibrated_errors(nodding.repeat(1, 2), features, one, usable, 8)[0].mean()
        for features in (nodding, unrelated)
    )
    assert telling < 0.4 * blind


@given(st.integers(0, 1000))
def test_a_repeated_row_is_another_sharp_window_on_the_same_picture(seed):
    torch.manual_seed(seed)
    pictures = torch.randint(0, 2, (30, 2, *shifts.SOURCE_SIZE[::-1])).float()
    offsets = shifts.random_offsets(pictures)
    patches = shifts.windows(pictures, offsets)
    assert patches.shape == (38, 2, 36, 60)
    assert torch.allclose(patches, patches.round(), atol=1e-4)
    assert not torch.allclose(*shifts.repeated_pairs(patches, 30), atol=0.5)
    assert torch.allclose(*shifts.repeated_pairs(shifts.aligned(patches, offsets), 30), atol=1e-4)


@pytest.mark.parametrize(
    ("network", "millions"), [("aeri", 17.27), ("msgazenet", 4.96), ("itracker", 49.7)]
)
def test_paper_presets_have_the_published_size(network, millions):
    """Less the head that gives iTracker's eyes a state, which the paper has not."""
    named = build(network, "paper").named_parameters()
    count = sum(parameter.numel() for name, parameter in named if not name.startswith("lids"))
    assert count / 1e6 == pytest.approx(millions, rel=0.004)


def test_the_papers_schedules():
    names = "step", "plateau", "cyclic", "halfway"
    step, plateau, cyclic, halfway = (Hyperparameters(30, 1, 1, name) for name in names)
    assert rate_factor(step, 11 / 30, []) == pytest.approx(0.01)
    assert [rate_factor(plateau, 0.5, [3, 2] + [2] * n) for n in (3, 4, 8)] == [1, 0.5, 0.25]
    assert [rate_factor(cyclic, n / 30, []) for n in (0, 4, 8)] == pytest.approx([1 / 6, 1, 1 / 6])
    assert [rate_factor(halfway, n / 30, []) for n in (14, 15)] == [1, 0.1]


@pytest.mark.slow
def test_itrackers_paper_preset_descends_by_sgd_with_momentum_and_weight_decay():
    layer = torch.nn.Linear(1, 1, bias=False)
    torch.nn.init.ones_(layer.weight)
    optimiser = Optimiser(layer, objective("itracker", "paper").hyperparameters)
    for _ in range(2):
        optimiser.step(10 * layer.weight.sum(), 0.01)
    first = 10 + 5e-4
    second = 0.9 * first + 10 + 5e-4 * (1 - 0.01 * first)
    assert layer.weight.item() == pytest.approx(1 - 0.01 * (first + second), abs=1e-6)


def test_aeris_paper_preset_keeps_its_change_of_contrast(frozen_set):
    torch.manual_seed(0)
    batch = first_batch(frozen_set, objective("aeri", "paper"))
    plain, changed = (
        objective("aeri", "paper", used).augment(batch)["eye"] for used in (["none"], ["contrast"])
    )
    assert torch.equal(plain, clean_patches(batch))
    assert 0.3 < (changed.amax((1, 2, 3)) - changed.amin((1, 2, 3)) < 0.99).float().mean() < 0.7
    with pytest.raises(ValueError, match="no augmentation rain; it has blur"):
        objective("aeri", "paper", ["rain"])


def test_itrackers_paper_preset_mirrors_pictures_and_labels_together():
    torch.manual_seed(0)
    batch = {
        "images": torch.randint(256, (8, 3, 280, 280, 3), dtype=torch.uint8),
        "grid": torch.randint(256, (8, 280, 280), dtype=torch.uint8),
        "point": torch.ones(8, 2),
        "state": torch.tensor([[0, 1]] * 8),
        "openness": torch.tensor([[1.0, 0]] * 8),
        "person": torch.zeros(8),
    }
    changed = objective("itracker", "paper", ["mirror"]).augment(batch)
    mirrored = changed["point"][:, 0] < 0
    assert 0 < mirrored.sum() < 8
    assert changed["state"][:, 0].tolist() == mirrored.tolist()
    right, left, face, grid = clean_crops(batch, 224)
    for name, plain, other in zip(
        INPUTS, (right, left, face, grid), (left, right, face, grid), strict=True
    ):
        wanted = torch.where(mirrored.view(-1, 1, 1, 1), other.flip(3), plain)
        assert torch.allclose(changed[name], wanted, atol=1e-3)


@pytest.mark.parametrize(
    ("network", "preset"),
    [
        (network, preset)
        for network in ("msgazenet", "itracker")
        for preset in presets_of(network)
        if preset.startswith(("paper", "experiment"))
        and preset not in ("paper-v1", *(f"experiment-{same}" for same in (4, 5, 6, 7, 13)))
    ],
)
@pytest.mark.slow
def test_in_every_ablation_only_the_gaze_trains_the_trunk(network, preset):
    module = build(network, preset)
    signature = module.signature()
    gaze, *others = module(*(torch.rand(2, *shape) for shape in signature.inputs.values()))
    sides = dict(zip(list(signature.outputs)[1:], others, strict=True))
    trunk = next(p for p in module.parameters() if p.requires_grad)
    side = sum(sides[name].square().sum() for name in ("uncertainty", "openness", "state"))
    assert torch.autograd.grad(side, trunk, retain_graph=True)[0].abs().max() == 0
    assert torch.autograd.grad(gaze.sum(), trunk)[0].abs().max() > 0


def test_a_slit_counts_as_open_in_full_only_when_it_is_seen_from_above():
    state, gap_cm = torch.tensor([OPEN, OPEN, OPEN, CLOSED]), torch.tensor([0.25, 0.25, 0.9, 0])
    weights = state_weights(state, gap_cm, torch.tensor([-30.0, 0, 0, 0]).deg2rad())
    assert weights.tolist() == pytest.approx([1, 0.15, 1, 2])
