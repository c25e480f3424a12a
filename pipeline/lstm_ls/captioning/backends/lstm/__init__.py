"""The LSTM family: the paper's network and its baselines, driven a word at a time."""
