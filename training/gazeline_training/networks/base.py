"""What export needs to know of any network."""

from dataclasses import dataclass

from torch import nn

Shapes = dict[str, tuple[int, ...]]
"""Tensors' shapes without the batch. A size of -1 is free."""


@dataclass(frozen=True)
class Signature:
    """Both are in the order of `forward`. Results beyond the outputs named are not served."""

    inputs: Shapes
    outputs: Shapes


class Network(nn.Module):
    """A module that can be exported."""

    def signature(self) -> Signature:
        """The names and shapes of its tensors."""
        raise NotImplementedError
