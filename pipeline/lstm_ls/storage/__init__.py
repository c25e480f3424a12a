"""Versioned, atomically written files: JSON documents, Parquet tables and Zarr arrays."""
