"""Measurements of lstm-ls beside what a user would otherwise run. docs/benchmarks.md has the figures."""
