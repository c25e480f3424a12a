"""What only the Snakefile needs: a plan as files, targets, commands and resources."""
