"""A face that the caller found."""

import numpy as np

from gazeline.errors import BadOption
from gazeline.faces.face import Face, face_from_corners
from gazeline.geometry.directions import HeadPose
from gazeline.media.frame import Frame


def given_face(
    frame: Frame, eye_corners: tuple[float, ...], head_pose: tuple[float, float, float] | None
) -> Face:
    """The face with these eye corners, in sent pixels. The image's edge may cut off one eye."""
    sent_px = np.array(eye_corners).reshape(4, 2)
    corners_px = frame.from_sent(sent_px[::-1] if frame.mirrored else sent_px)
    size = np.array(frame.region[2:])
    if (abs(sent_px - frame.region[:2] - size / 2) > size).any():
        raise BadOption(
            f"eye_corners lie far outside the {size[0]}x{size[1]} image. "
            "Give them in its pixels, after its EXIF orientation."
        )
    return face_from_corners(corners_px, frame.camera, HeadPose(*head_pose) if head_pose else None)
