"""What a cheap camera in a real room does to a picture."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from gazeline_training.augment.sampler import Sampler
from gazeline_training.data.rows import HIDDEN


def unevenly_lit(x: Tensor, sampler: Sampler) -> Tensor:
    """Soft shadows and blotches, another tone curve, and dim or washed-out exposures."""
    shadows = sampler.field((3, 4), x) * sampler.uniform(0, 0.3, 2) + sampler.field(
        (9, 14), x
    ) * sampler.uniform(0, 0.09, 2)
    lit = ((x * shadows.exp()).clamp(1e-4, 1.2).log() * sampler.normal(0.2).exp()).exp()
    return lit * sampler.uniform(1.2, 0.3, 3) + sampler.uniform(0, 0.12, 5)


def through_webcam(x: Tensor, sampler: Sampler, coarsest: float) -> Tensor:
    """Blur, sample, add noise, denoise, sharpen, compress and quantise, then scale back up.

    Args:
        coarsest: the most pixels of `x` that one of the sensor's may span.
    """
    height, width = x.shape[2:]
    poverty = sampler.uniform(-0.35, 1.3).clamp(0.03, 1)  # a fifth of the cameras are near perfect
    pitch = 1 + poverty * sampler.uniform(0, coarsest - 1, 2)
    softness = 0.28 * pitch + poverty * sampler.uniform(0, 1.1, 3)
    down, up = zip(
        *(
            _resampling(side, pitch, softness + poverty * sampler.uniform(0, 1.5, 12), sampler)
            for side in (height, width)
        ),
        strict=True,
    )
    sensed = down[0] @ x @ down[1].mT
    sensed = sensed + torch.randn_like(sensed) * (0.002 + poverty * sampler.uniform(0, 0.024, 3))
    blur = [
        _gaussian(_steps(side, sampler), sampler.uniform(0.8, 1.5), side)
        for side in sensed.shape[2:]
    ]
    sharpening = sampler.uniform(-0.3, 1.4) * sampler.chance(0.5)
    smooth = blur[0] @ sensed @ blur[1].mT
    # A camera's noise reduction takes faint detail with it, such as lashes, and keeps the edges.
    faint = sampler.uniform(0, 0.04) * sampler.chance(0.5)
    detail = sensed - smooth
    sensed = smooth + (1 + sharpening) * (detail - detail.clamp(-faint, faint))
    sensed = _compressed(sensed, 0.002 + poverty * sampler.uniform(0, 0.03, 3))
    restored: Tensor = up[0] @ ((sensed.clamp(0, 1) * 255).round() / 255) @ up[1].mT
    return restored


def regrained(x: Tensor, sampler: Sampler) -> Tensor:
    """Faint noise and a JPEG of each picture's own, as between two frames of a still scene."""
    height, width = x.shape[2:]
    noisy = x + torch.randn_like(x) * sampler.uniform(0, 0.006)
    in_blocks = functional.pad(noisy, (0, -width % 8, 0, -height % 8), mode="replicate")
    return _compressed(in_blocks, sampler.uniform(0.001, 0.018, 2))[..., :height, :width]


def covered(
    x: Tensor, sampler: Sampler, share: float, radii: tuple[float, float], spread: float
) -> tuple[Tensor, Tensor]:
    """A hand, a cup or a lock of hair over this share of the pictures.

    Args:
        radii: the least and the largest, as fractions of the width; `spread` is of its centre.

    Returns:
        The pictures, and how much (n, 1, h, w) of each pixel is covered.
    """
    height, width = x.shape[2:]
    across = (_steps(width, sampler) / width - 0.5 - sampler.normal(spread)).mT
    down = (_steps(height, sampler) - height / 2) / width - sampler.normal(spread)
    turn = sampler.uniform(0, math.pi)
    u, v = across * turn.cos() + down * turn.sin(), down * turn.cos() - across * turn.sin()
    reach = torch.hypot(
        u / sampler.uniform(*radii), v / sampler.uniform(*radii)
    ) + 0.1 * sampler.field((4, 4), x)
    cover = ((1 - reach) * sampler.uniform(6, 30)).clamp(0, 1) * sampler.chance(share)
    fingers = (u * sampler.uniform(4, 25) + sampler.uniform(0, 3)).sin().abs() ** sampler.uniform(
        0, 0.5, 2
    )
    grain = (sampler.field((5, 7), x) * sampler.uniform(0, 0.25)).exp()
    thing = x.mean((2, 3), keepdim=True) * sampler.uniform(0.2, 1.6) * fingers * grain
    return torch.lerp(x, thing, cover), cover


def unless_covered(state: Tensor, cover: Tensor) -> Tensor:
    """Eyes' states, (n,) or (n, 2), given how much (n, 1 or 2, h, w) of each opening is covered."""
    return torch.where(cover.mean((2, 3)).view_as(state) > 0.75, HIDDEN, state)


def cut_off(x: Tensor, sampler: Sampler, share: float) -> Tensor:
    """On each side, this share of the pictures runs past the image's edge, which then repeats."""
    for axis, most in ((2, 0.27), (3, 0.36)):
        side = x.shape[axis]
        low, high = (sampler.uniform(0, most * side) * sampler.chance(share) for _ in range(2))
        steps = _steps(side, sampler) if axis == 2 else _steps(side, sampler).T
        x = x.gather(axis, steps.clamp(low, side - 1 - high).long().expand_as(x))
    return x


def _steps(count: int, sampler: Sampler) -> Tensor:
    """A column (count, 1) of 0, 1, 2, ..."""
    return torch.arange(count, device=sampler.device, dtype=torch.float32)[:, None]


def _gaussian(centres: Tensor, sigma: Tensor, inputs: int) -> Tensor:
    """Matrices (n, 1, outputs, inputs) that average round each centre."""
    offsets = torch.arange(inputs, device=centres.device) - centres
    return (-0.5 * (offsets / sigma).square()).softmax(-1)


def _resampling(
    side: int, pitch: Tensor, softness: Tensor, sampler: Sampler
) -> tuple[Tensor, Tensor]:
    """Matrices from a row of pixels to the sensor's, in whole JPEG blocks, and back."""
    sensor, phase = _steps(-(-side // 8) * 8, sampler), sampler.uniform() * (pitch - 1)
    down = _gaussian(sensor * pitch - phase, softness, side)
    up = (1 - ((_steps(side, sampler) + phase) / pitch - sensor.T).abs()).clamp(min=0)
    return down, up / up.sum(-1, keepdim=True)


def _compressed(x: Tensor, coarseness: Tensor) -> Tensor:
    """JPEG's loss: the cosine transform of each 8x8 block, rounded harder for finer detail."""
    bases, frequencies = [], []
    for side in x.shape[2:]:
        index = torch.arange(side, device=x.device)
        block, k = index // 8, index % 8
        basis = torch.cos(math.pi / 8 * k[:, None] * (k + 0.5)) * (block[:, None] == block)
        bases.append(basis / basis.norm(dim=1, keepdim=True))
        frequencies.append(k)
    steps = coarseness * (1 + 0.5 * (frequencies[0][:, None] + frequencies[1]))
    decoded: Tensor = bases[0].T @ ((bases[0] @ x @ bases[1].T / steps).round() * steps) @ bases[1]
    return decoded
