"""Reads a manifest of format 1, which had one version of two fixed models, and no face network."""

from typing import Literal

from pydantic import BaseModel

from gazeline.inference.manifest import Manifest, Network, Networks, Shapes, Version, Weights


class FirstManifest(BaseModel):
    """Format 1."""

    format: Literal[1]
    models: dict[Literal["msgazenet", "itracker"], Weights]


def migrated(first: FirstManifest, detector: Network | None, face: Network) -> Manifest:
    """The same models in today's format, behind the networks that found their faces."""
    return Manifest(
        models={
            model: [
                Version(
                    **dict(weights),
                    networks=Networks(detector=detector, face=face, gaze=_gaze(model, weights)),
                )
            ]
            for model, weights in first.models.items()
        }
    )


def _gaze(model: str, weights: Weights) -> Network:
    inputs: Shapes
    outputs: Shapes
    if model == "msgazenet":
        triton, folders = "gaze_ensemble", ["aeri", "msgazenet"]
        inputs = {"eye": (1, 36, 60), "head": (3,)}
        outputs = {"gaze": (2,), "uncertainty": (1,), "openness": (1,), "masks": (2, 36, 60)}
    else:
        triton, folders, side = "itracker", ["itracker"], weights.crop_px or 0
        inputs = dict.fromkeys(("right_eye", "left_eye", "face"), (3, side, side))
        inputs["grid"] = (1, side, side)
        outputs = {"point": (2,), "uncertainty": (1,)}
    return Network(
        triton=triton,
        fingerprint=weights.fingerprint,
        onnx={f"{folder}/{weights.version}/model.onnx": None for folder in folders},
        inputs=inputs,
        outputs=outputs,
    )
