"""Ranking lists of sentences, and their triplet matrices. Nothing here imports torch."""
