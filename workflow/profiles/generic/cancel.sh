#!/bin/sh
# Snakemake runs the cancel command without a shell, so it has to be one file.
exec "$LSTM_LS_PYTHON" -P -m lstm_ls.cluster cancel "$@"
