"""From settings to steps, keys and paths; what the Snakefile calls; and, in `jobs`, what each rule runs."""
