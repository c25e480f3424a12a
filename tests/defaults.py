"""Settings for tests: the defaults, with changes."""

from lstm_ls.config.load import load_config

# A reranker's settings, for tests whose results must not move with those in config.yaml.
CAREFUL = {
    **{"views": 3, "samples": 3, "shortlist": 4},
    "weights": {"energy": -1, "length": -0.5, "candidates": 20, "verb": 5, "text": 100},
}


def experiment(**changes):
    return load_config({"experiments": {"changed": changes}}).experiments["changed"]


def backbone(name, **changes):
    return experiment(features=[{"backbone": name, **changes}]).features[0]
