"""What the workflow builds, and where. Nothing here imports torch, FAISS or Snakemake."""
