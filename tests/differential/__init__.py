"""Holds the source reader to g++: the same kernels are read, and run on a counting allocator."""
