"""Work on other machines: Dask clusters, and the schedulers behind the generic profile."""
