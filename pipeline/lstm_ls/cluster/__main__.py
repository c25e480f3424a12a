"""Users' copies of the generic profile may call this name."""

import sys

from lstm_ls.workflow.cluster import main

main(*sys.argv[1:])
