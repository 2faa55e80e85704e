"""What `tiler ops` prints."""

from typing import Any

from tiler.inputs.operators import described_params
from tiler.ir.operator import Operator, Size, option_flag
from tiler.report.text import Line, section, table


def operator_list(operators: list[Operator]) -> list[Line]:
    rows = [[operator.name, operator.summary] for operator in operators]
    hint = "`tiler ops OP` shows an operator's options and tiling parameters."
    return [*table(["operator", "computes"], rows), [], [(hint, "")]]


def operator_json(operator: Operator) -> dict[str, Any]:
    return {
        "name": operator.name,
        "summary": operator.summary,
        "sizes": {s.name: {"help": s.help, "default": s.default} for s in operator.sizes},
        "flags": {flag.name: {"help": flag.help} for flag in operator.flags},
        "choices": {c.name: {"help": c.help, "default": c.default} for c in operator.choices},
        "dtypes": [dtype.name for dtype in operator.dtypes],
        "policies": list(operator.policies),
        "tiling": {param.name: {"help": param.help} for param in described_params(operator)},
    }


def operator_details(operator: Operator) -> list[Line]:
    first, *others = map(str, operator.dtypes)
    options = [(f"{option_flag(s.name)} N", f"{s.help} ({_default(s)})") for s in operator.sizes]
    options.append(("--dtype T", ", ".join([f"{first} (default)", *others])))
    options += [(option_flag(flag.name), flag.help) for flag in operator.flags]
    options += [
        (f"{option_flag(c.name)} X", c.help + f" (default {c.default})" * bool(c.default))
        for c in operator.choices
    ]
    if len(operator.policies) > 1:
        options.append(("--policy P", " or ".join(operator.policies)))
    params = [
        (p.name, p.help + (f": {' or '.join(p.labels)}" if p.labels else ""))
        for p in described_params(operator)
    ]
    width = max(len(name) for name, _ in options + params)
    return [
        [(operator.name, "bold"), (f": {operator.summary}", "")],
        [],
        *section("Options", (f"{name:<{width}}  {text}" for name, text in options)),
        [],
        *section("--set", (f"{name:<{width}}  {text}" for name, text in params)),
        [],
        *section("Example", [f"tiler plan {operator.name} {operator.example} --chip 910b"]),
    ]


def _default(size: Size) -> str:
    if size.optional:
        return "optional"
    if size.default is None:
        return f"required, except with {option_flag(size.unless)}" if size.unless else "required"
    same = isinstance(size.default, str)
    return f"default: as {option_flag(str(size.default))}" if same else f"default {size.default}"
