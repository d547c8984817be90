"""The last stage of training, which makes a patch and its shifted twin agree."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from gazeline_training import weights
from gazeline_training.augment.dice import Dice
from gazeline_training.augment.twins import SOURCE_SIZE, Twins
from gazeline_training.datasets.loading import Rows, people_in
from gazeline_training.tasks.patches import clean_patches


@given(st.integers(0, 1000))
def test_twins_are_sharp_windows_that_match_once_aligned(seed):
    torch.manual_seed(seed)
    pictures = torch.randint(0, 2, (16, 2, *SOURCE_SIZE[::-1])).float()
    twins = Twins(Dice(pictures))
    patches = twins.cut(pictures)
    assert patches.shape == (32, 2, 36, 60)
    assert torch.allclose(patches, patches.round(), atol=1e-4)
    assert not torch.allclose(*patches.chunk(2), atol=0.5)
    assert torch.allclose(*twins.aligned(patches), atol=1e-4)


def test_the_shipped_gaze_hardly_moves_with_the_patch(rendered_set):
    people, columns = people_in(rendered_set, "eyes"), ["image", "nose", "openness"]
    [batch] = Rows(rendered_set, "eyes", columns, people, torch.device("cpu")).batches(1000)
    aeri, network = (weights.load(weights.SHIPPED, name).module for name in ("aeri", "msgazenet"))
    eyes = [clean_patches({"image": batch["image"].roll((by, by), (1, 2))}) for by in (0, 1)]
    with torch.no_grad():
        before, after = (network(eye, aeri(eye), batch["nose"])[0] for eye in eyes)
    moved_deg = (after - before).norm(dim=1)[batch["openness"] > 0.4].rad2deg()
    assert moved_deg.median() < 1.6  # unpolished weights move by 2


@pytest.mark.parametrize(
    ("network", "figure", "low", "high"),
    [("aeri", "miou", 0.75, 1), ("msgazenet", "error_deg", 0, 9)],
)
def test_polishing_keeps_what_was_learnt(
    command, rendered_set, tmp_path, network, figure, low, high
):
    brief = "--epochs", 1, "--batch-size", 32, "--learning-rate", 3e-4
    done = command(
        "train", network, rendered_set, tmp_path, "--start-from", "shipped", "--polish", *brief
    )
    assert done.returncode == 0, done.stderr
    polished = weights.load(tmp_path, network)
    assert polished.record["polished"]
    assert polished.digest != weights.load(weights.SHIPPED, network).digest
    assert low < polished.record["validation"][figure] < high


@pytest.mark.parametrize("arguments", [["aeri"], ["itracker", "--start-from", "shipped"]])
def test_polishing_says_what_it_needs(command, rendered_set, tmp_path, arguments):
    network, *options = arguments
    done = command("train", network, rendered_set, tmp_path, "--polish", *options)
    assert "--polish is for aeri or msgazenet, with --start-from" in done.stderr
