"""Decoding with PyAV, and the sampling of frames. Nothing here imports torch."""
