"""`manifest.json`: which models a repository holds, in which versions, and of which networks."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, PositiveInt

Shapes = dict[str, tuple[int, ...]]
"""Each tensor's shape without the batch, by name. A size of -1 is free."""

LARGEST_BATCH = 64
"""Both eyes of the most faces that a request can ask for."""


class Network(BaseModel, frozen=True):
    """One call to a back end.

    Attributes:
        triton: its name on Triton, or None if it only runs in the gateway.
        fingerprint: of its weights. Triton's configuration states the same.
        onnx: the SHA-256 of each file, by path, or None where format 1 gave none. The files run in
            order, and each takes its inputs by name from all that came before.
    """

    triton: str | None
    fingerprint: str
    onnx: dict[str, str | None] = Field(min_length=1)
    inputs: Shapes
    outputs: Shapes


class Networks(BaseModel, frozen=True):
    """The networks behind one version, in the order in which a frame meets them."""

    detector: Network | None = None
    face: Network
    gaze: Network

    def by_role(self) -> dict[str, Network]:
        return {role: network for role, network in self if network}


class Weights(BaseModel, frozen=True):
    """Which weights a version has, and where they come from.

    Attributes:
        fingerprint: what a calibration remembers of the version that made it.
        crop_px: the side of its crops, for a model that has a choice.
    """

    version: PositiveInt
    fingerprint: str
    preset: str
    training_data: str
    crop_px: int | None = None


class Version(Weights, frozen=True):
    """One version of a model.

    Attributes:
        nod_leak: the share of a nod that it takes for gaze in the average person. A calibration
            expects that until its samples show otherwise.
    """

    networks: Networks
    nod_leak: float = Field(default=0.0, ge=-1, le=1)


class Manifest(BaseModel, frozen=True):
    """Each model's versions, the oldest first. A model's name is that of its module."""

    format: Literal[2] = 2
    models: dict[
        Annotated[str, Field(pattern="^[a-z][a-z0-9_]*$")],
        Annotated[list[Version], Field(min_length=1)],
    ] = Field(min_length=1)
