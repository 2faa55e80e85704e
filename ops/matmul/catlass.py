"""The tile shapes of catlass's matmuls: plain, quantised and grouped."""

from collections.abc import Mapping
from functools import partial

from tiler import describe as d

from .catlass_kernels import ARCH_TAGS, Template, find_template
from .precision import MX, MX_SPAN, read_precision
from .work import count_per_block

FIXED = {"split_k": 1, "l1_depth": 2, "l0_depth": 2, "l0c_depth": 1}
MOST_TILES = (1 << 32) - 1
"""Its kernels count them in a `uint32_t`."""
LONGEST_CAST = {d.INT8: 32 * 1024, d.INT4: 24 * 1024}
"""The most `computeLen` for weights of each dtype."""
INCLUDES = """\
#include <cstddef>
#include <cstdint>

#include "catlass/arch/arch.hpp"
#include "catlass/gemm/block/block_swizzle.hpp"
#include "catlass/gemm_coord.hpp"\
"""
M, N, K = map(d.var, ("BLOCK_M", "BLOCK_N", "BLOCK_KA"))


def describe_form(problem: d.Problem) -> d.LibraryForm:
    template = find_template(problem)
    own = {param.name: param.choices for param in problem.kernel.params}
    fixed = dict(FIXED)
    if template.counts_stages:
        del fixed["l0_depth"]
    elif "l0b_depth" in own:
        fixed["l0b_depth"] = 2
    choices: dict[str, list[d.Value]] = {
        **{name: [value] for name, value in fixed.items()},
        **{name: [d.var("BLOCK_K")] for name in ("BLOCK_KA", "BLOCK_KB")},
    }
    needs = {f"{name} {value}": d.var(name).eq(value) for name, value in fixed.items()}
    needs["one BLOCK_K for A and B"] = K.eq(d.var("BLOCK_KB"))
    if not template.is_tla:
        unit = count_per_block(problem.kernel.dtype)
        for name in ("BLOCK_M", "BLOCK_N"):
            choices[name] = [d.align_up(choice, unit) for choice in own[name]]
        for name in ("BLOCK_M", "BLOCK_N", "BLOCK_K", "L0_K"):
            needs[f"{name} in whole {d.BLOCK_BYTES} B blocks"] = (d.var(name) % unit).eq(0)
    if "groups" in problem.shape:
        row_tiles = d.ceil_div(d.var("m"), M) + d.var("groups") - 1
    else:
        row_tiles = d.var("batch") * d.ceil_div(d.var("m"), M)
    needs["fewer than 2^32 tiles"] = row_tiles * d.ceil_div(d.var("n"), N) <= MOST_TILES
    if "widen_rows" in own:
        longest = LONGEST_CAST[read_precision(problem.shape).b]
        needs[f"slices of B of at most {longest:,} values"] = _count_widened(problem) <= longest
    if "vec_rows" in own and not template.is_tla:
        unit = 16 if problem.kernel.dtype is d.INT4 else 8  # rows of a block of token scales
        choices["vec_rows"] = [d.align_up(choice, unit) for choice in own["vec_rows"]]
        needs[f"vec_rows in multiples of {unit}"] = (d.var("vec_rows") % unit).eq(0)
        if problem.kernel.dtype is d.INT4:
            choices["ub_depth"], needs["ub_depth 1"] = [1], d.var("ub_depth").eq(1)
    return d.LibraryForm("catlass", choices, needs, partial(_write, problem, template))


def _count_widened(problem: d.Problem) -> d.Expr:
    return d.var("widen_rows") * (K if problem.shape["trans_b"] else N)


def _list_extras(problem: d.Problem, template: Template) -> list[tuple[str, d.Expr, str]]:
    """The constants of the scales' part: each one's name, value and place in the template."""
    own = {param.name for param in problem.kernel.params}
    extras = []
    if template.counts_stages:
        extras.append(("kL0AStages", d.var("l0_depth"), "the policy's l0AStages"))
        extras.append(("kL0BStages", d.var("l0b_depth"), "and its l0BStages"))
    if "SCALE_K" in own:
        extras.append(("kScaleFactorK", d.var("SCALE_K") // K, "the policy's L1_SCALE_FACTOR_K"))
    if "widen_rows" in own:
        extras.append(("kComputeLen", _count_widened(problem), "the prologue's computeLen"))
    if "vec_rows" in own and template.is_tla:
        extras.append(("kUbStages", d.var("slots"), "UB_STAGES; the epilogue takes the whole tile"))
    elif "vec_rows" in own:
        extras.append(("kEpilogueRows", d.var("vec_rows"), "EpilogueTileShape: by L1TileShape::N"))
        extras.append(("kUbStages", d.var("ub_depth"), "the epilogue's ubStages"))
        extras.append(("kWorkspaceStages", d.var("slots"), "the kernel's workspaceStages"))
    return extras


def _list_budgets(problem: d.Problem, template: Template) -> dict[str, str]:
    """The bytes of each memory, in C++."""
    precision, sides = read_precision(problem.shape), "(L1TileShape::M + L1TileShape::N)"
    size = "kBits / 8" if precision.a.bits < 8 else "kBytes"
    of_a, of_b = ("kL0AStages", "kL0BStages") if template.counts_stages else ("kStages",) * 2
    budgets = {
        "l1": f"{sides} * L1TileShape::K * {size} * kStages",
        "l0a": f"L0TileShape::M * L0TileShape::K * {size} * {of_a}",
        "l0b": f"L0TileShape::K * L0TileShape::N * {size} * {of_b}",
        "l0c": "L0TileShape::M * L0TileShape::N * 4",
    }
    if problem.shape["bias"]:
        budgets["l1"] += " + L1TileShape::N * 4"
        budgets["bias"] = "L0TileShape::N * 4"
    if precision.a in MX:
        budgets["l1"] += f" + {sides} * L1TileShape::K / {MX_SPAN} * kScaleFactorK * kStages"
    elif precision.granularity == "channel":
        budgets["l1"] += " + L1TileShape::N * 8"
    return budgets


def _tell_about(problem: d.Problem, template: Template) -> str:
    chip = problem.chip
    policy = f"the policy {template.policy}" if template.policy else "the ping-pong BlockMmad"
    sentences = [
        f"Tile shapes for catlass's {template.name} on {chip.name}, with {policy} "
        "of two stages. Other dispatch policies have other limits."
    ]
    if template.is_tla:
        sentences.append("It takes these sizes as tla::Shape.")
    if "Grouped" in template.name and "groups" not in problem.shape:
        sentences.append("Give it one group.")
    if _has_own_order(template):
        sentences.append("Its BlockSchedulerAswt walks the tiles in an order of its own.")
    return " ".join([*sentences, f"Build with -DCATLASS_ARCH={chip.arch}."])


def _has_own_order(template: Template) -> bool:
    return template.name.endswith(("PerTokenTla", "DequantTla"))


def _write(problem: d.Problem, template: Template, values: Mapping[str, int]) -> d.Header:
    chip, dtype = problem.chip, problem.kernel.dtype
    m, n, k1, k0, band = (values[p] for p in ("BLOCK_M", "BLOCK_N", "BLOCK_KA", "L0_K", "swizzle"))
    types = [
        f"using ArchTag = Catlass::Arch::{ARCH_TAGS[chip.arch]};",
        f"using L1TileShape = Catlass::GemmShape<{m}, {n}, {k1}>;",
        f"using L0TileShape = Catlass::GemmShape<{m}, {n}, {k0}>;",
    ]
    if not _has_own_order(template):
        types.append(
            f"using BlockScheduler = Catlass::Gemm::Block::GemmIdentityBlockSwizzle<{band}, 0>;"
        )
    width = f"kBits = {dtype.bits}" if dtype.bits < 8 else f"kBytes = {dtype.size}"
    constants = [
        (f"constexpr uint32_t kBlockDim = {problem.kernel.block_dim.at(values)};", ""),
        (f"constexpr uint32_t {width};", f"of one {dtype}"),
        ("constexpr uint32_t kStages = 2;", ""),
    ]
    for name, value, remark in _list_extras(problem, template):
        constants.append((f"constexpr uint32_t {name} = {value.at(values)};", remark))
    asserts = {
        f"{need} <= {chip.memory(name).capacity}": f"{name.upper()} overflows"
        for name, need in _list_budgets(problem, template).items()
    }
    blocks = [[(line, "") for line in types], constants]
    return d.Header([_tell_about(problem, template)], blocks, asserts, INCLUDES)
