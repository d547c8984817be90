"""Directions as the gaze networks give them, on tensors."""

import torch
from torch import Tensor


def vectors_from_angles(angles: Tensor) -> Tensor:
    """Pitch and yaw (n, 2) in radians as unit vectors (n, 3)."""
    pitch, yaw = angles.unbind(1)
    return -torch.stack([pitch.cos() * yaw.sin(), pitch.sin(), pitch.cos() * yaw.cos()], 1)


def angles_from_vectors(vectors: Tensor) -> Tensor:
    """The inverse of `vectors_from_angles`."""
    x, y, z = vectors.unbind(1)
    return torch.stack([torch.atan2(-y, torch.hypot(x, z)), torch.atan2(-x, -z)], 1)
