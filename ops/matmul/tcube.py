"""A whole TCubeTiling, for the vendor's Matmul library."""

from collections.abc import Mapping
from functools import partial

from tiler import describe as d

from .precision import read_precision
from .tcube_scratch import (
    CONVERTING_ARCHS,
    LOCAL_WORKSPACE_ARCHS,
    local_workspace,
    output_bytes,
    trans_length,
)

LONGEST_ROW = 65_535
"""Elements in a row of an ND input, unless the kernel sets `intrinsicsCheck`."""
WHOLE_ROWS_ARCH = 2002
"""There the library writes an ND output only if its rows are whole 32 B blocks."""
NO_MDL_ARCH = 1001


def _list_fields(problem: d.Problem) -> dict[str, d.Expr]:
    kernel = problem.kernel
    own = {field.name: field.value for field in kernel.fields}
    step_a, step_b = (d.maximum(own[side] // own["l0K"], 1) for side in ("blockKa", "blockKb"))
    fields = {
        **{name: own[name] for name in ("usedCoreNum", "M", "N")},
        "Ka": own["K"],
        "Kb": own["K"],
        "singleCoreK": own["kPerSplit"],
        "singleCoreM": own["blockM"],
        "singleCoreN": own["blockN"],
        "baseM": own["blockM"],
        "baseN": own["blockN"],
        "baseK": own["l0K"],
        "stepM": d.as_expr(1),
        "stepN": d.as_expr(1),
        "stepKa": step_a,
        "stepKb": step_b,
        "depthA1": step_a * own["l1Depth"],
        "depthB1": step_b * own["l1Depth"],
        "dbL0A": own["l0Depth"],
        "dbL0B": own["l0Depth"],
        "dbL0C": own["l0cDepth"],
        "isBias": d.as_expr(int(problem.shape["bias"])),
    }
    fields["transLength"] = trans_length(problem, fields)
    return fields


def describe_form(problem: d.Problem) -> d.LibraryForm:
    precision = read_precision(problem.shape)
    takes_scales = problem.chip.split and not (precision.widens or precision.span)
    if precision.a.bits < 8 or not (precision.is_plain or takes_scales):
        raise d.InputError(
            "a TCubeTiling is emitted only for A and B of one dtype of whole bytes, with no scales "
            "or, where cube and vector cores are apart, with scales on the result. "
            "Emit --as struct."
        )
    fields = _list_fields(problem)
    shape, dtype, chip = problem.shape, problem.kernel.dtype, problem.chip
    trans_a, trans_b = bool(shape["trans_a"]), bool(shape["trans_b"])
    loads = d.var("BLOCK_KA") % d.var("L0_K") + d.var("BLOCK_KB") % d.var("L0_K")
    needs = {"l1_depth 1 or 2": d.var("l1_depth") <= 2, "loads of whole L0_K": loads.eq(0)}
    if shape["b_nz"]:
        c0 = d.BLOCK_BYTES // dtype.size
        k_unit, n_unit = (c0, 16) if trans_b else (max(c0, 16), max(c0, 16))
        whole = (d.var("k") % k_unit + d.var("n") % n_unit).eq(0)
        needs[f"k in {k_unit}s and n in {n_unit}s for an NZ input"] = whole
    if dtype is d.FP32:  # as the library's own tiler has it, in AdjustFloatL1Factor
        needs["BLOCK_KB 8 where L0_K is 8"] = (d.var("L0_K") > 8) | fields["stepKb"].eq(1)
    if chip.arch == WHOLE_ROWS_ARCH:
        unit = d.BLOCK_BYTES // output_bytes(problem)
        needs[f"--n in multiples of {unit} on {chip.name}, not {{n}}"] = (d.var("n") % unit).eq(0)
    if chip.arch in CONVERTING_ARCHS:
        room = chip.memory("ub").capacity
        needs["tiles and loads whose transLength fits UB"] = fields["transLength"] <= room
        if chip.arch in LOCAL_WORKSPACE_ARCHS:
            needs["tiles whose local workspace fits UB"] = local_workspace(problem, fields) <= room
    write = partial(_write, problem, fields)
    choices = {"l1_depth": [1, 2]}
    return d.LibraryForm("a TCubeTiling", choices, needs, write, fields, (trans_a, trans_b))


def _write(problem: d.Problem, fields: Mapping[str, d.Expr], values: Mapping[str, int]) -> d.Header:
    shape = problem.shape
    trans_a, trans_b = bool(shape["trans_a"]), bool(shape["trans_b"])
    t = {name: value.at(values) for name, value in fields.items()}

    about = [
        f"A TCubeTiling for {problem.operator.name} on {problem.chip.name}. As in MatMulV3, "
        "singleCoreM x singleCoreN is one base tile, and each of "
        "usedCoreNum cores loops over such tiles, calling SetTail for "
        f"those at the edges. Walk them in bands of {values['swizzle']} rows of tiles, column "
        "by column.",
        "To keep the library's own tiler instead, call "
        f"SetFixSplit({t['baseM']}, {t['baseN']}, {t['baseK']}) on it.",
    ]
    if t["singleCoreK"] < t["Ka"]:
        about.append(
            f"K is split {values['split_k']} ways, so the kernel must add the partial sums. "
            "If it cannot, emit with --set split_k=1."
        )
    if "vec_rows" in values:
        about.append(
            "It covers the cube's part alone. The kernel's vector cores must scale each tile, "
            f"{values['vec_rows']} rows at a time."
        )
    if shape["batch"] != 1:
        about.append(f"The tiles of all {shape['batch']} products are dealt to the cores together.")
    rows_of = [t["M"] if trans_a else t["Ka"], 0 if shape["b_nz"] else t["Ka" if trans_b else "N"]]
    if max(rows_of) > LONGEST_ROW and not problem.chip.vector.registers:
        about.append(f"A row is longer than {LONGEST_ROW:,}: set intrinsicsCheck in MatmulConfig.")
    if problem.chip.arch in LOCAL_WORKSPACE_ARCHS:
        scratch = local_workspace(problem, fields).at(values)
        about.append(
            f"Give SetLocalWorkspace {scratch:,} B of "
            "UB. With enVecND2NZ in MatmulConfig it would need twice transLength, which this "
            "tiling is not planned for."
        )
    if problem.chip.arch == NO_MDL_ARCH:
        about.append("Use CFG_NORM: the library has no MDL template for this chip.")
    return d.Header(about)
