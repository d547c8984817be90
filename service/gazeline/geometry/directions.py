"""Directions, rotations and points in the camera's frame: x right, y down, z away from the lens.

Pitch is positive up, and yaw is positive to the person's right, which is the image's left.
"""

import math
from dataclasses import dataclass

import numpy as np

from gazeline.geometry.arrays import Floats

Triple = tuple[float, float, float]


def unit(vectors: Floats) -> Floats:
    """(..., n) scaled to length one."""
    if vectors.ndim == 1:
        return vectors / math.hypot(*vectors.tolist())
    units: Floats = vectors / np.sqrt((vectors * vectors).sum(-1, keepdims=True))
    return units


def cross(a: Triple, b: Triple) -> Triple:
    """The cross product. For one pair, plain floats are many times faster than NumPy."""
    (ax, ay, az), (bx, by, bz) = a, b
    return ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx


def dot(a: Triple, b: Triple) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def scaled(vector: Triple, factor: float) -> Triple:
    return vector[0] * factor, vector[1] * factor, vector[2] * factor


def normalised(vector: Triple) -> Triple:
    """As `unit`, in plain floats."""
    x, y, z = vector
    length = math.hypot(x, y, z) or math.nan
    return x / length, y / length, z / length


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
    z = normalised(forward.tolist())
    y = normalised(cross(z, rightward.tolist()))
    return np.array([cross(y, z), y, z])


def point_on_camera_plane(origin_cm: Floats, direction: Floats) -> tuple[float, float] | None:
    """Where a ray meets z = 0, in cm from the lens: x to the person's right and y up.

    None for a ray that points away from the plane or runs within a degree of parallel to it.
    """
    (x, y, z), (across, down, away) = origin_cm.tolist(), normalised(direction.tolist())
    if -away < math.sin(math.radians(1)):
        return None
    return across * z / away - x, down * z / away - y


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
    def axes(self) -> tuple[Triple, Triple, Triple]:
        """The head's x, y and z in the camera's frame."""
        yaw, roll = math.radians(self.yaw_deg), math.radians(self.roll_deg)
        cos, sin = math.cos(roll), math.sin(roll)
        back = scaled(self.nose.tolist(), -1)
        level = math.cos(yaw), 0.0, -math.sin(yaw)
        down = cross(back, level)
        across = cos * level[0] + sin * down[0], sin * down[1], cos * level[2] + sin * down[2]
        return across, cross(back, across), back

    @property
    def camera_from_head(self) -> Floats:
        """The (3, 3) rotation, whose columns are the `axes`."""
        return np.array(self.axes).T

    @classmethod
    def from_rotation(cls, camera_from_head: Floats) -> "HeadPose":
        """The inverse of `camera_from_head`."""
        pitch_deg, yaw_deg = angles_from_vector(-camera_from_head[:, 2])
        roll = math.atan2(camera_from_head[1, 0], camera_from_head[1, 1])
        return cls(pitch_deg, yaw_deg, math.degrees(roll))
