"""Reads a grouped matmul's shape from the tensors that the profiler recorded."""

from tiler import describe as d

from ..matmul.profiled import Extras, list_layouts, read_scales, unfold

EXTRAS = Extras(bias=2, scale=3, weight_scale=5, token_scale=8, offsets=(4, 6))


def read(call: d.Captured) -> d.Reading | str | None:
    a, b, c = call.input(0), call.input(1), call.outputs[0]
    if [len(unfold(each)) for each in (a, b, c)] != [2, 3, 2] or len(call.outputs) > 1:
        return "groups that are lists of tensors, or parts of K"
    groups, shapes = unfold(b)[0], []
    assumed = ["the profile has no group sizes: every row is taken to be in use, and routing even"]
    for layout in list_layouts(a, b, c):
        if not layout.pop("trans_a"):
            scales = read_scales(call, EXTRAS, layout, matrices=groups)
            if isinstance(scales, str):
                return scales
            shapes.append({"groups": groups, **layout, **scales})
    if len(shapes) > 1:
        assumed.append("the shapes allow either layout of B: the slower is taken")
    assumed += EXTRAS.list_untimed(call)
    return d.Reading(shapes, tuple(assumed), known_work=False) if shapes else None
