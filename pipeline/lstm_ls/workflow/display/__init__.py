"""What a run shows: its progress, and its summary."""
