"""Batches, objectives, checkpoints and the loop."""
