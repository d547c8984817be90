"""Times `gazeline predict` on inputs that it makes: `python benchmarks/files.py [--share 0.2]`."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import av
import numpy as np
from PIL import Image

from harness import FRAME, encoded


def scene(width: int, height: int) -> Image.Image:
    """The sample frame, cut to this shape and scaled up."""
    kept = FRAME.width * height / width
    top = (FRAME.height - kept) / 2
    return FRAME.resize((width, height), box=(0, top, FRAME.width, top + kept))


def video(path: Path, width: int, height: int, frames: int) -> Path:
    """H.264 of a swaying face with a camera's noise, at 4 bits a second for each pixel."""
    pixels, random = np.asarray(scene(width, height)), np.random.default_rng(0)
    noise = random.integers(0, 5, pixels.shape, np.uint8)
    with av.open(path, "w") as container:
        stream = container.add_stream("h264", rate=30, options={"preset": "superfast"})
        codec = stream.codec_context
        codec.width, codec.height, codec.bit_rate = width, height, 4 * width * height
        for index in range(frames):
            moved = np.roll(pixels, round(width / 100 * np.sin(index / 20)), 1)
            noisy = np.minimum(moved, 250) + np.roll(noise, 7 * index, 0)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(noisy, "rgb24")))
        container.mux(stream.encode())
    return path


def photos(folder: Path, width: int, height: int, count: int) -> Path:
    folder.mkdir()
    data = encoded(scene(width, height), quality=90)
    for index in range(count):
        (folder / f"{index:04}.jpg").write_bytes(data)
    return folder


def measure(name: str, path: Path, frames: int) -> None:
    """The whole command, with its start. The best of three runs counts."""
    command = [sys.executable, "-m", "gazeline", "predict", str(path), "--format", "csv"]
    runs = []
    for _ in range(3):
        cpu_s, wall_s = sum(os.times()[2:4]), time.perf_counter()
        done = subprocess.run(command, check=True, capture_output=True, text=True)
        runs.append((time.perf_counter() - wall_s, sum(os.times()[2:4]) - cpu_s))
        if done.stdout.count(",ok,") != frames:
            sys.exit(f"{name}: some frames got no gaze.")
    wall_s, cpu_s = min(runs)
    print(f"{name:28} {frames:6} {wall_s:8.2f} {cpu_s:8.2f} {frames / wall_s:10.1f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--share", type=float, default=1, help="Scales the counts of frames.")
    share = parser.parse_args().share
    print(f"{'':28} {'frames':>6} {'wall s':>8} {'CPU s':>8} {'frames/s':>10}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        measure("One photo, cold start", photos(folder / "one", 640, 480, 1) / "0000.jpg", 1)
        for name, make, size, most in (
            ("Photos, 640x480", photos, (640, 480), 1000),
            ("Photos, 12 megapixels", photos, (4000, 3000), 100),
            ("Video, 1080p", video, (1920, 1080), 600),
            ("Video, 4K", video, (3840, 2160), 200),
        ):
            count = max(round(most * share), 1)
            path = folder / (f"{size[0]}.mp4" if make is video else str(size[0]))
            measure(name, make(path, *size, count), count)


if __name__ == "__main__":
    main()
