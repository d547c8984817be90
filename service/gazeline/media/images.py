"""What Python callers may pass as a picture."""

from os import PathLike

import numpy as np

from gazeline.errors import UnsupportedImage
from gazeline.geometry.arrays import Pixels

ImageLike = str | PathLike[str] | bytes | Pixels
"""A file's path or its bytes, or a uint8 array in grey (h, w) or RGB (h, w, 3)."""


def checked_array(image: Pixels) -> Pixels:
    """The array, contiguous, or `UnsupportedImage`."""
    grey_or_rgb = image.ndim == 2 or image.shape[2:] == (3,)
    if image.dtype != np.uint8 or not image.size or not grey_or_rgb:
        raise UnsupportedImage(
            f"The array is {image.dtype} {image.shape}. Give uint8, as (h, w) or RGB (h, w, 3)."
        )
    return np.ascontiguousarray(image)
