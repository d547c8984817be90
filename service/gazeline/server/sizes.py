"""An image's area by its header. A file's length says little: a PNG of 7 kB can be huge."""

import io
import math
import struct

from PIL import Image

from gazeline.media.decode import FORMATS

_SEGMENT = struct.Struct(">HHxHH")
"""A JPEG segment's marker and length; in a start of frame, the height and width follow."""

_BASELINE_FRAME = 0xFFC0
_BEFORE_THE_FRAME = frozenset({0xFFC4, 0xFFDB, 0xFFDD, 0xFFFE, *range(0xFFE0, 0xFFF0)})
_MOST_SEGMENTS = 16


def pixels_in(image: bytes) -> int:
    """In any format, or 0 for a file that decoding will refuse."""
    try:
        with Image.open(io.BytesIO(image), formats=FORMATS) as opened:
            return math.prod(opened.size)
    except Exception:  # the decoders share no narrower type
        return 0


def pixels_in_plain_jpeg(image: bytes) -> int | None:
    """For a baseline JPEG, which is what cameras stream, in a bounded and far shorter time."""
    if not image.startswith(b"\xff\xd8"):
        return None
    at = 2
    for _ in range(_MOST_SEGMENTS):
        if at + _SEGMENT.size > len(image):
            break
        marker, length, height, width = _SEGMENT.unpack_from(image, at)
        if marker == _BASELINE_FRAME:
            return int(height * width)
        if marker not in _BEFORE_THE_FRAME:
            break
        at += 2 + length
    return None
