"""From the head's space to OpenGL's clip space."""

import numpy as np

from gazeline.geometry.arrays import Floats
from gazeline.geometry.view import View


def clip_from_camera(view: View, distance_mm: float) -> Floats:
    """(4, 4), from the real camera's frame to the view's clip space."""
    near, far = max(distance_mm / 2 - 200, 20), distance_mm + 600
    width, height = view.size
    projection = np.zeros((4, 4))
    scales = [
        [2 * view.focal_px / width],
        [2 * view.focal_px / height],
        [(far + near) / (far - near)],
    ]
    projection[:3, :3] = view.view_from_camera * scales
    projection[2, 3] = -2 * far * near / (far - near)
    projection[3, :3] = view.view_from_camera[2]
    return projection


def in_clip_space(points: Floats, view: View, camera_from_head: Floats) -> Floats:
    """Points (n, 3) of head space as (n, 2), from -1 to 1 across the view."""
    seen = (points @ camera_from_head[:3, :3].T + camera_from_head[:3, 3]) @ view.view_from_camera.T
    clip: Floats = seen[:, :2] / seen[:, 2:] * 2 * view.focal_px / view.size
    return clip
