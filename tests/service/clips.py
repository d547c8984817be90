"""Clips put together from rendered poses, which tests/frames/make_clip.py makes."""

from fractions import Fraction
from functools import cache

import av
import cv2
import numpy as np

from frames import FOLDER

FRAME_MS = 1000 / 30
OPTIONS = {"focal_px": 520, "screen_cm": (34.5, 19.4), "screen_px": (1920, 1080)}
DOTS = [(x, y) for y in (90, 540, 990) for x in (160, 960, 1760)]
CENTRE = (960, 540)
H264 = {"crf": "20", "preset": "veryfast", "x264-params": "mbtree=0"}  # or the file varies by run
BLINK = ["half-closed", "closed", "closed", "closed", "half-closed"]


@cache
def pose(name):
    """A dot that the sitter looks at, or the name of another pose; None is an empty room."""
    if name is None:
        return np.full_like(pose(CENTRE), 90)
    name = name if isinstance(name, str) else "{}-{}".format(*name)
    return cv2.imread(FOLDER / f"clip/{name}.jpg", cv2.IMREAD_GRAYSCALE)


def filmed(poses, seed=0):
    """The poses as a webcam sees them: with a slight sway, and fresh noise in each frame."""
    random = np.random.default_rng(seed)
    for index, name in enumerate(poses):
        shift = np.array([[1, 0, 2 * np.sin(index / 25)], [0, 1, np.cos(index / 40)]])
        swayed = cv2.warpAffine(pose(name), shift, (480, 360), borderMode=cv2.BORDER_REPLICATE)
        noisy = swayed + 4 * random.standard_normal(swayed.shape, np.float32)
        yield noisy.clip(0, 255).astype(np.uint8)


def room(*people):
    """A wide frame with a head for each (pose, x_px, scale). Later ones stand in front."""
    canvas = np.full((360, 900), 40, np.uint8)
    for name, x_px, scale in people:
        head = cv2.resize(pose(name)[50:310, 155:325], None, fx=scale, fy=scale)
        top, left = 180 - len(head) // 2, x_px - head.shape[1] // 2
        canvas[top : top + len(head), left : left + head.shape[1]] = head
    return canvas


def jpeg(pixels):
    return cv2.imencode(".jpg", pixels)[1].tobytes()


def record(path, frames, times_ms=None, codec="h264", rotation=0, flip=False, **muxing):
    """Writes a video. `rotation`, anticlockwise, and `flip` are what a player must then do."""
    frames = list(frames)
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w", options=muxing) as container:
        quality = H264 if codec == "h264" else {}
        stream = container.add_stream(codec, rate=30, options=quality)
        stream.codec_context.height, stream.codec_context.width = frames[0].shape
        if times_ms:
            stream.codec_context.time_base = Fraction(1, 1000)
        if rotation or flip:
            stream.set_display_rotation(rotation, hflip=flip)
        for index, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "gray")
            frame.pts = times_ms[index] if times_ms else index
            frame.time_base = Fraction(1, 1000 if times_ms else 30)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path
