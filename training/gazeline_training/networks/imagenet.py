"""Starts the three trunks of iTracker's `paper` preset from a ResNet-18 trained on ImageNet."""

import hashlib
from pathlib import Path

import safetensors.torch
from safetensors import SafetensorError
from torch import nn

from gazeline_training.networks.trunks import ResNet

REPOSITORY = "timm/resnet18.a1_in1k"


def download() -> Path:
    """The published weights, from the Hugging Face cache or else the Hub."""
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(REPOSITORY, "model.safetensors"))
    except Exception as error:  # its HTTP client's errors share no type with its own
        raise OSError(
            f"{REPOSITORY} could not be downloaded ({type(error).__name__}): "
            "name its model.safetensors with --imagenet"
        ) from error


def suits(network: nn.Module) -> bool:
    """Whether it has trunks of a ResNet-18's size."""
    return any(isinstance(trunk, ResNet) and trunk.width == 512 for trunk in network.children())


def start_trunks(network: nn.Module, path: Path | None = None) -> str:
    """Load a safetensors file with timm's or torchvision's layer names, and give its SHA-256."""
    path = path or download()
    data = path.read_bytes()
    try:
        state = {
            f"stages.{name}" if name.startswith("layer") else name: tensor
            for name, tensor in safetensors.torch.load(data).items()
            if not name.startswith("fc.")
        }
        for trunk in network.children():
            if isinstance(trunk, ResNet):
                trunk.load_state_dict(state)
    except (SafetensorError, RuntimeError) as error:
        raise ValueError(
            f"{path} is not a ResNet-18 in the safetensors format, such as {REPOSITORY}"
        ) from error
    return hashlib.sha256(data).hexdigest()
