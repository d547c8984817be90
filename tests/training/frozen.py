"""A small rendered set that never changes, stored with its pictures as JPEG.

gazeline-train render ICT-FaceKit set/ --eyes 0 --faces 128 --frames 0 --seed 99
python tests/training/frozen.py set/
"""

import json
import sys
from pathlib import Path

import cv2
import numpy as np

from gazeline_training.data.rows import read_shard, shard_paths, write_shard

FILE = Path(__file__).with_name("frozen.npz")
KINDS = ("eyes", "crops", "faces")


def freeze(folder):
    stored = {}
    for kind in KINDS:
        shards = [read_shard(path) for path in shard_paths(folder, kind)]
        for name in shards[0]:
            column = np.concatenate([shard[name] for shard in shards])
            if name.startswith("image"):
                stored[f"{kind}.{name}.shape"] = np.array(column.shape)
                strip = column.reshape(-1, *column.shape[-1 if kind == "eyes" else -2 :])
                column = cv2.imencode(".jpg", strip, [cv2.IMWRITE_JPEG_QUALITY, 85])[1]
            stored[f"{kind}.{name}"] = column
    np.savez_compressed(FILE, **stored)


def thaw(folder):
    with np.load(FILE) as stored:
        for kind in KINDS:
            names = [n.split(".")[1] for n in stored if n.startswith(kind) and n.count(".") == 1]
            columns = {name: stored[f"{kind}.{name}"] for name in names}
            [name] = (name for name in names if name.startswith("image"))
            strip = cv2.imdecode(columns[name], cv2.IMREAD_UNCHANGED)
            columns[name] = strip.reshape(stored[f"{kind}.{name}.shape"])
            rows = [
                dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
            ]
            write_shard(folder / kind / "0.npz", rows)
    (folder / "set.json").write_text(json.dumps({"source": "renders", "seed": 99, "crop_px": 64}))
    return folder


if __name__ == "__main__":
    freeze(Path(sys.argv[1]))
