"""Tells a data set by its layout, and reads it with its loader."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from gazeline.geometry.screen import Screen
from gazeline_training.data.importers import (
    gazecapture,
    mpiifacegaze,
    mpiigaze,
    own,
    rendered,
    unityeyes,
)
from gazeline_training.data.importers.samples import CutEye, Photo

Sample = Photo | CutEye

_LAYOUTS: dict[str, tuple[str, Callable[[Path], Sequence[Sample]]]] = {
    "MPIIGaze": ("Data/Normalized/p??", mpiigaze.read),
    "MPIIFaceGaze": ("p??/p??.txt", mpiifacegaze.read),
    "GazeCapture": ("*/dotInfo.json", gazecapture.read),
    "rendered frames": ("[0-9]*-0.jpg", rendered.read),
    "UnityEyes": ("[0-9]*.json", unityeyes.read),
}
_INNER_FOLDERS = ("", "frames", "imgs", "Data")
_LENS = {"focal_px", "fov_deg"}


@dataclass(frozen=True)
class Source:
    """A data set as it was read, and what a model's description calls it."""

    name: str
    samples: Sequence[Sample]


def read_source(
    path: Path, options: Mapping[str, object] | None = None, screen: Screen | None = None
) -> Source:
    """Read a folder or a CSV file. `options` describe the camera where the set itself does not."""
    source = _read(path, screen)
    if not source.samples:
        raise ValueError(f"{path} lists no frames")
    return replace(source, samples=[_with_options(one, options or {}) for one in source.samples])


def _read(path: Path, screen: Screen | None) -> Source:
    if not path.is_dir():
        return Source("the user's own frames", own.read(path, screen))
    tables = sorted(path.glob("[!.]*.[cC][sS][vV]"))
    if len(tables) == 1:
        return _read(tables[0], screen)
    if tables:
        raise ValueError(f"{path} holds {len(tables)} CSV files: name the one with the targets")
    for folder in (path / inner for inner in _INNER_FOLDERS):
        for name, (pattern, read) in _LAYOUTS.items():
            if any(folder.glob(pattern)):
                try:
                    return Source(name, read(folder))
                except (LookupError, TypeError, ValueError) as error:
                    raise ValueError(
                        f"{folder} looks like {name}, but its labels cannot be read: {error!r}"
                    ) from error
    raise FileNotFoundError(
        f"{path} holds no CSV file of targets, and is not laid out as {', '.join(_LAYOUTS)}"
    )


def _with_options(sample: Sample, options: Mapping[str, object]) -> Sample:
    if isinstance(sample, CutEye) or not options:
        return sample
    has_lens = _LENS & set(sample.options)
    kept = {name: value for name, value in options.items() if not (has_lens and name in _LENS)}
    return replace(sample, options={**kept, **sample.options})
