"""From results to the answer: back to the caller's pixels, and rounded."""

import numpy as np

from gazeline.calibration.raw import write_raw
from gazeline.calibration.setup import Setup
from gazeline.faces.face import Face
from gazeline.geometry.directions import HeadPose, angles_from_vector, point_on_camera_plane
from gazeline.geometry.ray import Ray
from gazeline.geometry.screen import Screen
from gazeline.media.frame import Frame
from gazeline.models.estimate import Eye
from gazeline.pipeline.results import FaceResult
from gazeline.schema.answer import (
    Answer,
    Blink,
    Box,
    EyeAnswer,
    FaceAnswer,
    Fixation,
    Gaze,
    Head,
    Lens,
    Point,
    ScreenPoint,
    TrackedFace,
)
from gazeline.schema.options import TrackingOptions
from gazeline.tracking.history import History
from gazeline.tracking.person import Person


def describe(frame: Frame, model: str, version: int, faces: list[FaceAnswer]) -> Answer:
    """The answer for one frame."""
    width, height = frame.size
    lens: Lens = {"focal_px": round(frame.camera.focal_px, 1), "source": frame.lens_source}
    if frame.mirrored:
        lens["mirrored"] = True
    return {
        "model": model,
        "model_version": version,
        "image": {"width": width, "height": height},
        "camera": lens,
        "faces": faces,
    }


def describe_face(frame: Frame, setup: Setup, result: FaceResult, landmarks: bool) -> FaceAnswer:
    """One face, as a photo's answer has it."""
    estimate, ray = result.estimate, result.ray
    face = estimate.face
    right_px, left_px = frame.to_sent(face.eye_centres_px).round(1).tolist()
    answer: FaceAnswer = {
        "box": _box(frame, face),
        "confidence": None if face.confidence is None else round(float(face.confidence), 3),
        "gaze": _gaze(ray) if ray else None,
        "point": _point(ray) if ray else None,
        "head": _head(face.head) if face.head else None,
        "eyes": {
            "left": _eye(frame, estimate.left, left_px),
            "right": _eye(frame, estimate.right, right_px),
        },
        "advice": result.advice,
        "calibrated": result.calibrated,
        "raw": write_raw(result.raw, setup) if result.raw else None,
    }
    if result.screen:
        answer["screen"] = _pixel(ray, result.screen) if ray and answer["point"] else None
    if landmarks:
        found = face.landmarks_px
        answer["landmarks_px"] = None if found is None else frame.to_sent(found).round(1).tolist()
    return answer


def describe_track(
    face: FaceAnswer, person: Person, result: FaceResult, options: TrackingOptions
) -> TrackedFace:
    """The face with the fields that a stream adds."""
    gaze, history = face["gaze"], person.history
    return {
        "id": person.id,
        "user": person.role == "user",
        **face,
        "gaze": {**gaze, "held": options.smooth and history.held} if gaze else None,
        "blink": _blink(history),
        "fixation": _fixation(history, result.screen),
    }


def _point(ray: Ray) -> Point | None:
    point = point_on_camera_plane(ray.origin_cm, ray.direction)
    return {"x_cm": round(point[0], 2), "y_cm": round(point[1], 2)} if point else None


def _pixel(ray: Ray, screen: Screen) -> ScreenPoint | None:
    if (pixel := screen.pixel_of(ray)) is None:
        return None
    x_px, y_px = round(pixel[0], 1), round(pixel[1], 1)
    return {"x_px": x_px, "y_px": y_px, "inside": screen.shows(x_px, y_px)}


def _box(frame: Frame, face: Face) -> Box | None:
    if (box := face.box_px) is None:
        return None
    left, top, width, height = box
    corners = frame.to_sent(np.array([[left, top], [left + width, top + height]]))
    x0, y0, x1, y1 = map(round, corners.ravel().tolist())
    return {"x": min(x0, x1), "y": y0, "width": abs(x1 - x0), "height": y1 - y0}


def _gaze(ray: Ray) -> Gaze:
    pitch_deg, yaw_deg = angles_from_vector(ray.direction)
    return {
        "pitch_deg": round(pitch_deg, 2),
        "yaw_deg": round(yaw_deg, 2),
        "vector": [round(part, 4) for part in ray.direction.tolist()],
        "origin_cm": [round(cm, 2) for cm in ray.origin_cm.tolist()],
        "uncertainty_deg": round(ray.uncertainty_deg, 2),
    }


def _head(head: HeadPose) -> Head:
    return {
        "pitch_deg": round(float(head.pitch_deg), 2),
        "yaw_deg": round(float(head.yaw_deg), 2),
        "roll_deg": round(float(head.roll_deg), 2),
    }


def _eye(frame: Frame, eye: Eye, centre_px: list[float]) -> EyeAnswer:
    answer: EyeAnswer = {
        "center_px": centre_px,
        "openness": round(eye.openness, 2),
        "open": eye.is_open,
        "state": eye.state,
    }
    if eye.outlines_px:
        answer["masks"] = {
            "eyeball": frame.to_sent(eye.outlines_px["eyeball"]).round(1).tolist(),
            "iris": frame.to_sent(eye.outlines_px["iris"]).round(1).tolist(),
        }
    return answer


def _blink(history: History) -> Blink | None:
    if history.closed_ms is None:
        return None
    return {"duration_ms": round(history.t_ms - history.closed_ms, 1)}


def _fixation(history: History, screen: Screen | None) -> Fixation | None:
    if not (history.fixating and (dwell := history.dwell)):
        return None
    point = _point(dwell.centroid)
    return {
        "id": history.fixations,
        "start_ms": dwell.start_ms,
        "duration_ms": round(history.t_ms - dwell.start_ms, 1),
        "point": point,
        "screen": _pixel(dwell.centroid, screen) if screen and point else None,
    }
