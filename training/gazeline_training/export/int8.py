"""Static int8 for the embedded back end: the convolutions, and what lies between them."""

import contextlib
import copy
import io
import logging
import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from gazeline_training.data.loading import Rows, people_in
from gazeline_training.export import formats
from gazeline_training.networks import NetworkName, weights
from gazeline_training.networks.base import Network
from gazeline_training.networks.layers import MeanPool
from gazeline_training.objectives.base import Setup
from gazeline_training.objectives.registry import objective_for

_SAMPLES, _BATCH, _MOST_PEOPLE = 768, 32, 400
_LARGE_MATRIX = 50_000
_IN_BETWEEN = ("Relu", "LeakyRelu", "Add", "MaxPool", "Resize", "Concat")

_LARGEST_DRIFT = 0.1
"""An output's mean change, over the mean distance of its values from their mean."""

Samples = dict[str, Tensor]


def sample_inputs(name: NetworkName, folder: Path, data: Path) -> Samples:
    """Some of the inputs that the network in `folder` would get if it were trained on a set."""
    torch.manual_seed(0)
    trained, cpu = weights.load(folder, name), torch.device("cpu")
    objective = objective_for(name, Setup(trained.record["preset"], cpu, folder))
    people = people_in(data, objective.kind)
    some = people[:: math.ceil(len(people) / _MOST_PEOPLE)]
    rows = Rows({data: some}, objective.kind, objective.columns, cpu)
    seen: list[tuple[Tensor, ...]] = []
    trained.module.register_forward_pre_hook(lambda _, inputs: seen.append(inputs))
    with torch.no_grad():
        for batch in rows.shuffled(min(_BATCH, len(rows))):
            objective.loss(trained.module, objective.augment(batch))
            if len(seen) * _BATCH >= _SAMPLES:
                break
    columns = (torch.cat(parts).float().contiguous() for parts in zip(*seen, strict=True))
    return dict(zip(trained.module.signature().inputs, columns, strict=True))


def write_int8(module: Network, samples: Samples, path: Path) -> None:
    """Quantise on two thirds of the samples, and raise if the answers to the others drift.

    Weights keep to seven bits. A CPU without VNNI adds pairs of products in 16 bits, which eight
    would overflow.
    """
    from onnxruntime import quantization  # after gazeline has turned its telemetry off

    inputs = [samples[name] for name in module.signature().inputs]
    count = len(inputs[0]) * 2 // 3
    feeds = (
        {
            n: x[:count][at : at + 8].numpy()
            for n, x in zip(module.signature().inputs, inputs, strict=True)
        }
        for at in range(0, count, 8)
    )

    class Reader(quantization.CalibrationDataReader):  # type: ignore[misc]
        def get_next(self) -> object:
            return next(feeds, None)

    formats.write_onnx(_as_convolutions(module), path)
    _resize_by_constants(path)
    formats.require_agreement(module, path)
    logging.disable(logging.WARNING)  # it advises a preparation that the exporter has done
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            quantization.quantize_static(
                path,
                path,
                Reader(),
                per_channel=True,
                reduce_range=True,
                activation_type=quantization.QuantType.QUInt8,
                nodes_to_quantize=_quantised_nodes(onnx.load(path).graph),
                # The mean of small batches' extremes, so that one outlier does not set a scale.
                extra_options={"CalibMovingAverage": True},
            )
    finally:
        logging.disable(logging.NOTSET)
    require_closeness(module, [x[count:] for x in inputs], path)


def require_closeness(module: Network, inputs: Sequence[Tensor], path: Path) -> None:
    """Raise unless an int8 file answers these inputs nearly as the network does."""
    found = formats.answers_of_file(path, module.signature(), inputs)
    for name, expected in formats.answers_of(module, module.signature(), inputs).items():
        spread = np.abs(expected - expected.mean(0)).mean()
        if (drift := np.abs(found[name] - expected).mean()) > _LARGEST_DRIFT * spread + 1e-3:
            raise ValueError(
                f"in int8, `{name}` disagrees with PyTorch by {drift:.2g}, where it varies by "
                f"{spread:.2g}; nothing was written"
            )


def is_quantised(path: Path) -> bool:
    """Whether any of an ONNX file's layers run in int8."""
    return any(node.op_type == "QuantizeLinear" for node in onnx.load(path).graph.node)


def _as_convolutions(module: Network) -> Network:
    """A copy in which lone batch norms and average pools are convolutions, the fastest in int8."""
    module = copy.deepcopy(module)
    for layers in [each for each in module.modules() if isinstance(each, nn.Sequential)]:
        for index, layer in enumerate(list(layers)):
            folds = index and isinstance(layers[index - 1], nn.Conv2d)
            if isinstance(layer, nn.BatchNorm2d) and not folds:
                layers[index] = nn.utils.fuse_conv_bn_eval(_mean(layer.num_features, 1, 1), layer)
            elif isinstance(layer, MeanPool):
                layers[index] = _mean(layer.channels, layer.side, layer.step)
    return module


def _mean(channels: int, side: int, step: int) -> nn.Conv2d:
    layer = nn.Conv2d(channels, channels, side, step, groups=channels, bias=False).eval()
    nn.init.constant_(layer.weight, 1 / side**2)
    return layer


def _resize_by_constants(path: Path) -> None:
    """Give each resizing its factors in place of its size, which would take it out of int8."""
    model = onnx.load(path)
    graph = model.graph
    sides = {each.name: each.type.tensor_type.shape.dim[2:] for each in graph.value_info}
    for node in graph.node:
        if node.op_type == "Resize":
            pairs = zip(sides[node.input[0]], sides[node.output[0]], strict=True)
            # Sizes are rounded down from the factors, and only the detector's are free.
            factors = [b.dim_value / a.dim_value if a.dim_value else 2 for a, b in pairs]
            factors = [each if each % 1 == 0 else each + 1e-6 for each in factors]
            node.input[2:] = [f"{node.name}_factors"]
            scales = np.array([1, 1, *factors], np.float32)
            graph.initializer.append(onnx.numpy_helper.from_array(scales, node.input[2]))
    ends = ([each.name for each in side] for side in (graph.input, graph.output))
    onnx.save(onnx.utils.Extractor(model).extract_model(*ends), path)


def _quantised_nodes(graph: onnx.GraphProto) -> list[str]:
    """Convolutions, large matrices and what joins them.

    Small last layers stay in float. So do those that read a grey picture, which is faster.
    """
    shapes = {tensor.name: tensor.dims for tensor in graph.initializer}
    feeds_a_layer: set[str] = set()
    for node in reversed(graph.node):
        if node.op_type in ("Conv", "Gemm") or feeds_a_layer.intersection(node.output):
            feeds_a_layer.update(node.input)
    quantised: dict[str, str] = {}
    for node in graph.node:
        large = node.op_type == "Gemm" and math.prod(shapes.get(node.input[1], ())) > _LARGE_MATRIX
        heavy = node.op_type == "Conv" and not _reads_one_plane(node, shapes)
        follows = (all if node.op_type == "Concat" else any)(n in quantised for n in node.input)
        inner = node.output[0] in feeds_a_layer
        if large or (inner and (heavy or (node.op_type in _IN_BETWEEN and follows))):
            quantised[node.output[0]] = node.name
    return list(quantised.values())


def _reads_one_plane(convolution: onnx.NodeProto, shapes: Mapping[str, Sequence[int]]) -> bool:
    groups = next((each.i for each in convolution.attribute if each.name == "group"), 1)
    return shapes[convolution.input[1]][1] * groups == 1
