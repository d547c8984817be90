"""Bytes as a URL-safe string: a label with the format's version, then base64 with a checksum.

The checksum catches damage. Anyone can forge it, so readers still check what they unpack.
"""

import base64
import zlib

LONGEST = 3999


def seal(label: str, payload: bytes) -> str:
    """The string, such as `gc1_AAAA...` for the label `gc1`."""
    sealed = payload + zlib.crc32(payload).to_bytes(4, "little")
    return f"{label}_{base64.urlsafe_b64encode(sealed).rstrip(b'=').decode()}"


def unseal(label: str, text: str) -> bytes:
    """The inverse of `seal`. Raises `ValueError` for any string that it did not write."""
    if len(text) > LONGEST:
        raise ValueError("too long")
    payload = base64.urlsafe_b64decode(text[len(label) + 1 :] + "==")[:-4]
    if seal(label, payload) != text:
        raise ValueError("wrong label or checksum")
    return payload
