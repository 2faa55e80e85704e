"""A whole TCubeTiling, for the vendor's Matmul library."""

from tiler.emit import cpp
from tiler.emit.struct import PLAIN_TCUBE
from tiler.model.chip import BLOCK_BYTES
from tiler.model.expr import Expr, as_expr, maximum, total, var
from tiler.model.fields import TCUBE_FIELDS
from tiler.model.problem import Problem
from tiler.rules.limits import within
from tiler.rules.tcube import tcube_checks
from tiler.search.narrow import narrowed
from tiler.search.planner import solve

LONGEST_ROW = 65_535
"""Elements in a row of an ND input, unless the kernel sets `intrinsicsCheck`."""


def tcube_fields(problem: Problem) -> dict[str, Expr]:
    kernel = problem.kernel
    own = {field.name: field.value for field in kernel.fields}
    step_a, step_b = (maximum(own[side] // own["l0K"], 1) for side in ("blockKa", "blockKb"))
    staged = (b for b in kernel.buffers if b.memory == "ub" and b.name in ("C", "bias"))
    fields = {
        **{name: own[name] for name in ("usedCoreNum", "M", "N")},
        **{"Ka": own["K"], "Kb": own["K"], "singleCoreK": own["kPerSplit"]},
        **{"singleCoreM": own["blockM"], "singleCoreN": own["blockN"]},
        **{"baseM": own["blockM"], "baseN": own["blockN"], "baseK": own["l0K"]},
        **{"stepM": as_expr(1), "stepN": as_expr(1), "stepKa": step_a, "stepKb": step_b},
        **{"depthA1": step_a * own["l1Depth"], "depthB1": step_b * own["l1Depth"]},
        **{"dbL0A": own["l0Depth"], "dbL0B": own["l0Depth"], "dbL0C": own["l0cDepth"]},
        "isBias": as_expr(int(problem.shape["bias"])),
        "transLength": total(buffer.count * buffer.bytes for buffer in staged),
    }
    return {name: fields.get(name, as_expr(0)) for name in TCUBE_FIELDS}


def tcube_header(problem: Problem) -> str:
    shape, dtype, fields = problem.shape, problem.kernel.dtype, tcube_fields(problem)
    trans_a, trans_b = bool(shape["trans_a"]), bool(shape["trans_b"])
    loads = var("BLOCK_KA") % var("L0_K") + var("BLOCK_KB") % var("L0_K")
    needs = {"l1_depth 1 or 2": var("l1_depth") <= 2, "loads of whole L0_K": loads.eq(0)}
    if shape["b_nz"]:
        rows, cols = ("n", "k") if trans_b else ("k", "n")
        c0 = BLOCK_BYTES // dtype.size
        whole = (var(rows) % 16 + var(cols) % c0).eq(0)
        needs[f"{rows} in 16s and {cols} in {c0}s for an NZ input"] = whole
    checks = [
        *tcube_checks(fields, problem.chip, dtype, trans_a, trans_b),
        *(within("field-range", name, fields[name], 0, (1 << 31) - 1) for name in ("M", "N", "Ka")),
    ]
    plan = solve(narrowed(problem, "a TCubeTiling", {"l1_depth": [1, 2]}, needs, checks))
    t = {name: value.at(plan._values) for name, value in fields.items()}

    about = [
        f"A TCubeTiling for {plan.op} on {plan.chip}. As in MatMulV3, singleCoreM x singleCoreN is "
        "one base tile, and each of usedCoreNum cores loops over such tiles, calling SetTail for "
        f"those at the edges. Walk them in bands of {plan.tiling['swizzle']} rows of tiles, column "
        "by column.",
        "To keep the library's own tiler instead, call "
        f"SetFixSplit({t['baseM']}, {t['baseN']}, {t['baseK']}) on it.",
    ]
    if t["singleCoreK"] < t["Ka"]:
        about.append(
            f"K is split {plan.tiling['split_k']} ways, so the kernel must add the partial sums. "
            "If it cannot, emit with --set split_k=1."
        )
    if shape["batch"] != 1:
        about.append(f"The tiles of all {shape['batch']} products are dealt to the cores together.")
    rows_of = [t["M"] if trans_a else t["Ka"], 0 if shape["b_nz"] else t["Ka" if trans_b else "N"]]
    if max(rows_of) > LONGEST_ROW and not problem.chip.vector.registers:
        about.append(f"A row is longer than {LONGEST_ROW:,}: set intrinsicsCheck in MatmulConfig.")
    space = cpp.namespace(problem, "tcube")
    values = cpp.remarked([(f"{value},", name) for name, value in t.items()])
    sections = [
        '#include "kernel_tiling/kernel_tiling.h"',
        f"namespace {space} {{",
        cpp.static_assert(f"sizeof({PLAIN_TCUBE}) == {4 * len(t)}", "the layout has changed"),
        "\n".join([f"constexpr {PLAIN_TCUBE} kCubeTiling = {{", *values, "};"]),
        f"}}  // namespace {space}",
    ]
    top = cpp.heading([*about, *cpp.remarks(plan)], cpp.plan_command(plan, "tcube"))
    return cpp.header(top, space, sections)
