"""From a request to the file that `tiler emit --as FORM` writes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from tiler.emit.binary import encode
from tiler.emit.drop_in import hold_to_vendor
from tiler.emit.macro import write_macro_header
from tiler.emit.struct import structs, write_struct_header
from tiler.frontends.triton_file.reader import TritonFile
from tiler.inputs.operators import all_operators
from tiler.inputs.request import Request
from tiler.ir.errors import InputError
from tiler.ir.given import find_name, givens
from tiler.ir.lengths import parse_lengths
from tiler.ir.library import LibraryForm
from tiler.ir.operator import Operator
from tiler.ir.plan import Plan
from tiler.ir.problem import Problem
from tiler.search.plan import find_plan
from tiler.search.solve import solve

COMMON_FORMS = ("struct", "macro", "bin", "host")


def emitted(
    request: Request, form: str, layout: str, variants: int, kernel: TritonFile | None = None
) -> str | bytes:
    """`kernel` is the one that Triton configurations must fit."""
    operator = request.operator
    if form != "triton" and request.chip and (chip := request.one_chip()).gpu:
        raise InputError(f"the form {form} is for Ascend chips. On {chip.name}, use --as triton.")
    if form == "host":
        from tiler.emit.host_form import write_host_header

        return write_host_header(drop_lengths(request), variants)
    if form == "triton" and operator.triton:
        from tiler.emit.triton import write_triton_configs

        return write_triton_configs(request.problem(), kernel)
    if form not in COMMON_FORMS:
        from tiler.emit.library import write_library_header

        describe_form = _find_library(operator, form)
        problem = request.problem()
        return write_library_header(problem, form, describe_form(problem))
    plan = _find_one_plan(request)
    if form == "bin":
        structs(plan.basis.problem)
        return encode(plan.basis.problem.kernel.fields, plan.basis.values, layout)
    return write_struct_header(plan) if form == "struct" else write_macro_header(plan)


def drop_lengths(request: Request) -> Request:
    """With the sizes that its lists imply in their place. A host is not told what a list holds."""
    operator = request.operator
    given = [each for name, each in operator.named(request.shape).items() if name in operator.lists]
    if not given:
        return request
    words = {
        str(find_name(each.name, operator.lists)): parse_lengths(each.value, each.label(each.name))
        for each in given
    }
    others = (each for each in request.shape if not find_name(each.name, operator.lists))
    return replace(request, shape=(*givens(operator.find_implied(words)), *others))


def _find_library(operator: Operator, form: str) -> Callable[[Problem], LibraryForm]:
    owners = [operator]
    if form in operator.libraries:
        # Several may have a form of that name. The one with most options in common is meant.
        own = set(operator.options)
        owners += sorted(all_operators().values(), key=lambda each: -len(own & set(each.options)))
    for owner in owners:
        if form in owner.forms:
            return owner.forms[form]
    usable = [*COMMON_FORMS, *operator.forms, *operator.libraries]
    if operator.triton:
        usable.append("triton")
    raise InputError(f"{operator.name} has no form {form}. Choose from: {', '.join(usable)}.")


def _find_one_plan(request: Request) -> Plan:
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
