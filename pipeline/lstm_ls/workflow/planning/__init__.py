"""From settings to steps: the one graph, its keys, and what has changed since a step ran."""
