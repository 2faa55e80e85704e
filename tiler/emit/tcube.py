"""A whole TCubeTiling, for the vendor's Matmul library."""

from collections.abc import Mapping

from tiler.checks.limits import within
from tiler.checks.tcube import LOCAL_WORKSPACE_ARCHS, tcube_checks
from tiler.emit import cpp
from tiler.emit.cube_struct import FILLER, INCLUDE, PLAIN_TCUBE
from tiler.emit.tcube_scratch import CONVERTING_ARCHS, local_workspace, output_bytes, trans_length
from tiler.ir.chip import BLOCK_BYTES
from tiler.ir.dtypes import FP32
from tiler.ir.expr import Expr, as_expr, maximum, var
from tiler.ir.fields import TCUBE_FIELDS
from tiler.ir.plan import Plan
from tiler.ir.problem import Problem
from tiler.search.narrow import narrowed
from tiler.search.solve import solve

LONGEST_ROW = 65_535
"""Elements in a row of an ND input, unless the kernel sets `intrinsicsCheck`."""
WHOLE_ROWS_ARCH = 2002
"""There the library writes an ND output only if its rows are whole 32 B blocks."""
NO_MDL_ARCH = 1001


def tcube_fields(problem: Problem) -> dict[str, Expr]:
    kernel = problem.kernel
    own = {field.name: field.value for field in kernel.fields}
    step_a, step_b = (maximum(own[side] // own["l0K"], 1) for side in ("blockKa", "blockKb"))
    fields = {
        **{name: own[name] for name in ("usedCoreNum", "M", "N")},
        **{"Ka": own["K"], "Kb": own["K"], "singleCoreK": own["kPerSplit"]},
        **{"singleCoreM": own["blockM"], "singleCoreN": own["blockN"]},
        **{"baseM": own["blockM"], "baseN": own["blockN"], "baseK": own["l0K"]},
        **{"stepM": as_expr(1), "stepN": as_expr(1), "stepKa": step_a, "stepKb": step_b},
        **{"depthA1": step_a * own["l1Depth"], "depthB1": step_b * own["l1Depth"]},
        **{"dbL0A": own["l0Depth"], "dbL0B": own["l0Depth"], "dbL0C": own["l0cDepth"]},
        "isBias": as_expr(int(problem.shape["bias"])),
    }
    fields["transLength"] = trans_length(problem, fields)
    return {name: fields.get(name, as_expr(0)) for name in TCUBE_FIELDS}


def _plan_within_library(problem: Problem, fields: Mapping[str, Expr]) -> Plan:
    shape, dtype, chip = problem.shape, problem.kernel.dtype, problem.chip
    trans_a, trans_b = bool(shape["trans_a"]), bool(shape["trans_b"])
    loads = var("BLOCK_KA") % var("L0_K") + var("BLOCK_KB") % var("L0_K")
    needs = {"l1_depth 1 or 2": var("l1_depth") <= 2, "loads of whole L0_K": loads.eq(0)}
    if shape["b_nz"]:
        c0 = BLOCK_BYTES // dtype.size
        k_unit, n_unit = (c0, 16) if trans_b else (max(c0, 16), max(c0, 16))
        whole = (var("k") % k_unit + var("n") % n_unit).eq(0)
        needs[f"k in {k_unit}s and n in {n_unit}s for an NZ input"] = whole
    if dtype is FP32:  # as the library's own tiler has it, in AdjustFloatL1Factor
        needs["BLOCK_KB 8 where L0_K is 8"] = (var("L0_K") > 8) | fields["stepKb"].eq(1)
    if chip.arch == WHOLE_ROWS_ARCH:
        unit = BLOCK_BYTES // output_bytes(problem)
        needs[f"--n in multiples of {unit} on {chip.name}, not {{n}}"] = (var("n") % unit).eq(0)
    if chip.arch in CONVERTING_ARCHS:
        room = chip.memory("ub").capacity
        needs["tiles and loads whose transLength fits UB"] = fields["transLength"] <= room
        if chip.arch in LOCAL_WORKSPACE_ARCHS:
            needs["tiles whose local workspace fits UB"] = local_workspace(problem, fields) <= room
    checks = [
        *tcube_checks(fields, chip, dtype, trans_a, trans_b),
        *(within("field-range", name, fields[name], 0, (1 << 31) - 1) for name in ("M", "N", "Ka")),
    ]
    return solve(narrowed(problem, "a TCubeTiling", {"l1_depth": [1, 2]}, needs, checks))


def tcube_header(problem: Problem) -> str:
    shape, fields = problem.shape, tcube_fields(problem)
    trans_a, trans_b = bool(shape["trans_a"]), bool(shape["trans_b"])
    plan = _plan_within_library(problem, fields)
    t = {name: value.at(plan.basis.values) for name, value in fields.items()}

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
    if problem.chip.arch in LOCAL_WORKSPACE_ARCHS:
        scratch = local_workspace(problem, fields).at(plan.basis.values)
        about.append(
            f"Give SetLocalWorkspace {scratch:,} B of "
            "UB. With enVecND2NZ in MatmulConfig it would need twice transLength, which this "
            "tiling is not planned for."
        )
    if problem.chip.arch == NO_MDL_ARCH:
        about.append("Use CFG_NORM: the library has no MDL template for this chip.")
    space = cpp.namespace(problem, "tcube")
    values = cpp.remarked([(f"{value},", name) for name, value in t.items()])
    sections = [
        "#include <cstdint>",
        INCLUDE,
        FILLER,
        f"namespace {space} {{",
        cpp.static_assert(f"sizeof({PLAIN_TCUBE}) == {4 * len(t)}", "the layout has changed"),
        "\n".join(
            [f"TILER_CONSTANT {PLAIN_TCUBE} kCubeTiling = TILER_CUBE_TILING(", *values, ");"]
        ),
        f"}}  // namespace {space}",
    ]
    top = cpp.heading([*about, *cpp.remarks(plan)], cpp.plan_command(plan, "tcube"))
    return cpp.header(top, space, sections)
