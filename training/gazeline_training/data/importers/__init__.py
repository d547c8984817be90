"""Reads data sets in their publishers' formats, and a user's own frames, into sets of rows."""
