"""A user's own frames, with a CSV file that says where each one looks."""

from pathlib import Path

import numpy as np

from gazeline.geometry.arrays import Floats
from gazeline.geometry.directions import vector_from_angles
from gazeline.geometry.screen import Screen
from gazeline.offline.table import Line, read_table
from gazeline_training.data.importers.samples import Photo, target_from_point
from gazeline_training.data.splits import Split

_TARGETS = (("x_cm", "y_cm"), ("pitch_deg", "yaw_deg"), ("x_px", "y_px"))
_SPLITS: dict[str, Split] = {"train": "train", "val": "val", "validation": "val", "test": "test"}


def read(path: Path, screen: Screen | None = None) -> list[Photo]:
    """The frames that the file lists, by paths from its own folder."""
    photos: dict[Path, Photo] = {}
    for line in read_table(path, "file"):
        photo = _photo(line, path.parent, screen)
        if photo.path in photos:
            raise line.fault(f"{line.cells['file']} is listed twice: delete one of its rows")
        photos[photo.path] = photo
    return list(photos.values())


def _photo(line: Line, folder: Path, screen: Screen | None) -> Photo:
    path = folder / line.text("file").replace("\\", "/")
    if not path.is_file():
        raise line.fault(f"there is no file {line.cells['file']!r} in {folder}")
    target_cm, direction = _label(line, screen)
    return Photo(
        path,
        " ".join(line.text("person").lower().split()) if "person" in line.cells else "someone",
        target_cm,
        direction,
        options=_options(line),
        split=_split(line),
        groups=_groups(line),
    )


def _label(line: Line, screen: Screen | None) -> tuple[Floats | None, Floats | None]:
    """A target or a direction, from the first pair of columns that the row fills."""
    pairs = [pair for pair in _TARGETS if all(name in line.cells for name in pair)]
    if not pairs:
        choices = ", or ".join(" and ".join(pair) for pair in _TARGETS)
        raise line.fault(f"the header names no target: it needs the columns {choices}")
    a, b = next((pair for pair in pairs if any(line.cells[name] for name in pair)), pairs[0])
    if a == "x_cm":
        return target_from_point(line.number(a, 500), line.number(b, 500)), None
    if a == "pitch_deg":
        return None, vector_from_angles(line.number(a, 90), line.number(b, 90))
    if screen is None:
        raise line.fault("targets in pixels need --screen-cm and --screen-px")
    return screen.in_camera(np.array([line.number(a, 100_000), line.number(b, 100_000)])), None


def _options(line: Line) -> dict[str, object]:
    options: dict[str, object] = {}
    if line.cells.get("focal_px"):
        options["focal_px"] = line.number("focal_px", 1_000_000)
    elif line.cells.get("fov_deg"):
        options["fov_deg"] = line.number("fov_deg", 160)
    if line.cells.get("mirrored"):
        options["mirrored"] = line.flag("mirrored")
    return options


def _split(line: Line) -> Split | None:
    if word := line.cells.get("split", "").lower():
        if word not in _SPLITS:
            raise line.fault(f"split is {line.cells['split']!r}: give train, val or test")
        return _SPLITS[word]
    return None


def _groups(line: Line) -> dict[str, str]:
    groups = {}
    if tone := line.cells.get("skin_tone"):
        groups["skin_tone"] = tone.lower()
    if line.cells.get("spectacles"):
        groups["spectacles"] = "yes" if line.flag("spectacles") else "no"
    return groups
