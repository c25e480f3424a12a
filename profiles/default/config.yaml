# Snakemake reads this file whenever it runs the Snakefile beside this folder, unless the project has a
# workflow profile of its own. So `lstm-ls run` also passes these as arguments.

# Settings and stage versions are in the paths, so its other triggers would only rerun too much.
rerun-triggers: [mtime]
# Outputs appear whole or not at all, so those of a job that ended as Snakemake was killed are good.
ignore-incomplete: true
# Beside that, this only keeps Snakemake from waiting for the cluster jobs of a killed run.
rerun-incomplete: true
# Planning writes small input files as it goes, which an earlier listing of their folder would hide.
max-inventory-time: 0
