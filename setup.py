"""Builds the simulator's inner loops. Without a C++ compiler, the install goes on without them."""

from glob import glob

from setuptools import Extension, setup

inner_loop = Extension(
    "tiler.sim._pieces",
    ["tiler/sim/cpp/pieces.cpp"],
    depends=glob("tiler/sim/cpp/*.h"),
    extra_compile_args=["-std=c++17", "-O3", "-g0", "-ffp-contract=off", "-fno-trapping-math"],
    optional=True,
)
setup(ext_modules=[inner_loop])
