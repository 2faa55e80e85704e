"""The tile shapes of catlass's ping-pong matmul."""

from collections.abc import Mapping
from functools import partial

from tiler import describe as d

ARCH_TAGS = {2201: "AtlasA2", 3510: "Ascend950"}
FIXED = {"split_k": 1, "l1_depth": 2, "l0_depth": 2, "l0c_depth": 1}
MOST_TILES = (1 << 32) - 1
"""Its kernels count them in a `uint32_t`."""
INCLUDES = """\
#include <cstddef>
#include <cstdint>

#include "catlass/arch/arch.hpp"
#include "catlass/gemm/block/block_swizzle.hpp"
#include "catlass/gemm_coord.hpp"\
"""


def _name_kernel(problem: d.Problem) -> str:
    """The one of catlass's kernels that computes this problem."""
    bias, batched = problem.shape["bias"], problem.shape["batch"] != 1
    if bias and batched:
        raise d.InputError(
            "catlass's batched matmul adds no bias. Leave out --bias or --batch, "
            "or emit --as tcube."
        )
    if not bias:
        return "BatchedMatmul" if batched else "BasicMatmul"
    if ARCH_TAGS[problem.chip.arch] == "AtlasA2":
        return "MatmulBias (policy MmadAtlasA2PingpongBias)"
    return "BasicMatmulTla (which takes a bias, and these sizes as tla::Shape)"


def describe_form(problem: d.Problem) -> d.LibraryForm:
    chip, size = problem.chip, problem.kernel.dtype.size
    if chip.arch not in ARCH_TAGS:
        raise d.InputError(f"catlass does not support {chip.name}. Emit --as tcube or --as struct.")
    kernel_name = _name_kernel(problem)
    unit, sides = d.BLOCK_BYTES // size, ("BLOCK_M", "BLOCK_N")
    own = {param.name: param.choices for param in problem.kernel.params}
    choices: dict[str, list[d.Value]] = {
        **{name: [value] for name, value in FIXED.items()},
        **{name: [d.align_up(choice, unit) for choice in own[name]] for name in sides},
        **{name: [d.var("BLOCK_K")] for name in ("BLOCK_KA", "BLOCK_KB")},
    }
    needs = {f"{name} {value}": d.var(name).eq(value) for name, value in FIXED.items()}
    needs["one BLOCK_K for A and B"] = d.var("BLOCK_KA").eq(d.var("BLOCK_KB"))
    for name in (*sides, "BLOCK_K", "L0_K"):
        needs[f"{name} in whole {d.BLOCK_BYTES} B blocks"] = (d.var(name) % unit).eq(0)
    tiles = (
        d.var("batch")
        * d.ceil_div(d.var("m"), d.var("BLOCK_M"))
        * d.ceil_div(d.var("n"), d.var("BLOCK_N"))
    )
    needs["fewer than 2^32 tiles"] = tiles <= MOST_TILES
    return d.LibraryForm("catlass", choices, needs, partial(_write, problem, kernel_name))


def _write(problem: d.Problem, kernel_name: str, values: Mapping[str, int]) -> d.Header:
    chip, dtype = problem.chip, problem.kernel.dtype
    m, n, k1, k0, band = (values[p] for p in ("BLOCK_M", "BLOCK_N", "BLOCK_KA", "L0_K", "swizzle"))
    budgets = {
        "l1": "(L1TileShape::M + L1TileShape::N) * L1TileShape::K * kBytes * kStages",
        "l0a": "L0TileShape::M * L0TileShape::K * kBytes * kStages",
        "l0b": "L0TileShape::K * L0TileShape::N * kBytes * kStages",
        "l0c": "L0TileShape::M * L0TileShape::N * 4",
    }
    if problem.shape["bias"]:
        budgets["l1"] += " + L1TileShape::N * 4"
        budgets["bias"] = "L0TileShape::N * 4"
    types = [
        f"using ArchTag = Catlass::Arch::{ARCH_TAGS[chip.arch]};",
        f"using L1TileShape = Catlass::GemmShape<{m}, {n}, {k1}>;",
        f"using L0TileShape = Catlass::GemmShape<{m}, {n}, {k0}>;",
        f"using BlockScheduler = Catlass::Gemm::Block::GemmIdentityBlockSwizzle<{band}, 0>;",
    ]
    constants = [
        (f"constexpr uint32_t kBlockDim = {problem.kernel.block_dim.at(values)};", ""),
        (f"constexpr uint32_t kBytes = {dtype.size};", f"of one {dtype}"),
        ("constexpr uint32_t kStages = 2;", ""),
    ]
    asserts = {
        f"{need} <= {chip.memory(name).capacity}": f"{name.upper()} overflows"
        for name, need in budgets.items()
    }
    about = (
        f"Tile shapes for catlass's {kernel_name} on {chip.name}, with the ping-pong BlockMmad "
        "of two stages. Other dispatch policies have other limits. Build with "
        f"-DCATLASS_ARCH={chip.arch}."
    )
    return d.Header([about], [[(line, "") for line in types], constants], asserts, INCLUDES)
