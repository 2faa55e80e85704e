"""From a request to the file that `tiler emit --as FORM` writes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module

from tiler.emit import cpp
from tiler.emit.binary import encode
from tiler.emit.macro import macro_header
from tiler.emit.struct import struct_header, structs
from tiler.model.errors import InputError
from tiler.model.plan import Plan
from tiler.proof.best import best_plan
from tiler.readers.cases import cases_of
from tiler.readers.request import Request

_LIBRARIES = {"tcube": "header", "catlass": "header", "pto": "header", "triton": "configs"}


def emitted(request: Request, form: str, layout: str, variants: int) -> str | bytes:
    operator = request.operator
    if form != "triton" and request.chip and (chip := request.one_chip()).gpu:
        raise InputError(f"the form {form} is for Ascend chips. On {chip.name}, use --as triton.")
    if form == "host":
        return _host(request, variants)
    if form in _LIBRARIES:
        usable = ["struct", "macro", "bin", "host", *operator.libraries]
        usable += ["triton"] * bool(operator.triton)
        if form not in usable:
            raise InputError(
                f"{operator.name} has no form {form}. Choose from: {', '.join(usable)}."
            )
        module = import_module(f"tiler.emit.{form}")
        return str(getattr(module, f"{form}_{_LIBRARIES[form]}")(request.problem()))
    plan = _one_plan(request)
    if form == "bin":
        structs(plan._problem)
        return encode(plan._problem.kernel.fields, plan._values, layout)
    return struct_header(plan) if form == "struct" else macro_header(plan)


def _one_plan(request: Request) -> Plan:
    plan = best_plan(request)
    if plan._served:
        name = min(plan._served)
        raise InputError(
            f"{request.file}: {', '.join(sorted(plan._served))} can take several values, but this "
            f"form holds one plan. Choose, as in --set {name}={plan.shape[name]}, "
            "or emit --as host."
        )
    return plan


def _host(request: Request, count: int) -> str:
    from tiler.emit.host import Served, host_code
    from tiler.search.served import variants_for

    cases = cases_of(request, request.one_chip(), most_points=None)
    problem = cases[0].problem
    structs(problem)
    if len({case.problem.kernel for case in cases}) > 1:
        raise InputError("a host function is for one dtype. Choose it, and emit one for each.")
    axes: dict[str, list[Sequence[int]]] = {}
    for case in cases:
        for name in case.problem.sizes:
            axes.setdefault(name, []).append(case.grid.axes[case.grid.same.get(name, name)])
        if any(len(case.grid.axes[pin]) > 1 for pin in problem.pins):
            raise InputError("a host function takes one value for each pinned parameter.")
    ends = {
        name: [
            end
            for axis in each
            for end in ((axis[0], axis[-1]) if isinstance(axis, range) else axis)
        ]
        for name, each in axes.items()
    }
    if request.operator.timed:
        variants = [{**problem.pins, **variant} for variant in variants_for(cases, count)]
    else:
        values = best_plan(request)._values if problem.kernel.params else {}
        variants = [{param.name: values[param.name] for param in problem.kernel.params}]

    given = {name: _written(each[0]) for name, each in axes.items() if len(cases) == 1}
    shape = {
        n: given.get(n, v)
        for n, v in problem.shape.items()
        if n not in cases[0].grid.same and (n in given or n not in axes)
    }
    pins = {
        p.name: p.show(problem.pins[p.name])
        for p in problem.kernel.params
        if p.name in problem.pins
    }
    named = problem
    if len(cases) > 1:  # only the file can list them
        named = replace(problem, operator=replace(problem.operator, file=request.file))
        shape = {each.name: str(each.value) for each in request.shape if not each.place}
    command = cpp.command(named, {**shape, **pins}, "host", "--variants", str(count))
    ranges = {name: (min(each), max(each)) for name, each in ends.items()}
    return host_code(Served(problem, ranges, variants, command))


def _written(axis: Sequence[int]) -> str:
    if isinstance(axis, range) and len(axis) > 1:
        return f"{axis[0]}:{axis[-1]}" + f":{axis.step}" * (axis.step > 1)
    return ",".join(map(str, axis))
