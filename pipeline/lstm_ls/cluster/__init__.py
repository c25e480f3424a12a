"""The schedulers behind the generic profile."""
