"""Runs a description in NumPy, against the plain formula."""
