"""Rendered frames of known gaze; tests/frames/make.py makes them."""

import io
import json
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

FOLDER = Path(__file__).parents[1] / "frames"
TRUTH = json.loads((FOLDER / "labels.json").read_text())


def frame(name):
    return (FOLDER / f"{name}.jpg").read_bytes()


def opened(name):
    return Image.open(io.BytesIO(frame(name)))


def in_dark_glasses(name, lens_px=(29, 21)):
    """Lenses that show a blotchy room in place of the eyes."""
    image = opened(name)
    blotches = np.random.default_rng(0).integers(5, 45, (60, 80), np.uint8)
    room = Image.fromarray(blotches).resize(image.size, Image.Resampling.BICUBIC)
    lenses, (across, down) = Image.new("1", image.size), lens_px
    for x, y in np.reshape(TRUTH[name]["eye_corners_px"], (2, 2, 2)).mean(1):
        ImageDraw.Draw(lenses).ellipse((x - across, y + 2 - down, x + across, y + 2 + down), 1)
    image.paste(room, mask=lenses)
    return image
