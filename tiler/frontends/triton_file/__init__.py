"""Triton kernels, judged by the memory plan of the vendor's compiler.

`reader` and `points` turn a file into launches. In a child process, `loader` loads the kernel and
`worker` lowers a launch to MLIR. `compiling` hands that to the compiler, `outcome` reads its plan,
and `judge` runs the two steps on all cores, behind a cache.
"""
