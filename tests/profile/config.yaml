max-threads: 1
