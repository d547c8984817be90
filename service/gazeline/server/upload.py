"""From a request to the bytes of its image, in memory and within the limits."""

import asyncio
import io
import math
from collections.abc import Callable

from python_multipart import FormParser
from python_multipart.multipart import Field, File, parse_options_header
from starlette.requests import ClientDisconnect, Request

from gazeline.errors import BadForm, BodyTooLarge, NoImage, SlowBody
from gazeline.settings import Settings

MOST_FORM_PARTS = 16


async def read_body(request: Request, settings: Settings, reserve: Callable[[int], None]) -> bytes:
    """The whole body. `reserve` is told each chunk's size, and may refuse it."""
    _check_size(int(request.headers.get("content-length", 0)), settings)
    body = io.BytesIO()
    try:
        async with asyncio.timeout(settings.body_timeout_s):
            async for chunk in request.stream():
                _check_size(body.tell() + len(chunk), settings)
                reserve(len(chunk))
                body.write(chunk)
    except TimeoutError:
        raise SlowBody(
            f"The body took over {settings.body_timeout_s:g} s to arrive. Send a smaller image."
        ) from None
    except ClientDisconnect:
        raise NoImage("The connection closed before the body was complete.") from None
    return body.getvalue()


def image_in(body: bytes, content_type: str) -> bytes:
    """The `image` field if the body is a form, and else the body, whatever its stated type."""
    kind, parameters = parse_options_header(content_type)
    boundary = parameters.get(b"boundary", b"")
    start = body.find(b"--" + boundary, 0, 1024)
    if kind.lower() != b"multipart/form-data" or not boundary or start < 0:
        return body
    image = _parts(body[start:], boundary).get(b"image")
    if image is None:
        raise NoImage("The form has no complete field `image`. Use `curl -F image=@photo.jpg`.")
    return image


def _check_size(size: int, settings: Settings) -> None:
    if size > settings.max_body_bytes:
        raise BodyTooLarge(
            f"The body is over {settings.max_body_bytes:,} bytes. Send a smaller image."
        )


def _parts(form: bytes, boundary: bytes) -> dict[bytes | None, bytes]:
    parts: list[Field | File] = []

    def keep(part: Field | File) -> None:
        parts.append(part)
        if len(parts) > MOST_FORM_PARTS:
            raise BadForm(f"The form has over {MOST_FORM_PARTS} parts. Send only `image`.")

    in_memory = {"MAX_MEMORY_FILE_SIZE": math.inf}
    try:
        parser = FormParser("multipart/form-data", keep, keep, boundary=boundary, config=in_memory)
        parser.write(form)
        parser.finalize()
    except ValueError:
        raise BadForm("The form is malformed. Use `curl -F image=@photo.jpg`.") from None
    return {part.field_name: _content(part) for part in parts}


def _content(part: Field | File) -> bytes:
    if isinstance(part, Field):
        return part.value or b""
    part.file_object.seek(0)
    return part.file_object.read()
