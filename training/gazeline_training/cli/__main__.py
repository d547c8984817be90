"""`python -m gazeline_training.cli`."""

from gazeline_training.cli import app

app()
