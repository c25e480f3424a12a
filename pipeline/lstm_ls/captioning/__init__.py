"""Captioning: the one `Captioner`, its backends, reranking, and the model folder."""
