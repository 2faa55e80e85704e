"""From a request to the file that `tiler emit --as FORM` writes."""

from __future__ import annotations

from importlib import import_module

from tiler.emit.binary import encode
from tiler.emit.drop_in import hold_to_vendor
from tiler.emit.macro import macro_header
from tiler.emit.struct import struct_header, structs
from tiler.inputs.request import Request
from tiler.ir.errors import InputError
from tiler.ir.plan import Plan
from tiler.search.plan import find_plan
from tiler.search.solve import solve

_LIBRARIES = {"tcube": "header", "catlass": "header", "pto": "header", "triton": "configs"}


def emitted(request: Request, form: str, layout: str, variants: int) -> str | bytes:
    operator = request.operator
    if form != "triton" and request.chip and (chip := request.one_chip()).gpu:
        raise InputError(f"the form {form} is for Ascend chips. On {chip.name}, use --as triton.")
    if form == "host":
        from tiler.emit.host_form import host_header

        return host_header(request, variants)
    if form in _LIBRARIES:
        usable = ["struct", "macro", "bin", "host", *operator.libraries]
        if operator.triton:
            usable.append("triton")
        if form not in usable:
            raise InputError(
                f"{operator.name} has no form {form}. Choose from: {', '.join(usable)}."
            )
        module = import_module(f"tiler.emit.{form}")
        return str(getattr(module, f"{form}_{_LIBRARIES[form]}")(request.problem()))
    plan = _one_plan(request)
    if form == "bin":
        structs(plan.basis.problem)
        return encode(plan.basis.problem.kernel.fields, plan.basis.values, layout)
    return struct_header(plan) if form == "struct" else macro_header(plan)


def _one_plan(request: Request) -> Plan:
    plan = find_plan(request)
    if plan.basis.served:
        name = min(plan.basis.served)
        raise InputError(
            f"{request.file}: {', '.join(sorted(plan.basis.served))} can take several values, "
            f"but this form holds one plan. Choose, as in --set {name}={plan.shape[name]}, "
            "or emit --as host."
        )
    held = hold_to_vendor(plan.basis.problem)
    added = held.kernel.requirements[len(plan.basis.problem.kernel.requirements) :]
    if all(rule.holds.at(plan.basis.values) for rule in added):
        return plan
    return solve(held)
