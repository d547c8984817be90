"""Grad-CAM++ (Chattopadhay et al., WACV 2018): where in its crops iTracker finds its answer."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from torch import Tensor, nn
from torch.nn import functional

from gazeline.media.decode import decode
from gazeline.media.frame import make_frame
from gazeline.models.face_crops import cut_crops
from gazeline.schema.options import Options
from gazeline.settings import Settings
from gazeline_training.data.importers.cutting import shipped_finder
from gazeline_training.networks import weights
from gazeline_training.networks.itracker import PRESETS

_CROPS = ("right eye", "left eye", "face")
_LEAST_CELLS = 7
"""The deepest stage that is still this many cells wide is the one explained."""


def grad_cam_plus_plus(maps: Tensor, gradients: Tensor) -> Tensor:
    """Heat (n, h, w) from feature maps (n, c, h, w) and a score's gradients by them."""
    below = 2 * gradients**2 + maps.sum((2, 3), keepdim=True) * gradients**3
    alpha = torch.where(gradients > 0, gradients**2 / below.clamp(min=1e-30), 0)
    return ((alpha * gradients).sum((2, 3), keepdim=True) * maps).sum(1).relu()


def heat_maps(network: nn.Module, inputs: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """For one face, the point (2,), and heat (2, 3, s, s) in 0..1 by axis and by crop.

    There is no class to explain, so the scores are the point's distances from the middle, across
    and upwards: the heat shows what moves the answer the way that it went.
    """
    seen: dict[str, Tensor] = {}

    def watch(trunk: str, stage: nn.Module) -> torch.utils.hooks.RemovableHandle:
        def keep(_stage: nn.Module, _inputs: object, maps: Tensor) -> None:
            if maps.shape[3] >= _LEAST_CELLS:
                seen[trunk] = maps

        return stage.register_forward_hook(keep)

    hooks = [
        watch(trunk, stage)
        for trunk in ("eyes", "face")
        for stage in network.get_submodule(f"{trunk}.stages").children()
    ]
    point = network(*inputs)[0][0]
    for hook in hooks:
        hook.remove()

    layers, heats = [seen["eyes"], seen["face"]], []
    for score in point.abs():
        gradients = torch.autograd.grad(score, layers, retain_graph=True)
        (right, left), (face,) = (
            functional.interpolate(
                grad_cam_plus_plus(maps.detach(), slopes)[None],
                inputs[0].shape[2:],
                mode="bilinear",
            )[0]
            for maps, slopes in zip(layers, gradients, strict=True)
        )
        heats.append(torch.stack([right, left.flip(1) if network.flip else left, face]))
    heat = torch.stack(heats)
    return point.detach(), heat / heat.amax((2, 3), keepdim=True).clamp(min=1e-12)


def explain(image: Path, out: Path, folder: Path, options: Options) -> None:
    """Draw the maps of the largest face in a picture."""
    trained = weights.load(folder, "itracker")
    frame = make_frame(decode(image.read_bytes(), Settings().max_pixels, colour=True), options)
    faces = shipped_finder().find(frame.grey, frame.camera, 1)
    if not faces:
        raise ValueError(f"no face was found in {image}")
    crop_px = PRESETS[trained.record["preset"]]["crop_px"]
    crops = cut_crops(frame.pixels, faces[0], frame.camera, crop_px)
    inputs = (crops.right_eye, crops.left_eye, crops.face, crops.grid)
    point, heat = heat_maps(trained.module, [torch.tensor(np.array([x])) for x in inputs])

    x_cm, y_cm = point.tolist()
    ways = ("to their right" if x_cm > 0 else "to their left", "up" if y_cm > 0 else "down")
    figure = Figure((7.5, 7.8), layout="constrained")
    for column, (axes, view) in enumerate(
        zip(figure.subplots(3, 3).T, crops.framing.views, strict=True)
    ):
        for row, panel in enumerate(axes):
            panel.imshow(view.cut(frame.pixels))
            panel.set(xticks=[], yticks=[])
            if row:
                panel.imshow(heat[row - 1, column], cmap="inferno", alpha=0.55, vmin=0, vmax=1)
                panel.set_ylabel("" if column else f"evidence for looking {ways[row - 1]}")
        axes[0].set_title(_CROPS[column])
    figure.suptitle("iTracker, Grad-CAM++ (directions are from the line to the lens)")
    out.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(out)
