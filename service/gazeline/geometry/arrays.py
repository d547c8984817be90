"""Names for the kinds of array that pass between the stages."""

from typing import Any

from numpy.typing import NDArray

Floats = NDArray[Any]
"""Coordinates, directions, matrices and network tensors; each docstring gives the shape."""

Pixels = NDArray[Any]
"""A picture of uint8: (height, width) in grey, or (height, width, 3) in RGB."""
