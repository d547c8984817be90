"""Who is in a set, and which of their rows train, validate and test.

An imported set lists in `people.json` whom each number in its `person` column stands for. Someone
whose frames lie in two splits has a number for each.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from gazeline_training.data.loading import people_in
from gazeline_training.data.rows import Kind

Split = Literal["train", "val", "test"]

FEW_PEOPLE = 5
"""Fewer cannot spare a whole person, so each holds back some frames for validation."""

_BLOCKS, _HOLD_BACK_EVERY = 20, 5


class Member(NamedTuple):
    """What one number stands for."""

    name: str
    split: Split | None = None


def with_frames_held_back(members: Sequence[Member], labels: Sequence[object]) -> list[Member]:
    """Each sample's member, with a fifth of the targets marked `val` in a set of few people.

    Frames of one target are nearly the same picture, and so are neighbours in a recording, so
    whole runs of targets are held back.
    """
    targets: dict[Member, dict[object, int]] = defaultdict(dict)
    for member, label in zip(members, labels, strict=True):
        if member.split != "test":
            targets[member].setdefault(label, len(targets[member]))
    if len(targets) >= FEW_PEOPLE or any(member.split == "val" for member in targets):
        return list(members)

    def is_held_back(member: Member, label: object) -> bool:
        own = targets.get(member)
        if not own:
            return False
        return own[label] * min(len(own), _BLOCKS) // len(own) % _HOLD_BACK_EVERY == 2

    return [
        Member(member.name, "val") if is_held_back(member, label) else member
        for member, label in zip(members, labels, strict=True)
    ]


def write_members(folder: Path, members: Sequence[Member]) -> None:
    """A member's number is its place in the list."""
    (folder / "people.json").write_text(json.dumps([member._asdict() for member in members]))


def read_description(folder: Path) -> dict[str, Any]:
    """What a set says of itself."""
    if not (folder / "set.json").is_file():
        raise FileNotFoundError(
            f"{folder} is not a set: make one with `gazeline-train import` or `render`"
        )
    return dict(json.loads((folder / "set.json").read_text()))


def read_members(folder: Path, kind: Kind) -> dict[int, Member]:
    """By number, those who have rows of this kind. A rendered person's name is that number."""
    read_description(folder)
    numbers, path = people_in(folder, kind), folder / "people.json"
    if not path.exists():
        return {number: Member(str(number)) for number in numbers}
    listed = json.loads(path.read_text())
    return {number: Member(**listed[number]) for number in numbers}


def training_and_validation(
    members: dict[int, Member], held_out: Collection[int], share: float = 0.05
) -> tuple[list[int], list[int]]:
    """The numbers to learn from, and those to choose the epoch on. Neither has the test split."""
    usable = sorted({n for n, member in members.items() if member.split != "test"} - set(held_out))
    training = [number for number in usable if members[number].split != "val"]
    validation = [number for number in usable if members[number].split == "val"]
    if training and validation:
        return training, validation
    if len(training) < 2:
        raise ValueError(
            "the set is too small to hold anything back for validation: it needs two people, "
            "or one who looks with open eyes at three or more targets"
        )
    return set_aside(training, share)


def set_aside(
    people: Sequence[int], share: float = 0.05, most: int = 1000
) -> tuple[list[int], list[int]]:
    """People to train on, and others on whom to choose the epoch. Always the same ones."""
    if len(people) < 2:
        raise ValueError("training needs at least two people: one is set aside for validation")
    shuffled = np.random.default_rng(0).permutation(sorted(people)).tolist()
    count = min(max(round(share * len(people)), 1), most)
    return shuffled[count:], shuffled[:count]
