"""Caption metrics, from pycocoevalcap."""
