"""Readers that turn every data set into the same clip and caption tables."""
