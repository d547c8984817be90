"""The options of a request or a WebSocket, as they were written."""

from starlette.requests import HTTPConnection

Pairs = list[tuple[str, str]]


def query_pairs(request: HTTPConnection) -> Pairs:
    """The query's names and values, with the header `Gaze-Calibration` as `calibration`."""
    pairs = request.query_params.multi_items() if request.scope["query_string"] else []
    return pairs + [("calibration", text) for text in request.headers.getlist("gaze-calibration")]


def by_name(pairs: Pairs) -> dict[str, object]:
    """A repeated name gives a list, as generated clients write one. No other option takes that."""
    lists: dict[str, list[str]] = {}
    for name, value in pairs:
        lists.setdefault(name, []).append(value)
    return {name: values if len(values) > 1 else values[0] for name, values in lists.items()}
