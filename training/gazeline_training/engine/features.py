"""Narrows a gaze network's features to the few that a calibration has room for."""

from itertools import islice

import torch
from torch import Tensor, nn

from gazeline_training.data.loading import Rows
from gazeline_training.networks.layers import Projection
from gazeline_training.objectives.base import Objective
from gazeline_training.objectives.gaze import has_gaze

_BATCH, _MOST_BATCHES, _LEAST_ROWS = 96, 24, 200


@torch.no_grad()
def fit_projection(network: nn.Module, objective: Objective, rows: Rows) -> None:
    """Keep the directions in which one person's features vary most: their principal components.

    What sets people apart is of no use, since a calibration is for one person.
    """
    projection = next((each for each in network.modules() if isinstance(each, Projection)), None)
    if projection is None or len(rows) < _LEAST_ROWS:
        return
    calls: list[Tensor] = []
    deviations = []
    network.eval()
    with projection.register_forward_pre_hook(lambda _, inputs: calls.append(inputs[0])):
        for batch in islice(rows.shuffled(_BATCH, 12), _MOST_BATCHES):
            calls.clear()
            objective.measure(network, batch)
            seen = has_gaze(batch["state"])
            features, person = calls[0][seen], batch["person"][seen]
            same = (person[:, None] == person).float()
            deviations.append(features - same @ features / same.sum(1, keepdim=True))
    within = torch.cat(deviations)
    _, components = torch.linalg.eigh(within.T @ within)
    projection.matrix.copy_(components.T.flip(0)[: len(projection.matrix)])
