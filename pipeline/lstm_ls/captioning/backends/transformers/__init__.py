"""Two backends for the transformers library: `general` for any model, `stored_tokens` for a few, faster."""
