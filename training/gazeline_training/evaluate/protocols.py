"""The papers' protocols: train without some people, test on them, and repeat."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

import numpy as np

from gazeline_training.data.splits import Member, read_members
from gazeline_training.engine.train import Run, train
from gazeline_training.evaluate.outcome import Outcome
from gazeline_training.evaluate.rows import outcomes_on_rows
from gazeline_training.networks import weights

Protocol = Literal["leave-one-out", "k-fold", "splits", "no-training"]


def folds_of(members: Mapping[int, Member], protocol: Protocol, folds: int) -> list[list[int]]:
    """The numbers that each fold tests on. Always the same ones."""
    test = [number for number, member in members.items() if member.split == "test"]
    if protocol == "no-training":
        return [test or list(members)]
    if protocol == "splits":
        if not test:
            raise ValueError("the set has no test split: choose leave-one-out or k-fold")
        return [test]
    names = sorted({member.name for member in members.values()})
    count = len(names) if protocol == "leave-one-out" else folds
    if not 2 <= count <= len(names):
        raise ValueError(f"{protocol} needs {max(count, 2)} people, and the set has {len(names)}")
    if protocol == "k-fold":
        names = np.random.default_rng(0).permutation(names).tolist()
    fold_of = {name: index % count for index, name in enumerate(names)}
    return [[n for n, m in members.items() if fold_of[m.name] == fold] for fold in range(count)]


def benchmark(run: Run, protocol: Protocol, folds: int) -> list[Outcome]:
    """Every fold's outcomes. Each trains in a folder of its own under `run.out`, and resumes."""
    members = read_members(run.data, "eyes" if run.network == "msgazenet" else "crops")
    start, outcomes = run.start_from or weights.SHIPPED, []
    tests = folds_of(members, protocol, folds)
    for index, tested in enumerate(tests, 1):
        folder = start if protocol == "no-training" else run.out / f"fold-{index}"
        if protocol != "no-training":
            train(replace(run, out=folder, held_out=tested, aeri=run.aeri or start))
        names = {number: members[number].name for number in tested}
        groups = {"fold": str(index)} if protocol == "k-fold" else {}
        outcomes += [
            replace(outcome, groups=groups)
            for outcome in outcomes_on_rows(run.network, folder, run.data, names)
        ]
    return outcomes
