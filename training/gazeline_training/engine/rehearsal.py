"""A few rendered eyes, some of them closed or hidden, that fine-tuning mixes into every batch.

People record themselves with open eyes, and a network that sees nothing else forgets what a blink
looks like. `python -m gazeline_training.engine.rehearsal SET` picks them from a rendered set.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
import torch

from gazeline_training.data.rows import (
    EYE_VIEW_SIZE,
    OPEN,
    read_shard,
    shard_paths,
)
from gazeline_training.objectives.base import Batch
from gazeline_training.objectives.msgazenet import GazeObjective

_FILE = Path(__file__).with_name("rehearsal.npz")
_EACH = 160
_LEAST_PER_BATCH = 8
_CLOSED_SHARE = 0.2
"""Of the eyes drawn. With many more, the network starts to call open eyes closed."""


class Rehearsal:
    """The eyes, in the device's memory."""

    def __init__(self, device: torch.device) -> None:
        with np.load(_FILE) as stored:
            columns = dict(stored)
        strip = np.asarray(cv2.imdecode(columns.pop("jpeg"), cv2.IMREAD_GRAYSCALE))
        columns["image"] = strip.reshape(-1, *EYE_VIEW_SIZE[::-1])
        self._rows = {name: torch.from_numpy(column).to(device) for name, column in columns.items()}
        is_open = self._rows["state"] == OPEN
        self._odds = torch.where(is_open, 1 - _CLOSED_SHARE, _CLOSED_SHARE)

    def mixed_into(self, batch: Batch) -> Batch:
        """The batch, longer by a quarter."""
        count = max(len(batch["image"]) // 4, _LEAST_PER_BATCH)
        picked = torch.multinomial(self._odds, count, replacement=True)
        extra = {name: column[picked] for name, column in self._rows.items()}
        extra["person"] = -1 - picked  # none of the set's, and each eye its own
        return {name: torch.cat([batch[name], extra[name]]) for name in batch}


def write_rehearsal(folder: Path) -> None:
    """Pick from a rendered set. The pictures are stored as one tall JPEG, at a fifth the size."""
    names = [name for name in GazeObjective.columns if name != "person"]
    shards = [read_shard(path, names) for path in shard_paths(folder, "eyes")[:80]]
    columns = {name: np.concatenate([shard[name] for shard in shards]) for name in shards[0]}
    random, is_open = np.random.default_rng(0), columns["state"] == OPEN
    facing = columns["nose"][:, 2] < -0.85  # in a turned head, it is the nose that hides the eye
    halves = [np.flatnonzero(facing & some) for some in (is_open, ~is_open)]
    picked = np.concatenate([random.choice(half, _EACH, replace=False) for half in halves])
    kept = {name: column[picked] for name, column in columns.items()}
    _, jpeg = cv2.imencode(".jpg", np.vstack(kept.pop("image")), [cv2.IMWRITE_JPEG_QUALITY, 85])
    np.savez(_FILE, allow_pickle=False, jpeg=jpeg, **kept)


if __name__ == "__main__":
    write_rehearsal(Path(sys.argv[1]))
