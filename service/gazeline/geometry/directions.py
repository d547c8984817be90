"""Directions, rotations and points in the camera's frame: x right, y down, z away from the lens.

Pitch is positive up, and yaw is positive to the person's right, which is the image's left.
"""

import math
from dataclasses import dataclass

import numpy as np

from gazeline.geometry.arrays import Floats


def unit(vectors: Floats) -> Floats:
    """(..., n) scaled to length one."""
    scaled: Floats = vectors / np.sqrt((vectors * vectors).sum(-1, keepdims=True))
    return scaled


def cross(a: Floats, b: Floats) -> Floats:
    """The cross product of two (3,) vectors, at a tenth of the cost of `np.cross`."""
    (ax, ay, az), (bx, by, bz) = a.tolist(), b.tolist()
    return np.array([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx])


def vector_from_angles(pitch_deg: float, yaw_deg: float) -> Floats:
    """The (3,) unit vector; (0, 0) runs parallel to the optical axis, towards the camera."""
    pitch, yaw = math.radians(pitch_deg), math.radians(yaw_deg)
    level = math.cos(pitch)
    return np.array([-level * math.sin(yaw), -math.sin(pitch), -level * math.cos(yaw)])


def angles_from_vector(vector: Floats) -> tuple[float, float]:
    """Pitch and yaw in degrees of a (3,) vector of any length."""
    x, y, z = vector.tolist()
    return math.degrees(math.atan2(-y, math.hypot(x, z))), math.degrees(math.atan2(-x, -z))


def degrees_between(a: Floats, b: Floats) -> Floats:
    """The angles (...) between two arrays (..., 3) of vectors."""
    angles: Floats = np.arctan2(np.linalg.norm(np.cross(a, b), axis=-1), (a * b).sum(-1))
    return np.degrees(angles)


def axes_along(forward: Floats, rightward: Floats) -> Floats:
    """A (3, 3) rotation whose rows are a frame's axes: z on `forward`, x nearest `rightward`."""
    z = unit(forward)
    y = unit(cross(z, rightward))
    return np.array([cross(y, z), y, z])


def point_on_camera_plane(origin_cm: Floats, direction: Floats) -> tuple[float, float] | None:
    """Where a ray meets z = 0, in cm from the lens: x to the person's right and y up.

    None for a ray that points away from the plane or runs within a degree of parallel to it.
    """
    if -unit(direction)[2] < math.sin(math.radians(1)):
        return None
    x, y, _ = (origin_cm - direction * origin_cm[2] / direction[2]).tolist()
    return -x, -y


@dataclass(frozen=True)
class HeadPose:
    """Pitch and yaw of the nose's direction, and roll about it, clockwise in the image.

    The head's own axes are the camera's when all three are zero, so the nose points along -z.
    """

    pitch_deg: float
    yaw_deg: float
    roll_deg: float

    @property
    def nose(self) -> Floats:
        """The (3,) direction in which the face points."""
        return vector_from_angles(self.pitch_deg, self.yaw_deg)

    @property
    def camera_from_head(self) -> Floats:
        """The (3, 3) rotation; its columns are the head's axes in the camera's frame."""
        yaw, roll = math.radians(self.yaw_deg), math.radians(self.roll_deg)
        level_x = np.array([math.cos(yaw), 0, -math.sin(yaw)])
        back = -self.nose
        x = math.cos(roll) * level_x + math.sin(roll) * cross(back, level_x)
        return np.array([x, cross(back, x), back]).T

    @classmethod
    def from_rotation(cls, camera_from_head: Floats) -> "HeadPose":
        """The inverse of `camera_from_head`."""
        pitch_deg, yaw_deg = angles_from_vector(-camera_from_head[:, 2])
        roll = math.atan2(camera_from_head[1, 0], camera_from_head[1, 1])
        return cls(pitch_deg, yaw_deg, math.degrees(roll))
