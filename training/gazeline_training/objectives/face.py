"""The face network learns from crops as rough as a detector's, and from crops that miss."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from gazeline.faces.face import EYE_CORNERS
from gazeline.faces.landmarks import CROP_CM, CROP_PX
from gazeline_training.augment.face_pictures import PX_PER_CM, FacePictures, generator, varied_faces
from gazeline_training.augment.placement import Placement
from gazeline_training.augment.sampler import Sampler
from gazeline_training.augment.sunglasses import has_dark_eyes, wear_sunglasses
from gazeline_training.augment.webcam import covered, cut_off, through_webcam, unevenly_lit
from gazeline_training.data.rows import FACE_VIEW_PX, HIDDEN, UNKNOWN
from gazeline_training.objectives.base import (
    Batch,
    Hyperparameters,
    Objective,
    Ratios,
    Setup,
    in_half_precision,
    radians_between,
    weighted_mean,
)
from gazeline_training.objectives.gaze import state_figures, state_weights

# Which landmark each one becomes in a mirror: outline, brows, nose, eyes, lips.
_MIRRORED = [
    *range(16, -1, -1),
    *range(26, 16, -1),
    *(*range(27, 31), *range(35, 30, -1)),
    *(45, 44, 43, 42, 47, 46, 39, 38, 37, 36, 41, 40),
    *(*range(54, 47, -1), *range(59, 54, -1), *range(64, 59, -1), 67, 66, 65),
]
_WELL_PLACED_STEP = CROP_CM * PX_PER_CM / CROP_PX
_SIZE = (CROP_PX, CROP_PX)
_SUNGLASSES_SHARE = 0.17
_REPEATED_SHARE = 0.2
"""So many rows are shown again from a nearby crop. The two must agree, or a stream would jitter."""

_SITTING_ROWS, _NOD_WEIGHT = 4, 4.0


class FaceObjective(Objective):
    """Confidence, landmarks, head pose, size, and each eye's openness and state.

    With `sunglasses` among the `augmentations`, many more faces wear them, and of more kinds.
    """

    kind, criterion = "faces", "eye_centre_pct"
    columns = ("image", "present", "landmarks", "view_from_head", "openness", "state", "person")
    group = _SITTING_ROWS

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        device = setup.device
        self.hyperparameters = Hyperparameters(60, 56, 5e-3, weight_decay=0.05)
        self._mirrored = torch.tensor(_MIRRORED, device=device)
        self._corners = torch.tensor(EYE_CORNERS, device=device)
        self._luma = torch.tensor([0.299, 0.587, 0.114], device=device)
        self._more_sunglasses = "sunglasses" in (setup.augmentations or ())

    def augment(self, batch: Batch) -> Batch:
        pictures, count = varied_faces(batch, generator()), len(batch["image"])
        doubtful = torch.zeros(count, 1, dtype=torch.bool, device=self.setup.device)
        if self._more_sunglasses:
            doubtful[_put_on_sunglasses(pictures, batch)] = True
        stored = {name: column for name, column in batch.items() if name != "image"} | {
            "grey": torch.from_numpy(pictures.grey).to(self.setup.device),
            "state": torch.from_numpy(pictures.states).to(self.setup.device),
            "doubtful": doubtful,
        }
        order = torch.arange(count + int(_REPEATED_SHARE * count), device=self.setup.device) % count
        rows = {name: column[order] for name, column in stored.items()}
        sampler = Sampler(order)
        placement, missed = _random_placement(sampler, count)
        grey = placement.cut(rows["grey"][:, None] / 255, _SIZE)
        grey, cover = covered(grey, sampler, 0.17, (0.06, 0.3), 0.3)
        grey, blank = covered(grey, sampler, 0.03, (0.38, 0.55), 0.02)
        missed = missed | (blank.amax((1, 2, 3)) > 0)  # a head's outline is not yet a face
        grey = through_webcam(unevenly_lit(grey, sampler), sampler, coarsest=2.2)

        labels = self._labels(rows, placement)
        eyes = self._eye_centres(labels["landmarks"])[:, None] / (CROP_PX - 1) * 2 - 1
        covering = functional.grid_sample(cover, eyes, align_corners=True)[:, 0, 0]
        return labels | {
            "face": cut_off(grey, sampler, 0.04),
            "present": rows["present"] * ~missed,
            "state": torch.where(covering > 0.95, HIDDEN, labels["state"]),
            "doubtful": rows["doubtful"] | ((covering > 0.1) & (covering <= 0.95)),
            "repeats": order[count:],
            "person": rows["person"],
            "covered": cover.amax((1, 2, 3)) > 0,
        }

    def loss(self, network: nn.Module, batch: Batch) -> Tensor:
        confidence, landmarks, axes, zoom, openness, state = in_half_precision(
            network, batch["face"]
        )
        present, misses = batch["present"], landmarks - batch["landmarks"]
        misplaced = (misses.square().sum(2) + 0.01).sqrt()
        fit = (
            0.15 * misplaced.mean(1)
            + 0.25 * misplaced.index_select(1, self._corners).mean(1)
            + 1.2 * (axes - batch["axes"]).abs().sum(1)
            + 2 * (zoom[:, 0] - batch["zoom"]).abs()
        )
        wrong = (confidence[:, 0].detach() - present).abs()
        entropy = functional.binary_cross_entropy(confidence[:, 0], present, reduction="none")
        return (
            weighted_mean(fit, present)
            + 2 * (entropy * (1 + wrong)).mean()
            + self._eye_loss(openness, state, batch)
            + self._unsteadiness(misses, axes - batch["axes"], batch)
            + _NOD_WEIGHT * _nod_error((axes - batch["axes"])[:, 4], batch)
        )

    def measure(self, network: nn.Module, batch: Batch) -> Ratios:
        present = batch["present"]
        one = torch.ones_like(present).view(-1, 1, 1, 1)
        placement = Placement(2 * one, -2 * one, _WELL_PLACED_STEP * one, 0.05 * one, one)
        grey = placement.cut((batch["image"] / 255 @ self._luma)[:, None], _SIZE)
        confidence, landmarks, axes, zoom, _, state = network(grey)
        wanted = self._labels(batch, placement)
        offset = self._eye_centres(landmarks - wanted["landmarks"]).norm(dim=2).mean(1)
        turn = radians_between(axes[:, 3:], wanted["axes"][:, 3:]).rad2deg()
        accepted, states = (
            confidence[:, 0] > 0.5,
            wanted["state"].where(present[:, None] > 0, UNKNOWN),
        )
        return {
            "eye_centre_pct": (100 * offset / (6.3 * CROP_PX / CROP_CM) * present, present),
            "head_error_deg": (turn * present, present),
            "distance_error_pct": (100 * zoom[:, 0].abs() * present, present),
            "found": (accepted * present, present),
            "false_faces": (accepted * (1 - present), 1 - present),
        } | state_figures(state.flatten(0, 1), states.flatten())

    def _eye_loss(self, openness: Tensor, state: Tensor, batch: Batch) -> Tensor:
        """An eye of unknown state, as in a portrait, is only taken not to be hidden."""
        known, kinds = batch["state"] != UNKNOWN, batch["state"].clamp(min=0)
        chance = state.gather(2, kinds[..., None])[..., 0].where(known, 1 - state[..., HIDDEN])
        nose_pitch = batch["axes"][:, 4, None].clamp(-1, 1).asin()
        weights = state_weights(batch["state"], batch["openness"], nose_pitch)
        surprise = -(chance + 1e-6).log() * weights
        wanted = batch["openness"] * (kinds != HIDDEN)
        gap = (openness - wanted).abs() + functional.binary_cross_entropy(
            openness, wanted, reduction="none"
        )
        return weighted_mean(
            1.5 * surprise + 0.7 * gap * known, batch["present"][:, None] * ~batch["doubtful"]
        )

    def _unsteadiness(self, misses: Tensor, axis_misses: Tensor, batch: Batch) -> Tensor:
        """How much the errors differ between a row and its repeat."""
        first = batch["repeats"]
        second = first + len(misses) - len(first)
        clear = batch["present"] * ~batch["covered"]
        corners = (misses[first] - misses[second]).index_select(1, self._corners)
        apart = 0.3 * (corners.square().sum(2) + 1e-3).sqrt().mean(1)
        apart = apart + 0.8 * (axis_misses[first] - axis_misses[second]).abs().sum(1)
        return weighted_mean(apart, clear[first] * clear[second])

    def _labels(self, rows: Batch, placement: Placement) -> Batch:
        """The rows' labels as they are in the crops. `axes` are the head's x and z."""
        sign = placement.sign[:, 0, 0]
        landmarks = placement.points(rows["landmarks"], FACE_VIEW_PX, CROP_PX)
        x, _, z = placement.directions(rows["view_from_head"].mT).unbind(1)
        return {
            "landmarks": torch.where(sign[:, None] < 0, landmarks[:, self._mirrored], landmarks),
            "axes": torch.cat([x * sign, z], 1),
            "zoom": (_WELL_PLACED_STEP / placement.step.flatten()).log(),
        } | {n: torch.where(sign < 0, rows[n].flip(1), rows[n]) for n in ("openness", "state")}

    def _eye_centres(self, landmarks: Tensor) -> Tensor:
        return landmarks[:, self._corners].view(-1, 2, 2, 2).mean(2)


def _nod_error(pitch_misses: Tensor, batch: Batch) -> Tensor:
    """The error in the difference of pitch between any two pictures of one person.

    One picture cannot fully tell a nod from the shape of a face, so the least absolute error comes
    from reading pitch a little too small. Between two pictures, the shape cancels.
    """
    person, present = batch["person"], batch["present"]
    pairs = (person[:, None] == person).triu(1) * present[:, None] * present
    return weighted_mean((pitch_misses[:, None] - pitch_misses).abs(), pairs)


def _put_on_sunglasses(pictures: FacePictures, batch: Batch) -> list[int]:
    """On some of the faces. Gives the rows of unlabelled portraits that may have their own."""
    random, landmarks, doubtful = generator(), batch["landmarks"].cpu().numpy(), []
    for row in batch["present"].nonzero().flatten().tolist():
        grey, states = pictures.grey[row], pictures.states[row]
        if random.random() < _SUNGLASSES_SHARE and HIDDEN not in states:
            wear_sunglasses(grey, landmarks[row], random.choice(pictures.grey), random)
            states[:] = HIDDEN
        elif UNKNOWN in states and has_dark_eyes(grey, landmarks[row]):
            doubtful.append(row)
    return doubtful


def _random_placement(sampler: Sampler, count: int) -> tuple[Placement, Tensor]:
    """Some as rough as a detector's square, most as good as a followed face; some miss it (n,).

    Those after the first `count` repeat the first ones, a few pixels away.
    """
    roughness = torch.where(sampler.chance(0.35), 1, sampler.uniform(0.12, 0.5))
    missed, beside = sampler.chance(0.1), sampler.chance(0.6)
    upturned = sampler.chance(0.03)  # the right parts in the wrong places
    reach = PX_PER_CM * torch.where(beside, sampler.uniform(10, 14), sampler.uniform(0, 9))
    bearing = sampler.uniform(0, 2 * math.pi)
    x, y = (
        torch.where(missed, reach * part, sampler.normal(1.8 * PX_PER_CM * roughness))
        for part in (bearing.cos(), bearing.sin())
    )
    wrong_zoom = torch.where(beside, sampler.uniform(0.4, 0.9), sampler.uniform(0.2, 0.42))
    zoom = torch.where(missed, wrong_zoom, sampler.normal(0.2 * roughness).clamp(-0.45, 0.45).exp())
    turn = sampler.normal(math.radians(18) * roughness) + math.pi * upturned
    sign = 1 - 2 * sampler.chance(0.5).float()
    order = torch.arange(sampler.count, device=sampler.device) % count
    x, y = (at[order] + sampler.normal(1.2) for at in (x, y))
    placement = Placement(x, y, _WELL_PLACED_STEP * zoom[order], turn[order], sign[order])
    return placement, (missed | upturned)[order].flatten()
