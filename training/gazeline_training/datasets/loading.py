"""Serves a set's rows in batches from the device's own memory."""

from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from gazeline_training.datasets.rows import Kind, read_shard, shard_paths

_MAIN_MEMORY_BYTES = 6 << 30


def people_in(folder: Path, kind: Kind) -> list[int]:
    """Everyone who has rows of this kind."""
    paths = shard_paths(folder, kind)
    if not paths:
        raise FileNotFoundError(f"{folder} holds no rows of {kind}")
    people = np.unique(np.concatenate([read_shard(path, ["person"])["person"] for path in paths]))
    return [int(person) for person in people]


def set_aside(
    people: Sequence[int], share: float = 0.05, most: int = 1000
) -> tuple[list[int], list[int]]:
    """People to train on, and others on whom to choose the epoch. Always the same ones."""
    if len(people) < 2:
        raise ValueError("training needs at least two people: one is set aside for validation")
    shuffled = np.random.default_rng(0).permutation(sorted(people)).tolist()
    count = min(max(round(share * len(people)), 1), most)
    return shuffled[count:], shuffled[:count]


class Rows:
    """Some people's rows. A set too large for memory is read again in parts on every pass."""

    def __init__(
        self,
        folder: Path,
        kind: Kind,
        columns: Sequence[str],
        people: Collection[int],
        device: torch.device,
    ) -> None:
        self._columns, self._device = columns, device
        wanted = set(people)
        chosen = {
            path: np.array(
                [person in wanted for person in read_shard(path, ["person"])["person"].tolist()]
            )
            for path in shard_paths(folder, kind)
        }
        self._chosen = {path: rows for path, rows in chosen.items() if rows.any()}
        self._counts = {path: int(rows.sum()) for path, rows in self._chosen.items()}
        size = sum(path.stat().st_size * rows.mean() for path, rows in self._chosen.items())
        room = (
            torch.cuda.mem_get_info(device)[1] * 0.4
            if device.type == "cuda"
            else _MAIN_MEMORY_BYTES
        )
        self._parts = int(size // room) + 1
        self._resident = self._read(list(self._chosen)) if self._parts == 1 else None

    def __len__(self) -> int:
        return sum(self._counts.values())

    def batches(self, size: int, shuffle: bool = False) -> Iterator[dict[str, Tensor]]:
        """One pass. Shuffled batches are all full, so a few rows sit each pass out.

        With the column `person`, shuffled rows come two by two, of one person where they can.
        """
        paths = list(self._chosen)
        if shuffle and self._parts > 1:
            paths = [paths[index] for index in torch.randperm(len(paths))]
        for part in range(min(self._parts, len(paths))):
            columns = self._resident or self._read(paths[part :: self._parts])
            count = len(columns[self._columns[0]])
            order = (torch.randperm if shuffle else torch.arange)(count, device=self._device)
            if shuffle and "person" in columns:
                order = _two_by_two(order, columns["person"])
            for rows in torch.split(order, size):
                if len(rows) == size or not shuffle:
                    yield {name: column[rows] for name, column in columns.items()}

    def _read(self, paths: list[Path]) -> dict[str, Tensor]:
        starts = np.cumsum([0, *(self._counts[path] for path in paths)]).tolist()
        columns = {
            name: torch.from_numpy(column).new_empty(
                (starts[-1], *column.shape[1:]), device=self._device
            )
            for name, column in read_shard(paths[0], self._columns).items()
        }

        def fill(path: Path, start: int) -> None:
            for name, column in read_shard(path, self._columns).items():
                columns[name][start : start + self._counts[path]] = torch.from_numpy(
                    column[self._chosen[path]]
                )

        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            list(pool.map(fill, paths, starts))
        return columns


def _two_by_two(shuffled: Tensor, person: Tensor) -> Tensor:
    by_person = shuffled[person[shuffled].argsort(stable=True)]
    even = len(shuffled) // 2 * 2
    pairs = by_person[:even].view(-1, 2)[torch.randperm(even // 2, device=person.device)]
    return torch.cat([pairs.flatten(), by_person[even:]])
