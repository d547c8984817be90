"""The one order of stages, from bytes to an answer."""
