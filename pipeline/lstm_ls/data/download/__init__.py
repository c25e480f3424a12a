"""Resumable downloads and safe unpacking."""
