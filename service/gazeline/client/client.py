"""The client's end of the HTTP routes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any, Self, Unpack

import httpx
from websockets.exceptions import WebSocketException
from websockets.sync.client import connect

from gazeline.client.stream import Stream
from gazeline.client.wire import ServiceError, as_text, encode
from gazeline.media.images import ImageLike
from gazeline.schema.answer import Answer
from gazeline.schema.keywords import GazeKeywords, StreamKeywords
from gazeline.settings import is_loopback

if TYPE_CHECKING:
    from gazeline.schema.report import Report


class Client:
    """A service at a URL. Threads may share it. Every failure is a `ServiceError`."""

    def __init__(
        self, url: str = "http://127.0.0.1:8000", key: str | None = None, timeout_s: float = 60
    ) -> None:
        address = httpx.URL(url if "://" in url else f"http://{url}")
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._timeout_s = timeout_s
        self._may_use_proxy = not is_loopback(address.host)
        self._http = httpx.Client(
            base_url=address,
            headers=self._headers,
            timeout=timeout_s,
            trust_env=self._may_use_proxy,
        )

    def gaze(self, image: ImageLike, **options: Unpack[GazeKeywords]) -> Answer:
        """`POST /gaze` for a path, a file's bytes, or a uint8 array in grey or RGB."""
        query, headers = _query_and_headers(options)
        answer: Answer = self._post("gaze", content=encode(image), params=query, headers=headers)
        return answer

    def calibrate(
        self,
        samples: Iterable[Mapping[str, object]],
        screen_px: Sequence[float] | None = None,
        screen_cm: Sequence[float] | None = None,
        camera_cm: Sequence[float] | None = None,
    ) -> "Report":
        """`POST /calibration`. A sample is `{"face": face, "target": {"x_px": 96, "y_px": 54}}`."""
        screen = as_text({"screen_px": screen_px, "screen_cm": screen_cm, "camera_cm": camera_cm})
        report: Report = self._post("calibration", json={"samples": list(samples), **screen})
        return report

    @contextmanager
    def stream(self, **options: Unpack[StreamKeywords]) -> Iterator[Stream]:
        """A WebSocket, open inside the `with` block."""
        query, headers = _query_and_headers(options)
        base = self._http.base_url
        url = base.join("gaze/stream").copy_with(scheme=base.scheme.replace("http", "ws"))
        with ExitStack() as stack:
            try:
                socket = stack.enter_context(
                    connect(
                        str(url.copy_with(params=query)),
                        additional_headers=self._headers | headers,
                        compression=None,
                        proxy=self._may_use_proxy or None,
                        open_timeout=self._timeout_s,
                        ping_interval=None,
                        max_queue=None,  # answers are kept, so that `send` need not wait for them
                    )
                )
            except (OSError, WebSocketException) as error:
                raise self._unreachable(error) from error
            yield Stream(socket, self._timeout_s)

    def close(self) -> None:
        """Let go of the HTTP connections."""
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _post(self, path: str, **request: Any) -> Any:
        try:
            reply = self._http.post(path, **request)
        except httpx.TransportError as error:
            raise self._unreachable(error) from error
        kind = reply.headers.get("content-type")
        if kind == "application/problem+json":
            raise ServiceError.of(reply.json())
        if not reply.is_success or kind != "application/json":
            raise self._unreachable(f"something else answered, with status {reply.status_code}")
        return reply.json()

    def _unreachable(self, cause: object) -> ServiceError:
        where = self._http.base_url.netloc.decode()
        return ServiceError(f"No gazeline answers at {where}: {cause}.", "unreachable")


def _query_and_headers(options: Mapping[str, object]) -> tuple[dict[str, str], dict[str, str]]:
    """A calibration travels in a header, which proxies do not log."""
    query = as_text(options)
    calibration = query.pop("calibration", None)
    return query, {} if calibration is None else {"Gaze-Calibration": calibration.strip()}
