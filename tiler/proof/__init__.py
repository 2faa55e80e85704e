"""Proves that a kernel keeps the rules at every point that it serves."""
