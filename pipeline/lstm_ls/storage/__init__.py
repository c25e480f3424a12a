"""Versioned, atomic files: JSON documents, Parquet tables and Zarr arrays; and the keyed cache."""
