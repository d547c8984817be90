"""The rows that training reads, whether they were rendered or photographed.

A set is a folder with one subfolder for each kind of row, and each subfolder holds shards: `.npz`
files of equally long columns. Pictures are cut by the gateway's own code, with a margin, so that
training can move the crop about. Every row names its `person`, and splits never divide one.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from gazeline.faces.face import Face
from gazeline.geometry.arrays import Floats, Pixels
from gazeline.geometry.view import View
from gazeline.models.eye_patches import flip_pixels, flip_vectors
from gazeline.models.eye_state import OPEN_FROM_CM
from gazeline.models.face_crops import Framing
from gazeline_training.cache import replacing

Kind = Literal["eyes", "faces", "crops"]
Row = dict[str, Any]

FORMAT = 1

OPEN, CLOSED, HIDDEN, UNKNOWN = 0, 1, 2, -1
"""An eye's `state`. The first three are also the order of the networks' chances."""

EYE_VIEW_SIZE = (96, 64)
FACE_VIEW_PX, FACE_VIEW_CM = 192, 32.0


def crop_margin(crop_px: int) -> int:
    """The margin that iTracker's crops are stored with, on each side."""
    return crop_px // 8


def eye_row(
    grey: Pixels,
    gaze: Floats,
    nose: Floats,
    openness: float,
    left: bool,
    masks: Pixels | None = None,
) -> Row:
    """One eye, for AERI and MSGazeNet. A left eye is flipped, as the gateway flips it.

    Args:
        grey: the normalised view, of `EYE_VIEW_SIZE` and not yet equalised.
        gaze: (3,) in that view's frame; `nose` likewise, or zeros if the head's pose is unknown.
        masks: (2, h, w) of the visible eyeball and the iris, which only AERI needs.
    """
    row = {
        "image": flip_pixels(grey, left),
        "gaze": flip_vectors(gaze, left),
        "nose": flip_vectors(nose, left),
        "openness": openness,
    }
    return row if masks is None else row | {"masks": flip_pixels(masks, left)}


def face_row(rgb: Pixels, view: View, face: Face, states: Floats | None = None) -> Row:
    """One face in its `view_of_face`, of `FACE_VIEW_PX` and `FACE_VIEW_CM`."""
    if face.landmarks_px is None or face.head is None:
        raise ValueError("the face network learns from landmarks and a head pose")
    return {
        "image": rgb,
        "present": 1.0,
        "landmarks": view.from_image(face.landmarks_px),
        "view_from_head": view.view_from_camera @ face.head.camera_from_head,
        "openness": face.openness,
        "state": states_from_openness(np.asarray(face.openness)) if states is None else states,
    }


def faceless_row(rgb: Pixels) -> Row:
    """A picture that the face network must turn down."""
    return {
        "image": rgb,
        "present": 0.0,
        "landmarks": np.zeros((68, 2)),
        "view_from_head": np.eye(3),
        "openness": np.zeros(2),
        "state": np.full(2, HIDDEN),
    }


def crops_row(pictures: Sequence[Pixels], framing: Framing, gaze: Floats) -> Row:
    """A framing's three views in RGB, for iTracker; `gaze` is in the camera's frame."""
    return {"images": np.stack(pictures), "grid": framing.grid, "point": framing.point_of(gaze)}


def write_shard(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    """Store rows that have the same columns."""
    columns: dict[str, Any] = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    narrowed = {n: c.astype(np.float32) if c.dtype == float else c for n, c in columns.items()}
    with replacing(path) as partial:
        np.savez(partial, format=FORMAT, **narrowed)


def read_shard(path: Path, names: Sequence[str] | None = None) -> dict[str, Floats]:
    """A shard's columns, or only those named."""
    with np.load(path) as shard:
        if shard["format"] != FORMAT:
            raise ValueError(f"{path} has format {shard['format']}; this release reads {FORMAT}")
        wanted = names or [name for name in shard if name != "format"]
        known = _lid_labels(shard) if "state" not in shard else {}
        if missing := [name for name in wanted if name not in shard and name not in known]:
            raise ValueError(f"{path} has no {' and no '.join(missing)}, which this network needs")
        return {name: shard[name] if name in shard else known[name] for name in wanted} | (
            {} if names else known
        )


def states_from_openness(openness: Floats) -> Floats:
    """Open or closed, for labels or weights that give only the gap between the lids."""
    return np.where(openness >= OPEN_FROM_CM, OPEN, CLOSED)


def _lid_labels(shard: Mapping[str, Floats]) -> dict[str, Floats]:
    """The states of rows that were stored without, as far as they are known."""
    if "openness" in shard:
        return {"state": states_from_openness(shard["openness"])}
    if "point" in shard:
        shape = shard["point"].shape
        return {"state": np.full(shape, UNKNOWN), "openness": np.zeros(shape, np.float32)}
    return {}


def shard_paths(folder: Path, kind: Kind) -> list[Path]:
    """The finished shards of one kind in a set."""
    return sorted((folder / kind).glob("[!.]*.npz"))
