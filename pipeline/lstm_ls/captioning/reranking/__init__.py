"""Choosing a caption among candidates by a weighted sum of their features. See docs/method.md."""
