"""`tiler check`: opens each file with its front end, and gathers the findings."""
