"""The checks that are made before any job starts. `checks.py` has their table and the entry point."""
