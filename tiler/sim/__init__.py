"""How long a tiling takes."""
