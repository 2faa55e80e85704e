"""Whether a tiling is legal, and if not, what to change."""
