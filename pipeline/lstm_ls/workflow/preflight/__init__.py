"""Every check that is made before a job starts."""
