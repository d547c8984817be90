"""Times each kind of request against a worker of its own: `python benchmarks/photos.py`."""

import json
import statistics
import subprocess
import sys
import timeit
from functools import partial

import numpy as np
from PIL import Image

from harness import FRAME, Service, encoded, group, serving


def calibration(service: Service) -> str:
    """A string of full length."""
    [face] = service.ask("/gaze", encoded(FRAME))[1]["faces"]
    samples = [{"face": face, "target": {"x_cm": n / 100, "y_cm": -5}} for n in range(100)]
    _, report = service.ask("/calibration", json.dumps({"samples": samples}).encode())
    return str(report["calibration"])


def main() -> None:
    frame, texture = encoded(FRAME), np.random.default_rng(0).integers(0, 255, (75, 100), np.uint8)
    with serving() as service:
        for name, query, image, faces in (
            ("640x480", "", frame, 1),
            ("calibrated", f"calibration={calibration(service)}", frame, 1),
            ("masks=true", "masks=true", frame, 1),
            ("model=itracker", "model=itracker", frame, 1),
            ("projection=fisheye", "projection=fisheye&fov_deg=90", frame, 1),
            ("32 faces", "max_faces=32", encoded(group(8, 4)), 32),
            ("12 megapixels", "", encoded(FRAME.resize((4000, 3000))), 1),
            (
                "12 megapixels, no face",
                "",
                encoded(Image.fromarray(texture).resize((4000, 3000))),
                0,
            ),
            ("64 megapixels, blank PNG", "", encoded(Image.new("1", (8000, 8000)), "PNG"), 0),
        ):
            ask = partial(service.ask, f"/gaze?{query}", image)
            if len(ask()[1]["faces"]) != faces:
                sys.exit(f"{name}: the answer does not hold {faces} faces.")
            seconds = timeit.repeat(ask, number=1, repeat=51 if image is frame else 7)
            print(f"{name:28} {1000 * statistics.median(seconds):8.1f} ms")
    for script in ("pass", "import gazeline"):
        run = partial(subprocess.run, [sys.executable, "-c", script], check=True)
        print(f"python -c {script!r:18} {1000 * min(timeit.repeat(run, number=1)):8.1f} ms")


if __name__ == "__main__":
    main()
