"""From an image file's bytes to upright pixels."""

import io
import math
import struct
import threading
import zlib
from collections.abc import Iterator
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass
from numbers import Real

import cv2
import numpy as np
import pi_heif
from PIL import Image, UnidentifiedImageError
from PIL.ExifTags import IFD, Base
from PIL.PngImagePlugin import PngImageFile

from gazeline.errors import DamagedImage, NoImage, TooManyPixels, UnsupportedImage
from gazeline.geometry.arrays import Pixels

pi_heif.register_heif_opener(
    thumbnails=False, depth_images=False, aux_images=False, decode_threads=1
)
# Once freed, Pillow's usual blocks of 16 MB would stay with the allocator of each thread.
Image.core.set_block_size(2**28)  # type: ignore[attr-defined]

FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "AVIF", "HEIF")
LONGEST_SIDE_PX = 65_535

_LARGE_PIXELS = 4096 * 4096
_LARGE_TURN = threading.Lock()
"""A decoder needs up to 16 bytes a pixel, so large images take turns, and are read in bands."""

_BAND_ROWS = 64

_HOW_TO_SEND = (
    "Send the file's own bytes, not base64, JSON or a URL: "
    "`curl --data-binary @photo.jpg` or `curl -F image=@photo.jpg`."
)
_SIDEWAYS = (5, 6, 7, 8)
_FLIPS: dict[object, int] = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}
"""By EXIF orientation, the `cv2.flip` that remains once a sideways image is transposed."""


@dataclass(frozen=True)
class Picture:
    """An upright image.

    Attributes:
        pixels: grey or RGB.
        focal_35mm: the lens according to EXIF, as a focal length in mm on 35 mm film.
    """

    pixels: Pixels
    focal_35mm: float | None = None

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.pixels.shape[1], self.pixels.shape[0]


def decode(data: bytes, max_pixels: int, *, colour: bool = False) -> Picture:
    """The first image in a file. Its size is checked before any pixel is decoded."""
    if not data:
        raise NoImage(f"The image is empty. {_HOW_TO_SEND}")
    try:
        with Image.open(io.BytesIO(data), formats=FORMATS) as image:
            if math.prod(image.size) > max_pixels or max(image.size) > LONGEST_SIDE_PX:
                raise Image.DecompressionBombError
            mode, large = "RGB" if colour else "L", math.prod(image.size) > _LARGE_PIXELS
            image.draft(mode, None)  # a JPEG's decoder then skips the colour
            with _LARGE_TURN if large else nullcontext(), closing(image):
                pixels = _in_bands(image, data, mode) if large else _at_once(image, mode)
                orientation, focal_35mm = _exif(image)
    except Image.DecompressionBombError:
        raise TooManyPixels(
            f"The image has over {max_pixels:,} pixels, or over {LONGEST_SIDE_PX:,} on a side. "
            "Scale it down."
        ) from None
    except UnidentifiedImageError:
        raise UnsupportedImage(
            f"This does not start like an image in one of {', '.join(FORMATS)}. {_HOW_TO_SEND}"
        ) from None
    except Exception as error:  # the decoders share no narrower type
        raise DamagedImage("The image is damaged or cut short. Send the whole file.") from error
    if orientation in _SIDEWAYS:
        pixels = cv2.transpose(pixels)
    if orientation in _FLIPS:
        pixels = cv2.flip(pixels, _FLIPS[orientation])
    return Picture(pixels, focal_35mm)


def _at_once(image: Image.Image, mode: str) -> Pixels:
    image = _eight_bit(image)
    return np.asarray(image if image.mode == mode else image.convert(mode))


def _in_bands(image: Image.Image, data: bytes, mode: str) -> Pixels:
    if _is_plain_png(image):
        bands = _png_bands(image, data)
    else:
        image.load()  # which turns a TIFF upright, and so may change its size
        bands = _bands(_eight_bit(image))
    width, height = image.size
    pixels = np.empty((height, width) if mode == "L" else (height, width, 3), np.uint8)
    for top, band in zip(range(0, height, _BAND_ROWS), bands, strict=True):
        pixels[top : top + _BAND_ROWS] = np.asarray(band.convert(mode))
    return pixels


def _bands(image: Image.Image) -> Iterator[Image.Image]:
    for top in range(0, image.height, _BAND_ROWS):
        yield image.crop((0, top, image.width, min(top + _BAND_ROWS, image.height)))


def _is_plain_png(image: Image.Image) -> bool:
    """In 8-bit colour and not interlaced, as large PNG files are."""
    if not isinstance(image, PngImageFile) or image.info.get("interlace"):
        return False
    return image.tile[0].args in ("RGB", "RGBA")


def _png_bands(image: Image.Image, data: bytes) -> Iterator[Image.Image]:
    """Pillow would hold it whole. Each band is decoded under the row above, which it refers to."""
    inflater, compressed = zlib.decompressobj(), io.BytesIO()
    image.info.setdefault("exif", b"")  # or Pillow would decode it all, in search of one
    for kind, content in _png_chunks(data):
        if kind == b"IDAT":
            compressed.write(content)
        elif kind == b"eXIf":
            image.info["exif"] = bytes(content)
    compressed.seek(0)
    above = bytes(image.width * len(image.mode))
    for top in range(0, image.height, _BAND_ROWS):
        height = 1 + min(_BAND_ROWS, image.height - top)
        rows = bytearray(b"\0" + above)
        while missing := height * (1 + len(above)) - len(rows):
            more = inflater.unconsumed_tail or compressed.read(65_536)
            inflated = inflater.decompress(more, missing)
            if not inflated and (inflater.eof or not more):
                raise EOFError
            rows += inflated
        size = image.width, height
        band = Image.frombytes(image.mode, size, zlib.compress(rows, 0), "zip", image.mode)
        above = band.crop((0, height - 1, *size)).tobytes()
        yield band.crop((0, 1, *size))


def _png_chunks(data: bytes) -> Iterator[tuple[bytes, memoryview]]:
    at = 8
    while at + 8 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, at)
        yield kind, memoryview(data)[at + 8 : at + 8 + length]
        at += 12 + length


def _exif(image: Image.Image) -> tuple[object, float | None]:
    """The orientation and the 35 mm focal length. A damaged block counts as none."""
    orientation = focal = None
    with suppress(Exception):
        exif = image.getexif()
        orientation = exif.get(Base.Orientation)
        focal = exif.get_ifd(IFD.Exif).get(Base.FocalLengthIn35mmFilm)
    return orientation, float(focal) if isinstance(focal, Real) else None


def _eight_bit(image: Image.Image) -> Image.Image:
    """Deep grey stretched over 0..255, where Pillow's own conversion would clip it."""
    if not image.mode.startswith(("I", "F")):
        return image
    deep = np.asarray(image)
    deep = deep.astype(deep.dtype.newbyteorder("="), copy=False)
    grey = np.empty(deep.shape, np.uint8)
    return Image.fromarray(cv2.normalize(deep, grey, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U))
