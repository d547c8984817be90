"""From light to pixels: exposure, white balance, a tone curve and grain."""

from dataclasses import dataclass

import cv2
import numpy as np

from gazeline.geometry.arrays import Floats, Pixels


@dataclass(frozen=True)
class Response:
    """One camera's settings: a gain (3,) for each colour, and how highlights roll off."""

    gains: Floats
    shoulder: float
    gamma: float

    def develop(self, light: Floats) -> Pixels:
        """Linear light (h, w, 3) as RGB pixels."""
        exposed = cv2.transform(np.maximum(light, 0), np.diag(self.gains))
        curved = cv2.pow(exposed / (1 + np.float32(self.shoulder) * exposed), 1 / self.gamma)
        return cv2.convertScaleAbs(curved, alpha=255)


def random_response(random: np.random.Generator, level: float) -> Response:
    """An automatic exposure, which goes part of the way towards a subject of mean `level`."""
    gain = np.exp(random.normal(-0.9, 0.4)) / max(level, 0.01) ** 0.7
    return Response(
        gain * np.exp(random.normal(0, 0.07, 3)), random.uniform(0, 0.6), random.uniform(1.6, 2.4)
    )


def add_grain(picture: Pixels, sigma: float, random: np.random.Generator) -> Pixels:
    """A webcam's softness and noise."""
    soft = cv2.GaussianBlur(picture, (0, 0), 0.5)
    noisy = soft + random.standard_normal(picture.shape, np.float32) * sigma
    grainy: Pixels = np.clip(noisy + 0.5, 0, 255).astype(np.uint8)
    return grainy
