"""Writing captions with a trained decoder."""
