"""A real portrait (NASA's of Eileen Collins, public domain), and ways to compare answers."""

import io
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.ExifTags import Base
from skimage import data

from gazeline.geometry.directions import degrees_between

PORTRAIT = Image.fromarray(data.astronaut()[:256, 96:352]).resize(
    (512, 512), Image.Resampling.BICUBIC
)
EYE_CORNERS = np.array([[197, 202], [234, 206], [284, 209], [321, 209]], float)
EYE_CENTRES = EYE_CORNERS.reshape(2, 2, 2).mean(1)


def encoded(image, kind="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


PNG = encoded(PORTRAIT)
JPEG = encoded(PORTRAIT, "JPEG", quality=95)


def without_huffman_tables(jpeg):
    """As webcams send their frames, which rely on the standard tables."""
    return jpeg[: jpeg.index(b"\xff\xc4")] + jpeg[jpeg.index(b"\xff\xda") :]


def sixteen_bits(byte_order):
    deep = np.asarray(PORTRAIT.convert("L")).astype(np.uint16) * 257
    return Image.fromarray(deep.astype(f"{byte_order}u2"))


STORED_FOR = {
    1: lambda upright: upright,
    2: np.fliplr,
    3: lambda upright: np.rot90(upright, 2),
    4: np.flipud,
    5: lambda upright: upright.swapaxes(0, 1),
    6: np.rot90,
    7: lambda upright: np.rot90(upright, 2).swapaxes(0, 1),
    8: lambda upright: np.rot90(upright, -1),
}


def turned(upright, orientation, kind, **options):
    """A file that shows these pixels once its EXIF orientation is applied."""
    exif = Image.Exif()
    exif[Base.Orientation] = orientation
    stored = Image.fromarray(STORED_FOR[orientation](np.asarray(upright)))
    return encoded(stored, kind, exif=exif, **options)


FILES = {
    **{f"orientation {n}": partial(turned, PORTRAIT, n, "JPEG", quality=95) for n in STORED_FOR},
    "jpeg": lambda: JPEG,
    "progressive jpeg": lambda: encoded(PORTRAIT, "JPEG", quality=95, progressive=True),
    "grey jpeg": lambda: encoded(PORTRAIT.convert("L"), "JPEG", quality=95),
    "cmyk jpeg": lambda: encoded(PORTRAIT.convert("CMYK"), "JPEG", quality=95),
    "damaged exif": lambda: encoded(PORTRAIT, "JPEG", quality=95, exif=b"Exif\0\0nonsense"),
    "multi-picture jpeg": lambda: encoded(
        PORTRAIT, "MPO", quality=95, save_all=True, append_images=[PORTRAIT.reduce(4)]
    ),
    "mjpeg": lambda: without_huffman_tables(JPEG),
    "alpha png": lambda: encoded(PORTRAIT.convert("RGBA")),
    "palette png": lambda: encoded(PORTRAIT.quantize()),
    "16-bit png": lambda: encoded(sixteen_bits("<")),
    "webp": lambda: encoded(PORTRAIT, "WEBP", quality=95),
    "heic": Path(__file__).with_name("portrait.heic").read_bytes,
    "avif": lambda: encoded(PORTRAIT, "AVIF", quality=90, speed=10),
    "bmp": lambda: encoded(PORTRAIT, "BMP"),
    "tiff": lambda: encoded(PORTRAIT, "TIFF", compression="tiff_lzw"),
    "big-endian 16-bit tiff": lambda: encoded(sixteen_bits(">"), "TIFF"),
    "gif": lambda: encoded(PORTRAIT, "GIF"),
}
LOSES_DETAIL = {"palette png", "gif", "webp", "heic", "avif"}


def commas(numbers):
    return ",".join(str(number) for number in np.ravel(numbers))


def eye_centres(face):
    return np.array([face["eyes"][side]["center_px"] for side in ("right", "left")])


def degrees_apart(face, other):
    return degrees_between(np.array(face["gaze"]["vector"]), np.array(other["gaze"]["vector"]))
