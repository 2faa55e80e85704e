"""The rules that make a tiling legal, applied to many points at once, with fixes."""
