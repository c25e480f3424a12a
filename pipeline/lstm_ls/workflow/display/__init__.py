"""What a run shows: its progress, its summary, and suggestions for a mistyped target."""
