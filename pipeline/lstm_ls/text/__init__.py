"""Words, the vocabulary, and the casing of captions."""
