"""Settings for tests: the defaults, with changes."""

from lstm_ls.config.load import load_config


def experiment(**changes):
    return load_config({"experiments": {"changed": changes}}).experiments["changed"]


def backbone(name, **changes):
    return experiment(features=[{"backbone": name, **changes}]).features[0]
