"""The pipeline from Python, without a server."""

from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

import numpy as np

from gazeline.calibration.report import Report
from gazeline.inference.embedded import EmbeddedBackend
from gazeline.inference.repository import Repository
from gazeline.media.decode import Picture
from gazeline.media.images import ImageLike, checked_array
from gazeline.pipeline.pipeline import Pipeline
from gazeline.schema.answer import Answer
from gazeline.schema.options import parse_options
from gazeline.settings import Settings


class Predictor:
    """Loaded models, for use from any number of threads."""

    def __init__(self, settings: Settings | None = None) -> None:
        settings = settings or Settings()
        self._backend = EmbeddedBackend(Repository.read(settings.models))
        self._pipeline = Pipeline(settings, self._backend.repository)

    def predict(self, image: ImageLike, **options: object) -> Answer:
        """As `gazeline.predict`, with these models."""
        job = self._pipeline.prepare(_as_input(image), parse_options(options))
        return self._backend.complete(job)

    def calibrate(self, samples: Iterable[Mapping[str, object]], **screen: object) -> Report:
        """As `gazeline.calibrate`, with these models."""
        return self._pipeline.calibrate({"samples": samples, **screen})


def predict(image: ImageLike, **options: object) -> Answer:
    """The answer that `POST /gaze` gives. The first call loads the models.

    Args:
        image: a file's path or its bytes, or a uint8 array in grey (h, w) or RGB (h, w, 3).
        options: those of the API, such as `max_faces=4` or `principal_px=(320, 240)`.

    Raises:
        GazelineError: for a bad image or option, with the API's `code`.
    """
    return _default_predictor().predict(image, **options)


def calibrate(samples: Iterable[Mapping[str, object]], **screen: object) -> Report:
    """The answer that `POST /calibration` gives. Pass its `calibration` to `predict`.

    Args:
        samples: each `{"face": a face from predict, "target": {"x_px": 96, "y_px": 54}}`.
        screen: `screen_px=(1920, 1080)` for pixel targets; `screen_cm` and `camera_cm` if known.

    Raises:
        GazelineError: for samples that are malformed or fit nothing, with the API's `code`.
    """
    return _default_predictor().calibrate(samples, **screen)


@cache
def _default_predictor() -> Predictor:
    return Predictor()


def _as_input(image: ImageLike) -> bytes | Picture:
    if isinstance(image, bytes):
        return image
    if not isinstance(image, np.ndarray):
        return Path(image).read_bytes()
    return Picture(checked_array(image))
