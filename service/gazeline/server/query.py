"""The options of a request or a WebSocket, as they were written."""

from starlette.requests import HTTPConnection

from gazeline.errors import BadOption


def query_values(request: HTTPConnection) -> dict[str, object]:
    """The query by name, with the header `Gaze-Calibration` as `calibration`."""
    pairs = request.query_params.multi_items()
    pairs += [("calibration", text) for text in request.headers.getlist("gaze-calibration")]
    values: dict[str, object] = dict(pairs)
    if len(values) < len(pairs):
        raise BadOption("An option is given twice. Give each once, with commas in a list.")
    return values
