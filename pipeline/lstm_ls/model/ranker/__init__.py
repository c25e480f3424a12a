"""Choosing a caption from a list of candidates. See docs/best.md."""
