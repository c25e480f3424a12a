"""Measurements of lstm-ls beside what a user would otherwise run. docs/results.md has the figures."""
