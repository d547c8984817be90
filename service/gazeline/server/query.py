"""The options of a request or a WebSocket, as they were written."""

from starlette.requests import HTTPConnection

from gazeline.errors import BadOption
from gazeline.schema.options import StreamOptions

Pairs = list[tuple[str, str]]

_SINGLE = frozenset(
    name
    for name, field in StreamOptions.model_json_schema()["properties"].items()
    if field.get("anyOf", [field])[0].get("type") != "array"
)


def query_pairs(request: HTTPConnection) -> Pairs:
    """The query's names and values, with the header `Gaze-Calibration` as `calibration`."""
    pairs = request.query_params.multi_items() if request.scope["query_string"] else []
    return pairs + [("calibration", text) for text in request.headers.getlist("gaze-calibration")]


def by_name(pairs: Pairs) -> dict[str, object]:
    """A repeated name gives a list, as generated clients write one."""
    lists: dict[str, list[str]] = {}
    for name, value in pairs:
        lists.setdefault(name, []).append(value)
    return {name: values if len(values) > 1 else values[0] for name, values in lists.items()}


def given_once(values: dict[str, object]) -> dict[str, object]:
    """The result of `by_name`, unless an option that takes one value was repeated."""
    for name, value in values.items():
        if name in _SINGLE and isinstance(value, list):
            raise BadOption(f"{name} is given twice. Give it once.")
    return values
