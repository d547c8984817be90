"""Averages fine-tuned weights with those that they started from.

On people unlike the training set, the mean keeps most of what each of the two does well.
"""

from pathlib import Path

from gazeline_training.engine import finetune
from gazeline_training.networks import NetworkName, weights


def average(name: NetworkName, tuned: Path, out: Path, start_from: Path, share: float) -> None:
    """Save the weighted mean, in which the weights in `tuned` have this `share`."""
    finetune.require_other_folder(out, tuned, start_from)
    start, end = weights.load(start_from, name), weights.load_finished(tuned, name)
    if (end.record.get("started_from") or {}).get("sha256") != start.digest:
        raise ValueError(f"the {name} in {tuned} was not fine-tuned from that in {start_from}")
    before = start.module.state_dict()
    for key, tensor in end.module.state_dict().items():
        # A projection is fitted anew in each run, so two of them have no mean.
        if tensor.is_floating_point() and key in before and "projection." not in key:
            tensor.lerp_(before[key], 1 - share)
            if tensor.ndim > 1:  # as precise as they were trained, so that TorchScript compresses
                tensor.copy_(tensor.bfloat16())
    if name == "msgazenet":
        finetune.bring_aeri(tuned, out)
    weights.save(
        out, name, end.module, end.record | {"averaged": {"of": end.digest, "share": share}}
    )
