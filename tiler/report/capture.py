"""A profiled model's kernels, from the most time to be gained to the least."""

import os
from collections.abc import Sequence
from typing import Any

from tiler.ir.words import duration, plural
from tiler.measure.capture import CallGroup, Survey, Unmodelled
from tiler.measure.profiled_ops import COMMUNICATION
from tiler.report.plan import pairs
from tiler.report.text import WIDTH, Line, packed, section, table, wrap

SHOWN = 20
TYPES_SHOWN = 4
HEADER = ("operator", "calls", "measured", "predicted", "to gain", "measured", "predicted")


def capture_json(result: Survey) -> dict[str, Any]:
    return {
        "file": result.file,
        "chip": result.chip.name,
        "chip_inferred": result.inferred,
        "notes": result.notes,
        **_sum_calls([*result.kernels, *result.unmodelled]),
        "modelled_share": _find_modelled_share(result),
        "gain_us": sum(kernel.gain_us for kernel in result.kernels),
        "kernels": [_kernel_json(kernel) for kernel in result.kernels],
        "unmodelled": [
            {"reason": each.reason, **_sum_calls([each]), "types": each.types}
            for each in result.unmodelled
        ],
    }


def _kernel_json(kernel: CallGroup) -> dict[str, Any]:
    return {
        "type": kernel.calls[0].type,
        "place": kernel.calls[0].place,
        "op": kernel.match.op,
        "shape": kernel.shape,
        "assumed": list(kernel.match.assumed),
        **_sum_calls([kernel]),
        "measured_us": kernel.measured_us,
        "predicted_us": kernel.plan.time_us,
        "gain_us": kernel.gain_us,
        "measured_pipe": kernel.measured_pipe,
        "predicted_pipe": kernel.predicted_pipe,
        "predicted_bottleneck": kernel.plan.bottleneck,
        "measured_pipes": kernel.measured_pipes,
        "predicted_pipes": kernel.plan.pipes,
        "tiling": kernel.plan.tiling,
    }


def _sum_calls(groups: Sequence[CallGroup | Unmodelled]) -> dict[str, Any]:
    return {
        "calls": sum(len(group.calls) for group in groups),
        "total_us": sum(group.total_us for group in groups),
    }


def _find_modelled_share(result: Survey) -> float:
    modelled = sum(kernel.total_us for kernel in result.kernels)
    others = sum(each.total_us for each in result.unmodelled if each.reason != COMMUNICATION)
    return modelled / ((modelled + others) or 1)


def _format_amount(groups: Sequence[CallGroup | Unmodelled]) -> str:
    totals = _sum_calls(groups)
    return f"{plural(totals['calls'], 'call')}, {duration(totals['total_us'])}"


def capture_screen(result: Survey) -> list[Line]:
    kernels = result.kernels
    title = f"{os.path.basename(result.file)} on {result.chip.name}"
    gain = duration(sum(kernel.gain_us for kernel in kernels))
    share = f"{_find_modelled_share(result):.0%} of the time outside communication"
    modelled = f"{_format_amount(kernels)}, {share}; the best plans are predicted to gain {gain}"
    assumed = list(dict.fromkeys(text for k in kernels[:SHOWN] for text in k.match.assumed))
    blocks = [
        [
            *([(text, "bold")] for text in wrap(title, WIDTH)),
            *section("Measured", [_format_amount([*kernels, *result.unmodelled])]),
            *section("Modelled", [modelled if kernels else "none"]),
            *section("Note", (f"{note}." for note in result.notes), "yellow"),
        ],
        _show_kernels(kernels, assumed),
        section("Assumed", (f"[{i}] {text}." for i, text in enumerate(assumed, 1)), "yellow"),
        section("Left out", map(_describe_unmodelled, result.unmodelled)),
    ]
    return [line for block in blocks if block for line in ([], *block)][1:]


def _show_kernels(kernels: Sequence[CallGroup], assumed: list[str]) -> list[Line]:
    if not kernels:
        return []
    shown, rest = kernels[:SHOWN], kernels[SHOWN:]
    header, *rows = table(HEADER, [_make_cells(kernel) for kernel in shown])
    names = header[0][0]
    over = (" " * names.index("measured") + "time of a call").ljust(names.rindex("measured"))
    lines: list[Line] = [[(f"{over}busiest pipe", "bold")], [(names.rstrip(), "bold")]]
    for kernel, row in zip(shown, rows, strict=True):
        shape = {name: v for name, v in kernel.shape.items() if (name, v) != ("batch", 1)}
        marks = [f"[{assumed.index(text) + 1}]" for text in kernel.match.assumed]
        below = packed([kernel.calls[0].type, *pairs(shape), *marks], WIDTH - 2, " ")
        lines += [[(row[0][0].rstrip(), "")], *([(f"  {text}", "dim")] for text in below)]
    if rest:
        us = sum(kernel.gain_us for kernel in rest)
        gain = duration(us) if us else "nothing"
        lines.append([(f"and {len(rest):,} more, with {gain} to gain; --json lists all", "")])
    return lines


def _make_cells(kernel: CallGroup) -> list[str]:
    return [
        kernel.match.op,
        f"{len(kernel.calls):,}",
        duration(kernel.measured_us),
        duration(kernel.plan.time_us),
        duration(kernel.gain_us) if kernel.gain_us else "none",
        *(_shorten_pipe(name) for name in (kernel.measured_pipe or "-", kernel.predicted_pipe)),
    ]


def _shorten_pipe(name: str) -> str:
    return name.replace("vector_", "vec_")


def _describe_unmodelled(each: Unmodelled) -> str:
    types = list(each.types)
    more = f" and {len(types) - TYPES_SHOWN} more" if len(types) > TYPES_SHOWN else ""
    return f"{_format_amount([each])}: {each.reason} ({', '.join(types[:TYPES_SHOWN])}{more})"
