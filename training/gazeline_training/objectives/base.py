"""The shape that the training loop expects of an objective."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

import torch
from torch import Tensor, nn

from gazeline_training.data.rows import Kind
from gazeline_training.networks import NetworkName, weights

Batch = dict[str, Tensor]

Ratios = dict[str, tuple[Tensor, Tensor]]
"""Figures as a numerator and a denominator (n,) a row; each is summed before they are divided."""


@dataclass(frozen=True)
class Hyperparameters:
    """How a preset is trained.

    Attributes:
        schedule: `one-cycle` warms up and then falls to zero. The others are the papers': a tenth
            every five epochs or halfway, halved on a plateau, and triangles of eight epochs.
        optimiser: `muon` leaves the first and last layers to AdamW, and needs the fewest steps.
        ema: validate and keep an exponential moving average of the weights.
        largest_gradient: the norm to which gradients are clipped.
        validation_share: of the people, where the set has no validation split.
    """

    epochs: int
    batch_size: int
    learning_rate: float
    schedule: Literal["one-cycle", "step", "halfway", "plateau", "cyclic"] = "one-cycle"
    weight_decay: float = 0.0
    optimiser: Literal["muon", "adamw", "adam", "sgd"] = "muon"
    ema: bool = True
    largest_gradient: float | None = 2.0
    validation_share: float = 0.05


PLAIN_ADAM = Hyperparameters(30, 32, 1e-4, optimiser="adam", ema=False, largest_gradient=None)
"""What both networks of the MSGazeNet paper have in common."""


@dataclass(frozen=True)
class Setup:
    """What an objective is built from.

    Attributes:
        folder: holds the trained networks that this one works behind.
        teacher: holds weights whose answers are a second target.
        augmentations: which of a paper's augmentations to use; None for all.
        adapting: trained weights are being fine-tuned on an imported set.
    """

    preset: str
    device: torch.device
    folder: Path
    teacher: Path | None = None
    augmentations: Sequence[str] | None = None
    adapting: bool = False

    @property
    def from_paper(self) -> bool:
        """Whether the preset is a paper's, or one of its ablations."""
        return not self.preset.startswith("compact")

    def chosen_of(self, published: Sequence[str]) -> Sequence[str]:
        """Those of a paper's augmentations that are to be used."""
        if self.augmentations is None:
            return published
        known = published if self.from_paper else ()
        if unknown := set(self.augmentations) - {*known, "none"}:
            choices = ", ".join(known) or "none to choose from"
            raise ValueError(f"{self.preset} has no augmentation {min(unknown)}; it has {choices}")
        return self.augmentations


class Objective(ABC):
    """What one network learns, and how it is judged.

    Attributes:
        kind: of the rows that it reads, and `columns` those that it needs of them.
        criterion: the figure that chooses the epoch; lower is better.
        group: so many rows of one person lie side by side in a batch. It needs the column `person`.
    """

    kind: ClassVar[Kind]
    columns: ClassVar[tuple[str, ...]]
    criterion: ClassVar[str]
    hyperparameters: Hyperparameters
    group: int = 1

    def __init__(self, setup: Setup) -> None:
        self.setup = setup

    def augment(self, batch: Batch) -> Batch:
        """Stored rows as randomised inputs, with the labels that go with those."""
        return batch

    @abstractmethod
    def loss(self, network: nn.Module, batch: Batch) -> Tensor:
        """The mean loss on what `augment` gave."""

    @abstractmethod
    def measure(self, network: nn.Module, batch: Batch) -> Ratios:
        """The figures on rows as they are."""


def frozen(folder: Path, name: NetworkName, device: torch.device) -> nn.Module:
    """Trained weights that take part in a loss without learning."""
    module: nn.Module = weights.load(folder, name).module.requires_grad_(False)
    module.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    return module


def in_half_precision(network: nn.Module, *inputs: Tensor) -> tuple[Tensor, ...]:
    """Run a network in bfloat16 where the hardware makes that faster. Outputs stay float32."""
    device = inputs[0].device.type
    faster = device == "cuda" or torch.cpu._is_avx512_bf16_supported()
    laid_out = (
        x.contiguous(memory_format=torch.channels_last) if x.ndim == 4 else x for x in inputs
    )
    with torch.autocast(device, torch.bfloat16, enabled=faster, cache_enabled=False):
        outputs = network(*laid_out)
    return outputs if isinstance(outputs, tuple) else (outputs,)


def weighted_mean(values: Tensor, counts: Tensor) -> Tensor:
    """The mean of the values, each of which counts so much."""
    return (values * counts).sum() / counts.sum().clamp(min=1e-3)


def favouring(angles: Tensor, usual_deg: float, spread_deg: float, floor: float) -> Tensor:
    """Weights for angles in radians: a bell of height one round the usual, above a `floor`."""
    return floor + (-0.5 * ((angles.rad2deg() - usual_deg) / spread_deg).square()).exp()


def radians_between(a: Tensor, b: Tensor) -> Tensor:
    """The angular error (n,) between vectors (n, 3), with a gradient that is finite at zero."""
    sine = (torch.linalg.cross(a, b).square().sum(1) + 1e-8).sqrt()
    return torch.atan2(sine, (a * b).sum(1))


def uncertainty_loss(expected: Tensor, error: Tensor) -> Tensor:
    """Least when `expected` is the mean of `error`. It does not pull on the gaze itself."""
    return error.detach() / expected + expected.log()
