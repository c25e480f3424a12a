# For PBS, SGE and LSF. Account and queues go under `cluster:` in your own config. See docs/clusters.md.
executor: cluster-generic
jobs: 50                  # queued or running at once
resources: {gpu: 16}      # of those, with a GPU
cores: 8                  # the most for one job
local-cores: 2            # for downloads and small tables, on the machine that submits
retries: 2                # each with twice the memory and time of the attempt before
latency-wait: 60
# The Snakefile sets this variable.
cluster-generic-submit-cmd: '"$LSTM_LS_PYTHON" -P -m lstm_ls.workflow.cluster submit'
cluster-generic-status-cmd: '"$LSTM_LS_PYTHON" -P -m lstm_ls.workflow.cluster status'
cluster-generic-cancel-cmd: cancel.sh
