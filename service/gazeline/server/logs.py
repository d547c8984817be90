"""The log: one JSON object a line, on standard error, with nothing that a caller sent."""

import logging
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

import orjson

from gazeline.timing import traceparent

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


class JsonLines(logging.Formatter):
    """A record's `fields`, given through `extra`, join the line."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "pid": record.process,
            "message": record.getMessage(),
        }
        fields = getattr(record, "fields", {})
        line |= {name: value for name, value in fields.items() if value is not None}
        if current := request_id.get():
            line["request_id"] = current
        if parent := traceparent.get():
            line["trace_id"] = parent.split("-")[1]
        if record.exc_info and record.exc_info[1]:
            line["exception"] = _without_message(record.exc_info[1])
        return orjson.dumps(line).decode()


def _without_message(error: BaseException) -> str:
    """Where it was raised, and its type. Its message could quote a calibration or a gaze."""
    return "".join(traceback.format_tb(error.__traceback__)) + type(error).__qualname__


class _NoQueries(logging.Filter):
    """uvicorn logs the whole URL of a WebSocket, even with its access log off."""

    def filter(self, record: logging.LogRecord) -> bool:
        return '"WebSocket %s"' not in str(record.msg)


CONFIG: dict[str, Any] = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": JsonLines}},
    "filters": {"no_queries": {"()": _NoQueries}},
    "handlers": {
        "stderr": {"class": "logging.StreamHandler", "formatter": "json", "filters": ["no_queries"]}
    },
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "gazeline": {"level": "INFO"},
        "uvicorn.error": {"level": "INFO"},
        "PIL": {"level": "CRITICAL"},  # these two would quote from callers' uploads
        "python_multipart": {"level": "CRITICAL"},
    },
}
