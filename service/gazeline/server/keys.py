"""The keys, and the tokens that stand in for them in a browser."""

import hashlib
import math
import time
from dataclasses import dataclass
from hmac import compare_digest

import jwt
from starlette.types import Scope

from gazeline.errors import BadKey
from gazeline.settings import Settings

CALLER = "gazeline.caller"
"""Under this, a request's scope keeps its `Caller`, where there are keys."""

_ALGORITHM, _AUDIENCE = "HS256", "gazeline"
_ROUNDS = 200_000
"""Whoever holds a token can test guesses at its key, so each guess is made slow."""


@dataclass(frozen=True, slots=True)
class Caller:
    """The holder of a key, or of a token that it signed."""

    name: str
    signing_key: bytes

    def token(self, ttl_s: float) -> str:
        """It holds wherever the key does, since nothing else goes into its signature."""
        claims = {"aud": _AUDIENCE, "exp": math.ceil(time.time() + ttl_s)}
        return jwt.encode(claims, self.signing_key, _ALGORITHM)


class Keys:
    """Says whose a key or a token is."""

    def __init__(self, settings: Settings) -> None:
        self._callers: list[tuple[bytes, Caller]] = []
        for name, secret in settings.all_keys:
            key = secret.get_secret_value().encode()
            signing_key = hashlib.pbkdf2_hmac("sha256", key, b"gazeline tokens", _ROUNDS)
            self._callers.append((key, Caller(name, signing_key)))

    def by_key(self, offered: bytes) -> Caller | None:
        return next((caller for key, caller in self._callers if compare_digest(offered, key)), None)

    def by_token(self, offered: bytes) -> Caller | None:
        """Raises `BadKey` for one of ours that has expired."""
        for _, caller in self._callers:
            try:
                jwt.decode(offered, caller.signing_key, [_ALGORITHM], audience=_AUDIENCE)
            except jwt.ExpiredSignatureError:
                raise BadKey("The token has expired. Get a new one from POST /tokens.") from None
            except jwt.InvalidSignatureError:
                continue
            except jwt.InvalidTokenError:
                return None
            return caller
        return None


def key_name(scope: Scope) -> str:
    """For logs, metrics and shares. It is empty where no key was needed."""
    caller: Caller | None = scope.get(CALLER)
    return caller.name if caller else ""
