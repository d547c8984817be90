"""What export needs to know of any network."""

from dataclasses import dataclass

from torch import nn

from gazeline.inference.manifest import Shapes as Shapes


@dataclass(frozen=True)
class Signature:
    """Both are in the order of `forward`. Results beyond the outputs named are not served."""

    inputs: Shapes
    outputs: Shapes


class Network(nn.Module):
    """A module that can be exported.

    Attributes:
        renamed: beginnings of tensors' names in weights of format 1, and what they are now.
    """

    def __init__(self) -> None:
        super().__init__()
        self.renamed: dict[str, str] = {}

    def signature(self) -> Signature:
        """The names and shapes of its tensors."""
        raise NotImplementedError
