"""What `GET /models` says of the data behind a model."""

from collections.abc import Mapping
from typing import Any


def training_data(record: Mapping[str, Any]) -> str:
    """A plain sentence from the record of a run."""
    own, start = _learnt_on(record["data"]), record["started_from"]
    if not start or _learnt_on(start["data"]) == own:
        return f"Trained on {own}."
    return f"Trained on {_learnt_on(start['data'])}, and then fine-tuned on {own}."


def _learnt_on(data: Mapping[str, Any]) -> str:
    sources = dict.fromkeys(each["source"] for each in (data, *data.get("also", ())))
    people = "1 person" if data["people"] == 1 else f"{data['people']:,} people"
    if list(sources) == ["renders"]:
        return f"{data['rows']:,} renders of {data['people']:,} synthetic people"
    return f"{data['rows']:,} pictures of {people} from {' and '.join(sources)}"
