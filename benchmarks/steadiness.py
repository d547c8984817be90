"""Measures how steady the gaze is on videos of one person who looks about slowly.

    python benchmarks/steadiness.py VIDEO... [--model itracker]

It needs no labels. A throw is a run of frames whose gaze lies over 5 degrees from the running
median of the unsmoothed gaze, over a second.
"""

import argparse
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import gazeline
from gazeline.geometry.arrays import Floats
from gazeline.schema.answer import TrackedFace

THROW_DEG, WINDOW_FRAMES = 5, 31


def angles_deg(faces: list[TrackedFace]) -> Floats:
    gazes = (gaze for face in faces if (gaze := face["gaze"]))
    return np.array([[gaze["pitch_deg"], gaze["yaw_deg"]] for gaze in gazes])


def runs(flags: Floats) -> int:
    return int((np.diff(flags.astype(int), prepend=0) > 0).sum())


def figures(
    predictor: gazeline.Predictor, video: Path, model: str
) -> dict[bool, tuple[float, int, int]]:
    """Without and with smoothing: the median step in degrees, the throws and the blinks."""

    def tracked(smooth: bool) -> list[TrackedFace]:
        answers = predictor.track(video, model=model, smooth=smooth)
        return [face for answer in answers for face in answer["faces"]]

    raw, smoothed = tracked(False), tracked(True)
    padded = np.pad(angles_deg(raw), ((WINDOW_FRAMES // 2,) * 2, (0, 0)), "edge")
    median = np.median(sliding_window_view(padded, WINDOW_FRAMES, 0), -1)

    def measured(faces: list[TrackedFace]) -> tuple[float, int, int]:
        gaze = angles_deg(faces)
        step_deg = float(np.median(np.hypot(*np.diff(gaze, axis=0).T)))
        blinks = runs(np.array([face["blink"] is not None for face in faces]))
        return step_deg, runs(np.hypot(*(gaze - median).T) > THROW_DEG), blinks

    return {False: measured(raw), True: measured(smoothed)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path, nargs="+")
    parser.add_argument("--model", default="msgazenet")
    arguments = parser.parse_args()
    predictor = gazeline.Predictor()
    rows = [figures(predictor, video, arguments.model) for video in arguments.videos]
    for smooth in (False, True):
        steps_deg, throws, blinks = zip(*(row[smooth] for row in rows), strict=True)
        print(
            f"smooth={smooth}: a median step of {np.mean(steps_deg):.2f}°, "
            f"{sum(throws)} throws, {sum(blinks)} blinks"
        )


if __name__ == "__main__":
    main()
