"""The tile shapes of catlass's ping-pong matmul."""

from tiler.emit import cpp
from tiler.ir.chip import BLOCK_BYTES
from tiler.ir.errors import InputError
from tiler.ir.expr import Value, align_up, ceil_div, var
from tiler.ir.problem import Problem
from tiler.search.narrow import narrowed
from tiler.search.solve import solve

ARCH_TAGS = {2201: "AtlasA2", 3510: "Ascend950"}
FIXED = {"split_k": 1, "l1_depth": 2, "l0_depth": 2, "l0c_depth": 1}
MOST_TILES = (1 << 32) - 1
"""Its kernels count them in a `uint32_t`."""


def _name_kernel(problem: Problem) -> str:
    """The one of catlass's kernels that computes this problem."""
    bias, batched = problem.shape["bias"], problem.shape["batch"] != 1
    if bias and batched:
        raise InputError(
            "catlass's batched matmul adds no bias. Leave out --bias or --batch, "
            "or emit --as tcube."
        )
    if not bias:
        return "BatchedMatmul" if batched else "BasicMatmul"
    if ARCH_TAGS[problem.chip.arch] == "AtlasA2":
        return "MatmulBias (policy MmadAtlasA2PingpongBias)"
    return "BasicMatmulTla (which takes a bias, and these sizes as tla::Shape)"


def catlass_header(problem: Problem) -> str:
    chip, size = problem.chip, problem.kernel.dtype.size
    if chip.arch not in ARCH_TAGS:
        raise InputError(f"catlass does not support {chip.name}. Emit --as tcube or --as struct.")
    kernel_name = _name_kernel(problem)
    unit, sides = BLOCK_BYTES // size, ("BLOCK_M", "BLOCK_N")
    own = {param.name: param.choices for param in problem.kernel.params}
    choices: dict[str, list[Value]] = {
        **{name: [value] for name, value in FIXED.items()},
        **{name: [align_up(choice, unit) for choice in own[name]] for name in sides},
        **{name: [var("BLOCK_K")] for name in ("BLOCK_KA", "BLOCK_KB")},
    }
    needs = {f"{name} {value}": var(name).eq(value) for name, value in FIXED.items()}
    needs["one BLOCK_K for A and B"] = var("BLOCK_KA").eq(var("BLOCK_KB"))
    for name in (*sides, "BLOCK_K", "L0_K"):
        needs[f"{name} in whole {BLOCK_BYTES} B blocks"] = (var(name) % unit).eq(0)
    tiles = var("batch") * ceil_div(var("m"), var("BLOCK_M")) * ceil_div(var("n"), var("BLOCK_N"))
    needs["fewer than 2^32 tiles"] = tiles <= MOST_TILES
    plan = solve(narrowed(problem, "catlass", choices, needs))
    m, n, k1, k0, band = (plan.basis.values[p] for p in (*sides, "BLOCK_KA", "L0_K", "swizzle"))

    budgets = {
        "l1": "(L1TileShape::M + L1TileShape::N) * L1TileShape::K * kBytes * kStages",
        "l0a": "L0TileShape::M * L0TileShape::K * kBytes * kStages",
        "l0b": "L0TileShape::K * L0TileShape::N * kBytes * kStages",
        "l0c": "L0TileShape::M * L0TileShape::N * 4",
    }
    if problem.shape["bias"]:
        budgets["l1"] += " + L1TileShape::N * 4"
        budgets["bias"] = "L0TileShape::N * 4"
    space = cpp.namespace(problem, "catlass")
    sections = [
        '#include <cstddef>\n#include <cstdint>\n\n#include "catlass/arch/arch.hpp"\n'
        '#include "catlass/gemm/block/block_swizzle.hpp"\n#include "catlass/gemm_coord.hpp"',
        f"namespace {space} {{",
        f"using ArchTag = Catlass::Arch::{ARCH_TAGS[chip.arch]};\n"
        f"using L1TileShape = Catlass::GemmShape<{m}, {n}, {k1}>;\n"
        f"using L0TileShape = Catlass::GemmShape<{m}, {n}, {k0}>;\n"
        f"using BlockScheduler = Catlass::Gemm::Block::GemmIdentityBlockSwizzle<{band}, 0>;",
        f"constexpr uint32_t kBlockDim = {plan.block_dim};\n"
        f"constexpr uint32_t kBytes = {size};  // of one {problem.kernel.dtype}\n"
        "constexpr uint32_t kStages = 2;",
        "\n".join(
            cpp.static_assert(
                f"{need} <= {chip.memory(name).capacity}", f"{name.upper()} overflows"
            )
            for name, need in budgets.items()
        ),
        f"}}  // namespace {space}",
    ]
    about = (
        f"Tile shapes for catlass's {kernel_name} on {plan.chip}, with the ping-pong BlockMmad "
        "of two stages. Other dispatch policies have other limits. Build with "
        f"-DCATLASS_ARCH={chip.arch}."
    )
    top = cpp.heading([about, *cpp.remarks(plan)], cpp.plan_command(plan, "catlass"))
    return cpp.header(top, space, sections)
