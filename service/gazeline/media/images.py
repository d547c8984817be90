"""What Python callers may pass as a picture."""

from os import PathLike
from pathlib import Path

import numpy as np
from PIL import Image

from gazeline.errors import UnsupportedImage
from gazeline.geometry.arrays import Pixels
from gazeline.media.decode import Picture, upright

ImageLike = str | PathLike[str] | bytes | Image.Image | Pixels
"""A file's path or its bytes, a PIL image, or a uint8 array in grey (h, w) or RGB (h, w, 3)."""


_DEPTHS = ((), (3,))


def file_or_picture(image: ImageLike) -> bytes | Picture:
    """A file's bytes, or the pixels of what is decoded already."""
    if isinstance(image, bytes):
        return image
    if isinstance(image, str | PathLike):
        return Path(image).read_bytes()
    if isinstance(image, Image.Image):
        return upright(image, colour=Image.getmodebase(image.mode) != "L")
    if not isinstance(image, np.ndarray):
        raise UnsupportedImage(
            f"{type(image).__name__} is no image. Give a path, bytes, a PIL image or an array."
        )
    if (
        image.dtype != np.uint8
        or not image.size
        or image.ndim < 2
        or image.shape[2:] not in _DEPTHS
    ):
        raise UnsupportedImage(
            f"The array is {image.dtype} {image.shape}. Give uint8, as (h, w) or RGB (h, w, 3)."
        )
    return Picture(np.ascontiguousarray(image))
