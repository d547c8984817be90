"""Whole sets of renders on disk: rows for training, and webcam frames with labels."""
