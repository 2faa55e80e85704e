"""Reads kernel files."""
