"""The `frames/` folder of a rendered set."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from gazeline_training.data.importers.samples import Photo
from gazeline_training.data.rows import OPEN, states_from_openness

_SKIN_TONES = ("light", "medium", "dark")


def read(folder: Path) -> list[Photo]:
    """Every frame, those with closed eyes or without a face included."""
    paths = sorted(folder.glob("[0-9]*.json"))
    return [_photo(folder, record) for path in paths for record in json.loads(path.read_bytes())]


def _photo(folder: Path, record: dict[str, Any]) -> Photo:
    path, person, face = folder / record["file"], str(record["person"]), record["face"]
    options = {"focal_px": record["focal_px"]}
    if face is None:
        return Photo(path, person, options=options, shows="no face")
    states = face.get("states") or states_from_openness(np.array(face["openness"])).tolist()
    return Photo(
        path,
        person,
        target_cm=np.array(face["target_cm"]),
        origin_cm=np.array(face["origin_cm"]),
        options=options,
        groups={
            "skin_tone": _SKIN_TONES[min(int(record["skin_tone"] * 3), 2)],
            "spectacles": "yes" if record["spectacles"] else "no",
        },
        shows="gaze" if OPEN in states else "closed eyes",
    )
