"""Reads the buffers of an Ascend C kernel from its source, by running it on symbols.

`preprocess` and `index` find what a file declares, and `entries` where it starts. The machine that
runs it is built up in layers, each a subclass of the last: `frames`, `templates`, `names`,
`objects`, `conversions`, `operators`, `casts`, `expressions`, `constructors`, `library`, `calls`,
`statements` and `loops`. It records `events`, which `kernel` turns into checks.
"""
