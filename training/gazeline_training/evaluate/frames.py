"""End to end: whole frames through the product, in this process or through `POST /gaze`."""

import json
from collections.abc import Callable, Mapping, Sequence
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError, URLError
from urllib.parse import urlencode, urlsplit
from urllib.request import Request, urlopen

import numpy as np
from rich.console import Console
from rich.progress import track

from gazeline.errors import GazelineError
from gazeline.geometry.arrays import Pixels
from gazeline.media.decode import decode
from gazeline.predictor import Predictor
from gazeline.schema.answer import Answer, FaceAnswer
from gazeline.settings import Settings
from gazeline_training.data.importers.samples import Photo
from gazeline_training.data.importers.sources import Source
from gazeline_training.evaluate.outcome import Outcome, Ray, noise_of

Ask = Callable[[bytes, Mapping[str, object]], Answer]

_TIMEOUT_S = 120


def in_process(models: Path | None) -> Ask:
    """The pipeline with a model repository, or else the one that `gazeline serve` would use."""
    predictor = Predictor(Settings(models=models) if models else None)
    return lambda image, options: predictor.predict(image, **options)


def over_http(url: str, key: str | None = None) -> Ask:
    """A running service, at its address or at that of its `/gaze`."""
    if urlsplit(url).scheme not in ("http", "https"):
        raise ValueError(f"--url is {url!r}: give one such as http://127.0.0.1:8000")
    route = url.rstrip("/").removesuffix("/gaze") + "/gaze"

    def ask(image: bytes, options: Mapping[str, object]) -> Answer:
        request = Request(f"{route}?{urlencode(options)}", image)
        request.add_header("Content-Type", "application/octet-stream")
        if key:
            request.add_unredirected_header("Authorization", f"Bearer {key}")
        try:
            with urlopen(request, timeout=_TIMEOUT_S) as reply:
                answer: Answer = json.load(reply)
        except HTTPError as error:
            detail = error.read(500).decode(errors="replace")
            raise OSError(f"{route} answered {error.code}: {detail}") from error
        except URLError as error:
            raise OSError(f"{route} cannot be reached: {error.reason}") from error
        except HTTPException as error:
            raise OSError(f"{route} gave no answer: {error}") from error
        return answer

    return ask


def photos_to_test(source: Source) -> list[Photo]:
    """The set's test split if it has one, and otherwise all of it."""
    photos = [sample for sample in source.samples if isinstance(sample, Photo)]
    if not photos:
        raise ValueError(
            f"{source.name} has no whole frames: import it, and run `gazeline-train benchmark`"
        )
    return [photo for photo in photos if photo.split == "test"] or photos


def outcomes_on_frames(
    photos: Sequence[Photo], ask: Ask, models: Sequence[str]
) -> dict[str, list[Outcome]]:
    """Each model's outcomes. A picture that cannot be decoded is named, and goes unanswered."""
    console, max_pixels = Console(stderr=True), Settings().max_pixels
    outcomes: dict[str, list[Outcome]] = {model: [] for model in models}
    for photo in track(photos, "Evaluating", console=console):
        image = photo.read()
        try:
            grey = decode(image, max_pixels).pixels
        except GazelineError as error:
            console.out(f"No answer for {photo.path}: {error.code.replace('_', ' ')}")
            for model in models:
                outcomes[model].append(_unanswered(photo))
            continue
        for model in models:
            answer = ask(image, {**photo.options, "model": model})
            outcomes[model].append(_outcome(photo, answer, grey))
    return outcomes


def _unanswered(photo: Photo) -> Outcome:
    return Outcome(str(photo.path), photo.person, groups=photo.groups, shows=photo.shows)


def _outcome(photo: Photo, answer: Answer, grey: Pixels) -> Outcome:
    if not answer["faces"] or not (gaze := answer["faces"][0]["gaze"]):
        return _unanswered(photo)
    origin_cm, true = np.array(gaze["origin_cm"]), None
    if photo.shows == "gaze":
        true_origin_cm, direction = photo.ray(origin_cm)
        true = Ray(direction, None if photo.target_cm is None else true_origin_cm)
    return Outcome(
        str(photo.path),
        photo.person,
        true,
        Ray(np.array(gaze["vector"]), origin_cm),
        gaze["uncertainty_deg"],
        _noise_at_eyes(answer["faces"][0], grey, len(grey) / answer["image"]["height"]),
        photo.groups,
        photo.shows,
    )


def _noise_at_eyes(face: FaceAnswer, grey: Pixels, scale: float) -> float | None:
    eyes = np.array([face["eyes"]["right"]["center_px"], face["eyes"]["left"]["center_px"]]) * scale
    margin = 0.3 * np.linalg.norm(eyes[1] - eyes[0])
    corners = np.array([eyes.min(0) - margin, eyes.max(0) + margin])
    (left, top), (right, bottom) = corners.clip(min=0).astype(int)
    strip = grey[top:bottom, left:right]
    return noise_of(strip) if min(strip.shape) > 2 else None
