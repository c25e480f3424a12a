"""Typed settings, merged over the defaults in config.yaml."""
