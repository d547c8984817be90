"""Reads ICT-FaceKit (github.com/ICT-VGL/ICT-FaceKit, MIT), a linear model of the human head."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gazeline.geometry.arrays import Floats
from gazeline_training.cache import replacing

# Vertex ranges, from the kit's README.
SKIN = range(11248)
MOUTH = range(11248, 13294)
SOCKETS = range(13294, 14062)
TEETH = range(17039, 21451)

_NEUTRAL = "generic_neutral_mesh.obj"


@dataclass(frozen=True)
class FaceKit:
    """The head without its eyeballs, in mm.

    Attributes:
        neutral: (v, 3).
        triangles: (t, 3) vertex indices.
        identities: (100, v, 3) offsets, each one standard deviation of a mode.
        expressions: (e, v, 3) offsets, in the order of `expression_names`.
        landmarks: (68,) vertex indices, in Multi-PIE's order.
    """

    neutral: Floats
    triangles: Floats
    identities: Floats
    expressions: Floats
    expression_names: Floats
    landmarks: Floats

    @classmethod
    def read(cls, folder: Path) -> "FaceKit":
        """Parse a checkout of the kit, or its FaceXModel folder. This takes a few seconds."""
        if (folder / "FaceXModel").is_dir():
            folder = folder / "FaceXModel"
        if not (folder / _NEUTRAL).is_file():
            raise FileNotFoundError(
                f"{folder} holds no {_NEUTRAL}: name a checkout of "
                "https://github.com/ICT-VGL/ICT-FaceKit"
            )
        index = json.loads((folder / "vertex_indices.json").read_text())
        neutral = _vertices(folder / _NEUTRAL)
        shapes = sorted(path for path in folder.glob("*.obj") if path.name != _NEUTRAL)
        identities = [path for path in shapes if path.stem.startswith("identity")]
        expressions = [path for path in shapes if path not in identities]
        return cls(
            neutral,
            _triangles(folder / _NEUTRAL),
            np.array([_vertices(path) - neutral for path in identities], np.float16),
            np.array([_vertices(path) - neutral for path in expressions], np.float16),
            np.array([path.stem for path in expressions]),
            np.array(index["idx_to_landmark_verts"]),
        )

    def save(self, path: Path) -> None:
        """Pack the kit into one file that loads at once."""
        with replacing(path) as partial:
            np.savez_compressed(partial, **vars(self))

    @classmethod
    def open(cls, path: Path) -> "FaceKit":
        """The kit from its folder, or from a file that `save` wrote."""
        if not path.is_file():
            return cls.read(path)
        with np.load(path) as packed:
            return cls(**packed)


def _vertices(path: Path) -> Floats:
    rows = [line[2:] for line in path.read_text().splitlines() if line.startswith("v ")]
    centimetres = np.array(" ".join(rows[: TEETH.stop]).split(), np.float32)
    return centimetres.reshape(-1, 3) * 10


def _triangles(path: Path) -> Floats:
    polygons = [
        [int(corner.partition("/")[0]) - 1 for corner in line.split()[1:]]
        for line in path.read_text().splitlines()
        if line.startswith("f ")
    ]
    fans = np.array([(p[0], p[i], p[i + 1]) for p in polygons for i in range(1, len(p) - 1)])
    kept: Floats = fans[fans.max(1) < TEETH.stop]
    return kept
