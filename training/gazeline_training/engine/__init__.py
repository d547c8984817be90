"""The training loop, its optimisers and checkpoints, and fine-tuning."""
