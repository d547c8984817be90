"""The shipped weights: what they score on a frozen set, and where they come from."""

import json

import pytest
import torch

from gazeline_training.data.loading import Rows, people_in
from gazeline_training.engine.train import figures_of
from gazeline_training.networks import weights
from gazeline_training.objectives.base import Setup
from gazeline_training.objectives.registry import objective_for
from gazeline_training.recipes.recipe import find_recipe, read_recipe

CPU = torch.device("cpu")

# Each network's figures as they were measured. New weights bring new ones.
MEASURED = {
    (1, "aeri"): {"miou": 0.82},
    (1, "msgazenet"): {"error_deg": 6.04, "calibrated_deg": 4.08, "jitter_deg": 1.36},
    (1, "itracker"): {"error_deg": 5.06, "calibrated_deg": 4.17},
    (1, "face"): {"eye_centre_pct": 3.56, "head_error_deg": 4.14, "found": 0.977},
    (2, "aeri"): {"miou": 0.825},
    (2, "msgazenet"): {"error_deg": 5.82, "calibrated_deg": 3.75, "jitter_deg": 1.02}
    | {"open_recall": 1, "closed_recall": 0.952, "hidden_recall": 0.778},
    (2, "itracker"): {"error_deg": 4.93, "calibrated_deg": 3.88}
    | {"open_recall": 1, "closed_recall": 0.905, "hidden_recall": 0.852},
    (2, "face"): {"eye_centre_pct": 2.86, "head_error_deg": 3.23, "distance_error_pct": 2.69}
    | {"found": 0.992, "false_faces": 0, "open_recall": 0.981, "hidden_recall": 0.926},
    (2, "detector"): {"missed": 0.0427, "centre_error_pct": 6.96, "side_error_pct": 8.91},
    (3, "msgazenet"): {"error_deg": 5.79, "calibrated_deg": 3.6, "jitter_deg": 0.915}
    | {"open_recall": 1, "closed_recall": 1, "hidden_recall": 0.63},
    (3, "itracker"): {"error_deg": 4.93, "calibrated_deg": 3.57},
    (3, "face"): {"eye_centre_pct": 2.88, "head_error_deg": 3.24, "distance_error_pct": 2.67}
    | {"found": 0.992, "false_faces": 0, "open_recall": 0.976, "hidden_recall": 0.926},
    (3, "detector"): {"missed": 0.0598, "centre_error_pct": 7.03, "side_error_pct": 8.95},
}


@pytest.mark.parametrize(("version", "name"), MEASURED)
def test_figures_on_the_frozen_set(frozen_set, version, name):
    torch.manual_seed(0)
    folder = weights.VERSIONS[version - 1]
    trained = weights.load(folder, name)
    objective = objective_for(name, Setup(trained.record["preset"], CPU, folder))
    people = {frozen_set: people_in(frozen_set, objective.kind)}
    rows = Rows(people, objective.kind, objective.columns, CPU)
    figures, wanted = figures_of(objective, trained.module, rows), MEASURED[version, name]
    assert {figure: figures[figure] for figure in wanted} == pytest.approx(wanted, rel=0.02)


@pytest.mark.parametrize(
    ("version", "recipe_name", "networks"),
    [
        (2, "version2", ["detector", "face", "aeri", "msgazenet", "itracker"]),
        (3, "shipped", ["detector", "face", "msgazenet", "itracker"]),
    ],
)
def test_a_version_is_what_its_recipe_recorded(version, recipe_name, networks):
    path = find_recipe(recipe_name)
    recipe, record = read_recipe(path), json.loads(path.with_suffix(".record.json").read_text())
    commands = {name: " ".join(stage.command.split()) for name, stage in recipe.stages.items()}
    assert {name: stage["command"] for name, stage in record["stages"].items()} == commands
    before, folder = weights.VERSIONS[version - 2 : version]
    for file in folder.iterdir():
        if file.stem not in networks:
            assert file.read_bytes() == (before / file.name).read_bytes()
        elif file.suffix == ".json":
            assert json.loads(file.read_text()) == record["stages"][file.stem]["results"][file.name]
    manifest = json.loads((path.parents[3] / "model_repository/manifest.json").read_text())
    for model, versions in record["stages"]["export"]["results"]["manifest.json"]["models"].items():
        assert versions[-1]["networks"] == manifest["models"][model][version - 1]["networks"]
    pinned = recipe.inputs[f"version{version - 1}"]
    assert pinned.digest(before) == pinned.sha256
