"""What any part may need of the process: errors, progress, devices, cores and Dask."""
