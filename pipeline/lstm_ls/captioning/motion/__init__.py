"""Making captions agree with what moves in a clip."""
