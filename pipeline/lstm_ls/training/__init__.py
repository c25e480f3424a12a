"""The training set, the objectives, the loop with its checkpoints, and fitting the reranker."""
