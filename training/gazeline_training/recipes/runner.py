"""Runs a recipe's stages, each in a folder of its own, and keeps the record of them.

A stage's folder is named after its command and all that it depends on. So a stopped stage resumes,
a finished one is kept, and a changed one starts afresh, along with the stages that read it.
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from rich import get_console

from gazeline_training.cache import replacing
from gazeline_training.recipes.recipe import Recipe

_RECORD = "stage.json"


def reproduce(
    recipe: Recipe, cache: Path, given: Mapping[str, Path], only: Collection[str] = ()
) -> dict[str, Any]:
    """Run what is not yet done, and give the record of every finished stage.

    Args:
        given: where inputs lie.
        only: run just these stages, and whatever they need.
    """
    for names, known in ((given, recipe.inputs), (only, recipe.stages)):
        if unknown := set(names) - set(known):
            raise ValueError(f"the recipe has no {min(unknown)}; it has {', '.join(known)}")
    folders = stage_folders(recipe, cache)
    wanted = set(only or recipe.stages)
    for name in reversed(recipe.stages):
        if name in wanted and not (folders[name] / _RECORD).exists():
            wanted.update(recipe.stages[name].needs)
    inputs = {name: _checked(recipe, name, given) for name in recipe.inputs if name in wanted}
    for name, stage in recipe.stages.items():
        if name in wanted and not (folders[name] / _RECORD).exists():
            get_console().print(f"Stage {name}, in {folders[name]}", soft_wrap=True, markup=False)
            _run(name, stage.command, inputs | folders | {"out": folders[name]})
    return {
        "format": 1,
        "description": recipe.description,
        "inputs": {n: i.model_dump(include={"source", "sha256"}) for n, i in recipe.inputs.items()},
        "stages": {
            name: json.loads((folder / _RECORD).read_text())
            for name, folder in folders.items()
            if (folder / _RECORD).exists()
        },
    }


def stage_folders(recipe: Recipe, cache: Path) -> dict[str, Path]:
    """Where each stage works."""
    keys = {name: pinned.sha256 for name, pinned in recipe.inputs.items()}
    for name, stage in recipe.stages.items():
        words = [*shlex.split(stage.command), *(keys[need] for need in stage.needs)]
        keys[name] = hashlib.sha256(" ".join(words).encode()).hexdigest()[:8]
    return {name: cache / f"{name}-{keys[name]}" for name in recipe.stages}


def _checked(recipe: Recipe, name: str, given: Mapping[str, Path]) -> Path:
    pinned = recipe.inputs[name]
    path = given.get(name, pinned.path)
    if not (path and path.exists()):
        raise FileNotFoundError(f"the recipe needs --input {name}=PATH: {pinned.source}")
    if (found := pinned.digest(path)) != pinned.sha256:
        raise ValueError(
            f"{path} is not the {name} that the recipe pins (its digest is {found}): "
            f"{pinned.source}"
        )
    return path


def _run(name: str, command: str, paths: Mapping[str, Path]) -> None:
    out, commit, began, before = paths["out"], _commit(), time.monotonic(), _cpu_seconds()
    arguments = [word.format_map(paths) for word in shlex.split(command)]
    if subprocess.run([sys.executable, "-m", "gazeline_training.cli", *arguments]).returncode:
        raise OSError(f"stage {name} failed; the same command takes it up again")
    record = {
        "command": " ".join(command.split()),
        "commit": commit,
        "seconds": round(time.monotonic() - began),
        "cpu_seconds": round(_cpu_seconds() - before),
        "results": {path.name: json.loads(path.read_text()) for path in sorted(out.glob("*.json"))},
    }
    with replacing(out / _RECORD) as partial:
        partial.write_text(json.dumps(record, indent=2) + "\n")


def _cpu_seconds() -> float:
    return os.times().children_user + os.times().children_system


def _commit() -> str | None:
    """Of the checkout that this code runs from, with `-dirty` if it has been edited."""
    root = Path(__file__).parents[3]
    if not (root / ".git").exists():
        return None
    line = ["git", "-C", str(root), "describe", "--always", "--dirty", "--exclude=*", "--abbrev=12"]
    return subprocess.run(line, capture_output=True, text=True).stdout.strip() or None
