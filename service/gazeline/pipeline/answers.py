"""From looks to the answer: back to the caller's pixels, and rounded."""

from collections.abc import Sequence

import numpy as np

from gazeline.calibration.reading import write_raw
from gazeline.calibration.setup import Setup
from gazeline.faces.face import Face
from gazeline.geometry.directions import HeadPose, angles_from_vector, point_on_camera_plane
from gazeline.geometry.ray import Ray
from gazeline.geometry.screen import Screen
from gazeline.media.frame import Frame
from gazeline.models.estimate import Eye
from gazeline.pipeline.look import Look
from gazeline.schema.answer import (
    Answer,
    Box,
    EyeAnswer,
    FaceAnswer,
    GazeRay,
    Head,
    Point,
    ScreenPoint,
)


def describe(frame: Frame, setup: Setup, looks: Sequence[Look]) -> Answer:
    """The answer for one frame."""
    width, height = frame.picture.size
    return {
        "model": setup.model,
        "image": {"width": width, "height": height},
        "camera": {"focal_px": round(frame.lens.focal_px, 1), "source": frame.lens_source},
        "faces": [_face(frame, setup, look) for look in looks],
    }


def describe_point(ray: Ray) -> Point | None:
    """The field `point` for any ray."""
    point = point_on_camera_plane(ray.origin_cm, ray.direction)
    return {"x_cm": round(point[0], 2), "y_cm": round(point[1], 2)} if point else None


def describe_pixel(ray: Ray, screen: Screen) -> ScreenPoint | None:
    """The field `screen` for any ray that has a `point`."""
    if (pixel := screen.pixel_of(ray)) is None:
        return None
    x_px, y_px = round(pixel[0], 1), round(pixel[1], 1)
    return {"x_px": x_px, "y_px": y_px, "inside": screen.shows(x_px, y_px)}


def _face(frame: Frame, setup: Setup, look: Look) -> FaceAnswer:
    face, ray = look.estimate.face, look.ray
    right_px, left_px = frame.to_sent(face.eye_centres_px).round(1).tolist()
    answer: FaceAnswer = {
        "box": _box(frame, face),
        "confidence": None if face.confidence is None else round(float(face.confidence), 3),
        "gaze": _ray(ray) if ray else None,
        "point": describe_point(ray) if ray else None,
        "head": _head(face.head) if face.head else None,
        "eyes": {
            "left": _eye(frame, look.estimate.left, left_px),
            "right": _eye(frame, look.estimate.right, right_px),
        },
        "calibrated": look.calibrated,
        "raw": write_raw(look.reading, setup) if look.reading else None,
    }
    if look.screen:
        answer["screen"] = describe_pixel(ray, look.screen) if ray and answer["point"] else None
    return answer


def _box(frame: Frame, face: Face) -> Box | None:
    if (box := face.box_px) is None:
        return None
    left, top, width, height = box
    corners = frame.to_sent(np.array([[left, top], [left + width, top + height]]))
    (x0, y0), (x1, y1) = corners.round().astype(int).tolist()
    return {"x": min(x0, x1), "y": y0, "width": abs(x1 - x0), "height": y1 - y0}


def _ray(ray: Ray) -> GazeRay:
    pitch_deg, yaw_deg = angles_from_vector(ray.direction)
    return {
        "pitch_deg": round(pitch_deg, 2),
        "yaw_deg": round(yaw_deg, 2),
        "vector": ray.direction.round(4).tolist(),
        "origin_cm": ray.origin_cm.round(2).tolist(),
        "uncertainty_deg": round(ray.uncertainty_deg, 2),
    }


def _head(head: HeadPose) -> Head:
    return {
        "pitch_deg": round(float(head.pitch_deg), 2),
        "yaw_deg": round(float(head.yaw_deg), 2),
        "roll_deg": round(float(head.roll_deg), 2),
    }


def _eye(frame: Frame, eye: Eye, centre_px: list[float]) -> EyeAnswer:
    answer = EyeAnswer(center_px=centre_px, openness=round(eye.openness, 2), open=eye.is_open)
    if eye.outlines_px:
        answer["masks"] = {
            "eyeball": frame.to_sent(eye.outlines_px["eyeball"]).round(1).tolist(),
            "iris": frame.to_sent(eye.outlines_px["iris"]).round(1).tolist(),
        }
    return answer
