#!/bin/sh
# Snakemake runs this without a shell, and gives it two seconds, in which Python may not even start.
nohup "$LSTM_LS_PYTHON" -P -m lstm_ls.workflow.cluster cancel "$@" >/dev/null 2>&1 &
