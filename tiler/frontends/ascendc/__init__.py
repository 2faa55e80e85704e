"""Reads the buffers of an Ascend C kernel from its source, by running it on symbols."""
