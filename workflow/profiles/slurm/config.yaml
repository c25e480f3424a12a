# Account, partition and GPU type go under `cluster:` in your own config. See docs/clusters.md.
executor: slurm
jobs: 50                  # queued or running at once
resources: {gpu: 16}      # of those, with a GPU
cores: 8                  # the most for one job
local-cores: 2            # for downloads and small tables, on the machine that submits
retries: 2                # each with twice the memory and time of the attempt before
latency-wait: 60
slurm-requeue: true       # a pre-empted job goes back to the queue, and resumes
