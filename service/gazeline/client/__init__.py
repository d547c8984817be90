"""Clients for a running service. They load no model."""

from gazeline.client.asynchronous import AsyncClient, AsyncStream
from gazeline.client.blocking import Client, Stream
from gazeline.client.wire import ServiceError

__all__ = ["AsyncClient", "AsyncStream", "Client", "ServiceError", "Stream"]
