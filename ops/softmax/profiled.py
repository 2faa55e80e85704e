"""Reads a softmax's shape from the tensors that the profiler recorded."""

import math

from tiler import describe as d


def read(call: d.Captured) -> d.Reading | None:
    x = call.input(0)
    if not x.dims or x.is_nz:
        return None
    shape: d.Shape = {"rows": math.prod(x.dims[:-1]), "cols": x.dims[-1], "dtype": x.dtype}
    return d.Reading([shape], ("the axis is not recorded: the last is taken",))


def read_fused(call: d.Captured) -> d.Reading | None:
    plain, mask = read(call), call.input(1)
    if plain is None:
        return None
    shape = plain.shapes[0] | {"scale": True, "mask": bool(mask.dims)}
    if mask.dims in ((), call.input(0).dims):
        return d.Reading([shape])
    return d.Reading([shape], ("a mask that rows share is timed as one of full size",))


READERS = {
    "Softmax": read,
    "SoftmaxV2": read,
    "ScaledMaskedSoftmax": read_fused,
    "ScaledMaskedSoftmaxV2": read_fused,
}
