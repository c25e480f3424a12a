"""What the Snakefile and its rules call: the launch, input functions and named targets."""
