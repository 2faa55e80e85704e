"""From a request with ranges of sizes to the host function that serves them."""

from __future__ import annotations

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace

from tiler.emit import cpp
from tiler.emit.drop_in import hold_to_vendor
from tiler.emit.formulas import TooWideError
from tiler.emit.host import Served, write_host
from tiler.emit.struct import structs
from tiler.inputs.cases import list_cases
from tiler.inputs.request import Request
from tiler.ir.errors import InputError, NoTilingError
from tiler.ir.operator import option_flag
from tiler.ir.problem import Case
from tiler.search.plan import find_plan
from tiler.search.served import choose_variants

Axes = Mapping[str, Sequence[int]]


def write_host_header(request: Request, count: int) -> str:
    """With at most `count` variants."""
    served, axes = _serve(request, count)
    try:
        return write_host(served)
    except TooWideError as error:
        fix = _advise_narrowing(request, count, served, axes)
        place = f"{request.file}:1: " if request.file else ""
        raise InputError(f"{place}for these sizes, {error}. {fix}") from None


def _serve(request: Request, count: int) -> tuple[Served, Axes]:
    cases = list_cases(request, request.one_chip(), most_points=None)
    structs(cases[0].problem)
    if len({case.problem.kernel for case in cases}) > 1:
        raise InputError("a host function is for one dtype. Choose it, and emit one for each.")
    problem = hold_to_vendor(cases[0].problem)
    cases = [replace(c, problem=replace(c.problem, kernel=problem.kernel)) for c in cases]
    if any(len(case.grid.ranges[pin]) > 1 for case in cases for pin in problem.pins):
        raise InputError("a host function takes one value for each pinned parameter.")
    if request.operator.timed:
        variants = [{**problem.pins, **variant} for variant in choose_variants(cases, count)]
    else:
        values = find_plan(request).basis.values if problem.kernel.params else {}
        variants = [{param.name: values[param.name] for param in problem.kernel.params}]
    axes = {name: _axis_of(name, cases) for name in problem.sizes}
    return Served(
        problem, _find_ranges(axes), variants, _write_command(request, cases, count)
    ), axes


def _axis_of(name: str, cases: Sequence[Case]) -> Sequence[int]:
    """The values of a size. Over several cases, all from the least to the most."""
    axes = [case.grid.ranges[case.grid.same.get(name, name)] for case in cases]
    if len(axes) == 1:
        return axes[0]
    ends = [end for axis in axes for end in _find_ends(axis)]
    return range(min(ends), max(ends) + 1)


def _find_ends(axis: Sequence[int]) -> tuple[int, int]:
    return (axis[0], axis[-1]) if isinstance(axis, range) else (min(axis), max(axis))


def _find_ranges(axes: Axes) -> dict[str, tuple[int, int]]:
    return {name: _find_ends(axis) for name, axis in axes.items()}


def _write_command(request: Request, cases: Sequence[Case], count: int) -> str:
    problem, grid = cases[0].problem, cases[0].grid
    shape: dict[str, object]
    if len(cases) > 1:  # only the file can list them
        problem = replace(problem, operator=replace(problem.operator, file=request.file))
        shape = {each.name: str(each.value) for each in request.shape if not each.place}
    else:
        shape = {
            name: _format_values(grid.ranges[name]) if name in problem.sizes else value
            for name, value in problem.shape.items()
            if name not in grid.same
        }
    pins = {
        param.name: param.show(problem.pins[param.name])
        for param in problem.kernel.params
        if param.name in problem.pins
    }
    return cpp.command(problem, {**shape, **pins}, "host", "--variants", str(count))


def _format_values(axis: Sequence[int]) -> str:
    if isinstance(axis, range) and len(axis) > 1:
        step = f":{axis.step}" if axis.step > 1 else ""
        return f"{axis[0]}:{axis[-1]}{step}"
    return ",".join(map(str, axis))


def _advise_narrowing(request: Request, count: int, served: Served, axes: Axes) -> str:
    """Names narrower ranges, after emitting with them to see that they work."""
    for cut in _list_cuts(axes):
        try:
            write_host(replace(served, ranges=_find_ranges({**axes, **cut})))  # a quick first test
            written = {name: _format_values(axis) for name, axis in cut.items()}
            served, _ = _serve(request.overridden(shape=written), count)
            write_host(served)
        except (InputError, NoTilingError):
            continue
        words = []
        for name, text in written.items():
            words += ["--set", f"{name}={text}"] if request.file else [option_flag(name), text]
        return f"Narrow {' and '.join(cut)}, as in: {shlex.join(words)}"
    return "Narrower ranges do not help. Use smaller numbers in the kernel's formulas."


def _list_cuts(axes: Axes) -> list[Axes]:
    """Ways to narrow one size or all of them, from the fewest halvings to the most."""
    bits = {name: (max(map(abs, _find_ends(axis))) - 1).bit_length() for name, axis in axes.items()}
    widest_first = sorted(axes, key=bits.__getitem__, reverse=True)
    cuts: list[tuple[int, Axes]] = []
    for halvings in range(1, max(bits.values(), default=0) + 1):
        each = {}
        for name in widest_first:
            if halvings < bits[name]:
                kept = _keep_within(axes[name], 1 << (bits[name] - halvings))
                if kept:
                    each[name] = kept
        cuts += [(halvings, {name: kept}) for name, kept in each.items()]
        if len(each) > 1:
            cuts.append((halvings * len(each), each))
    cuts.sort(key=lambda cut: (cut[0], len(cut[1])))
    return [cut for _, cut in cuts]


def _keep_within(axis: Sequence[int], most: int) -> Sequence[int]:
    """Those values that are no further than `most` from zero."""
    if not isinstance(axis, range):
        return [value for value in axis if abs(value) <= most]
    skipped = len(range(axis.start, -most, axis.step))
    return range(axis.start, min(axis.stop, most + 1), axis.step)[skipped:]
