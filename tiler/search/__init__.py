"""Which tiling is best."""
