"""MSGazeNet (Mahmud, Hungler and Etemad): a gaze for each normalised eye, fused for the face."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from gazeline.faces.face import Face
from gazeline.geometry.arrays import Floats
from gazeline.inference.backend import Job, Tensors
from gazeline.media.frame import Frame
from gazeline.models.estimate import Estimate, Eye, Gaze
from gazeline.models.eye_patches import EyePatch, eye_patches
from gazeline.models.fuse import from_between_eyes, fuse
from gazeline.schema.options import Options

_MASKS = ("eyeball", "iris")
_OUTLINE_ZOOM = 4
"""A soft mask places its edge to a fraction of a pixel, so it is traced at this magnification."""


class MSGazeNet:
    """The batch holds each face's right eye, then its left."""

    colour = False

    def job(self, frame: Frame, faces: Sequence[Face], options: Options) -> Job[list[Estimate]]:
        patches = [patch for face in faces for patch in eye_patches(frame.grey, face, frame.camera)]
        inputs = {
            "eye": np.array([patch.pixels for patch in patches]),
            "head": np.array([patch.head for patch in patches]),
        }

        def read(outputs: Tensors) -> list[Estimate]:
            eyes = [_eye(patch, outputs, row, options.masks) for row, patch in enumerate(patches)]
            estimates = []
            for face, right in zip(faces, range(0, len(eyes), 2), strict=True):
                gazes = [
                    from_between_eyes(_gaze(patches[row], outputs, row), eye_cm, face.origin_cm)
                    for row, eye_cm in enumerate(face.eye_centres_cm, right)
                    if eyes[row].is_open
                ]
                gaze = fuse(gazes)
                estimates.append(Estimate(face, eyes[right], eyes[right + 1], gaze))
            return estimates

        return Job("msgazenet", inputs, read)


def _gaze(patch: EyePatch, outputs: Tensors, row: int) -> Gaze:
    direction = patch.gaze_in_camera(*outputs["gaze"][row].tolist())
    return Gaze(direction, math.degrees(outputs["uncertainty"][row, 0]))


def _eye(patch: EyePatch, outputs: Tensors, row: int, with_outlines: bool) -> Eye:
    openness = float(outputs["openness"][row, 0]) if patch.in_image else 0.0
    if not with_outlines:
        return Eye(openness)
    masks = zip(_MASKS, outputs["masks"][row] * patch.in_image, strict=True)
    return Eye(openness, {name: patch.to_image(outline(mask)) for name, mask in masks})


def outline(mask: Floats) -> Floats:
    """The polygon (n, 2) round the largest region where a soft mask exceeds a half; n may be 0."""
    zoomed = cv2.resize(mask, None, fx=_OUTLINE_ZOOM, fy=_OUTLINE_ZOOM)
    inside = (zoomed > 0.5).astype(np.uint8)
    contours, _ = cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not contours:
        return np.empty((0, 2))
    polygon = cv2.approxPolyDP(max(contours, key=cv2.contourArea), 1.0, closed=True)
    return (polygon.reshape(-1, 2) + 0.5) / _OUTLINE_ZOOM - 0.5
