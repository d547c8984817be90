"""Turns a data set into a set of rows. What is already on disk is kept, so a run can resume."""

import hashlib
import json
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
import torch
from rich.console import Console
from rich.progress import track

from gazeline.errors import BadOption, GazelineError
from gazeline.models.eye_state import OPEN_FROM_CM
from gazeline_training.data.importers.cutting import Cutter
from gazeline_training.data.importers.samples import CutEye, Photo
from gazeline_training.data.importers.sources import Sample, Source
from gazeline_training.data.inputs import clean_patches
from gazeline_training.data.rows import (
    Kind,
    Row,
    read_shard,
    shard_paths,
    states_from_openness,
    write_shard,
)
from gazeline_training.data.splits import Member, with_frames_held_back, write_members
from gazeline_training.networks import weights

_SAMPLES_PER_SHARD = 256

_Cut = Callable[[Sample], list[tuple[Kind, Row]]]


def import_set(source: Source, folder: Path, crop_px: int = 64, workers: int = 1) -> dict[str, int]:
    """Write the set, and count its people, the samples read, and the rows of each kind."""
    samples = [one for one in source.samples if isinstance(one, CutEye) or one.shows == "gaze"]
    _claim(folder, {"source": source.name, "labels": _digest(samples), "crop_px": crop_px})
    members = with_frames_held_back(
        [Member(one.person, one.split) for one in samples], [one.label for one in samples]
    )
    numbers = {member: number for number, member in enumerate(dict.fromkeys(members))}
    write_members(folder, list(numbers))

    cut = _cutting(samples, crop_px)
    starts = range(0, len(samples), _SAMPLES_PER_SHARD)
    with ThreadPoolExecutor(workers) as pool:
        for start in track(starts, "Importing", console=Console(stderr=True)):
            name, part = f"{start:08}.npz", slice(start, start + _SAMPLES_PER_SHARD)
            if (folder / "eyes" / name).exists():
                continue
            shards: dict[Kind, list[Row]] = defaultdict(list)
            for member, rows in zip(members[part], pool.map(cut, samples[part]), strict=True):
                for kind, row in rows:
                    shards[kind].append(row | {"person": numbers[member]})
            _label_lids(shards["eyes"], shards["crops"], all_open=isinstance(samples[0], CutEye))
            for kind in sorted(filter(shards.get, shards)):  # eyes last: it stands for both
                write_shard(folder / kind / name, shards[kind])
    if not shard_paths(folder, "eyes"):
        raise ValueError("no face was found in any frame: each must show a whole, upright face")
    counts = {"people": len({member.name for member in numbers}), "read": len(samples)}
    return counts | {"eyes": _count(folder, "eyes"), "crops": _count(folder, "crops")}


def _cutting(samples: Sequence[Sample], crop_px: int) -> _Cut:
    cutter = Cutter(crop_px) if any(isinstance(one, Photo) for one in samples) else None

    def cut(sample: Sample) -> list[tuple[Kind, Row]]:
        if isinstance(sample, CutEye):
            return [("eyes", sample.row())]
        try:
            return cutter.rows(sample) if cutter else []
        except BadOption as error:
            raise ValueError(f"{sample.path}: {error}") from error
        except GazelineError as error:
            Console(stderr=True).out(f"Left out {sample.path}: {error.code.replace('_', ' ')}")
            return []

    return cut


def _label_lids(eyes: list[Row], crops: list[Row], all_open: bool) -> None:
    """Where the set gives no openness, the shipped networks do, so blinks teach no gaze.

    Eyes that a publisher picked count as open, whatever the networks make of them. A row of crops
    takes the labels of its frame's two eyes.
    """
    if not eyes or not math.isnan(eyes[0]["openness"]):
        return
    aeri, msgazenet = _shipped()
    patches = clean_patches({"image": torch.tensor(np.array([row["image"] for row in eyes]))})
    noses = torch.tensor(np.array([row["nose"] for row in eyes], np.float32))
    with torch.no_grad():
        _, _, gaps, _, chances = msgazenet(patches, aeri(patches), noses)
    openness = gaps[:, 0].numpy().clip(min=2 * OPEN_FROM_CM * all_open)
    learnt = chances.numel() and not all_open
    states = chances.argmax(1).numpy() if learnt else states_from_openness(openness)
    for rows, shape in ((eyes, (-1,)), (crops, (-1, 2))):
        for index, row in enumerate(rows):
            row.update(openness=openness.reshape(shape)[index], state=states.reshape(shape)[index])


@cache
def _shipped() -> tuple[torch.nn.Module, torch.nn.Module]:
    return (
        weights.load(weights.SHIPPED, "aeri").module,
        weights.load(weights.SHIPPED, "msgazenet").module,
    )


def _digest(samples: Sequence[Sample]) -> str:
    """Changes with any label, so that a resumed import never mixes old rows with new."""
    digest = hashlib.sha256()
    for one in samples:
        frame = (one.path.name, sorted(one.options.items())) if isinstance(one, Photo) else ()
        digest.update(repr((one.person, one.split, one.label, frame)).encode())
    return digest.hexdigest()[:16]


def _claim(folder: Path, description: dict[str, object]) -> None:
    path = folder / "set.json"
    if path.exists() and json.loads(path.read_text()) != description:
        raise ValueError(f"{folder} holds a set of other frames or labels: name a new folder")
    folder.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(description))


def _count(folder: Path, kind: Kind) -> int:
    return sum(len(read_shard(path, ["person"])["person"]) for path in shard_paths(folder, kind))
