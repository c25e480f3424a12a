"""Backbones, the per-frame feature store, and pooling."""
