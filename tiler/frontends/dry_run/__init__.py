"""Compiles an operator project against stand-ins for CANN's headers, and runs it with no NPU.

`project_file` reads what to run. `host` builds and runs the tiling function, and `device` the
kernel, each through `compiler` and in a `child` process. `records` holds what passes between them.
The C++ is in `cpp/`.
"""
