"""Writes a network as TorchScript and as ONNX, and holds both to PyTorch's answers."""

import io
import logging
import warnings
import zipfile
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from gazeline.geometry.arrays import Floats
from gazeline.inference.runtime import open_session
from gazeline_training.export.signatures import Signature

_TOLERANCE = 1e-3
"""In the output's unit, or relative to it if that is more: for a gaze, 0.06°."""


def write_torchscript(module: nn.Module, path: Path) -> None:
    """Script the network, and leave out the debug records, which hold the source's paths."""
    scripted = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.jit.save(torch.jit.script(module), scripted)
    with zipfile.ZipFile(scripted) as source, zipfile.ZipFile(path, "w") as archive:
        for name in source.namelist():
            if not name.endswith(".debug_pkl"):
                archive.writestr(zipfile.ZipInfo(name), source.read(name))


def write_onnx(module: nn.Module, signature: Signature, path: Path) -> None:
    """Export with a free batch size, and without the stack traces that the exporter attaches."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    batch = torch.export.Dim("batch")
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            module,
            _examples(signature, 2),
            path,
            input_names=list(signature.inputs),
            output_names=list(signature.outputs),
            dynamic_shapes=[{0: batch}] * len(signature.inputs),
            opset_version=18,
            external_data=False,
            verbose=False,
        )
    model = onnx.load(path)
    graph = model.graph
    for part in (
        graph,
        *graph.node,
        *graph.input,
        *graph.output,
        *graph.value_info,
        *graph.initializer,
    ):
        del part.metadata_props[:]
    onnx.save(model, path)


def require_agreement(module: nn.Module, signature: Signature, path: Path) -> None:
    """Raise unless the `.pt` or `.onnx` file answers as the network does, at two batch sizes."""
    for count in (1, 5):
        inputs = _examples(signature, count)
        found = (
            _run_onnx(path, signature, inputs)
            if path.suffix == ".onnx"
            else _run(_load(path), inputs)
        )
        for name, expected, got in zip(signature.outputs, _run(module, inputs), found, strict=True):
            if got.shape != expected.shape or not np.allclose(
                got, expected, _TOLERANCE, _TOLERANCE
            ):
                raise ValueError(
                    f"{path.name} disagrees with PyTorch on `{name}`; nothing was written"
                )


def _examples(signature: Signature, count: int) -> tuple[Tensor, ...]:
    random = torch.Generator().manual_seed(count)
    return tuple(torch.rand(count, *shape, generator=random) for shape in signature.inputs.values())


def _load(path: Path) -> nn.Module:
    with warnings.catch_warnings(action="ignore"):
        module: nn.Module = torch.jit.load(path)  # type: ignore[no-untyped-call]
    return module


def _run(module: nn.Module, inputs: tuple[Tensor, ...]) -> list[Floats]:
    with torch.no_grad():
        outputs = module(*inputs)
    return [output.numpy() for output in (outputs if isinstance(outputs, tuple) else [outputs])]


def _run_onnx(path: Path, signature: Signature, inputs: tuple[Tensor, ...]) -> list[Floats]:
    feed = {name: tensor.numpy() for name, tensor in zip(signature.inputs, inputs, strict=True)}
    return list(open_session(path).run(list(signature.outputs), feed))
