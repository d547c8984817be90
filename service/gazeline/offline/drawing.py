"""An answer drawn on its picture."""

import math
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from gazeline.errors import BadOption
from gazeline.geometry.arrays import Floats, Pixels
from gazeline.geometry.camera import Camera
from gazeline.media.decode import decode
from gazeline.media.frame import Frame, make_frame
from gazeline.schema.answer import Answer, FaceAnswer, GazeRay, TrackedAnswer
from gazeline.schema.options import Options

_ARROW_CM = 12.0
_GAZE, _BOX, _EYEBALL, _IRIS = (255, 64, 64), (255, 255, 255), (64, 255, 128), (64, 192, 255)


def draw(frame: Frame, answer: Answer | TrackedAnswer) -> Pixels:
    """An RGB frame's picture as it was sent, with boxes, outlines and an arrow on each open eye."""
    canvas = frame.pixels.copy()
    for face in answer["faces"]:
        _draw_face(canvas, frame, face)
    return cv2.flip(canvas, 1) if frame.mirrored else canvas


def save_drawing(path: Path, data: bytes, options: Options, answer: Answer) -> None:
    """Write the image in `data` with its answer drawn, in the format that the suffix names."""
    if Image.registered_extensions().get(path.suffix.lower()) not in Image.SAVE:
        raise BadOption(f"{path.name!r} names no image format. End it in .jpg or .png.")
    picture = decode(data, answer["image"]["width"] * answer["image"]["height"], colour=True)
    Image.fromarray(draw(make_frame(picture, options), answer)).save(path)


def _draw_face(canvas: Pixels, frame: Frame, face: FaceAnswer) -> None:
    eyes = face["eyes"]["right"], face["eyes"]["left"]
    centres_px = frame.from_sent(np.array([eye["center_px"] for eye in eyes]))
    pen = max(round(math.dist(*centres_px) / 60), 1)

    def polygon(sent_px: Sequence[Sequence[float]], colour: tuple[int, int, int]) -> None:
        points = frame.from_sent(np.reshape(sent_px, (-1, 2))).round().astype(np.int32)
        cv2.polylines(canvas, [points], True, colour, pen, cv2.LINE_AA)

    if box := face["box"]:
        x0, y0, x1, y1 = box["x"], box["y"], box["x"] + box["width"], box["y"] + box["height"]
        polygon([(x0, y0), (x1, y0), (x1, y1), (x0, y1)], _BOX)
    for eye, centre_px in zip(eyes, centres_px, strict=True):
        if masks := eye.get("masks"):
            polygon(masks["eyeball"], _EYEBALL)
            polygon(masks["iris"], _IRIS)
        if eye["open"] and (gaze := face["gaze"]):
            start, tip = _whole(centre_px), _whole(centre_px + _arrow_px(frame.camera, gaze))
            cv2.arrowedLine(canvas, start, tip, _GAZE, 2 * pen, cv2.LINE_AA, tipLength=0.25)


def _arrow_px(camera: Camera, gaze: GazeRay) -> Floats:
    """(2,), the start of the ray as the camera sees it: nothing for a look into the lens."""
    origin_cm = np.array(gaze["origin_cm"])
    tip_cm = origin_cm + min(_ARROW_CM, origin_cm[2] / 2) * np.array(gaze["vector"])
    arrow: Floats = camera.project(tip_cm) - camera.project(origin_cm)
    return arrow


def _whole(point_px: Floats) -> tuple[int, int]:
    return round(point_px[0]), round(point_px[1])
