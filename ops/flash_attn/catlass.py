"""The attention kernels among catlass's examples, at 0dfcf9df: 49 on the 950, and 19 and 23 on
the 910B. Only on the 950 does the tile shape size the buffers. The other two are written around
their constants, so the tiling is held to those."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from tiler import describe as d

TILE = 128
LATENT_DIM, LATENT_V_DIM, MOST_LATENT_QUERIES, MOST_LATENT_SHARES = 576, 512, 4, 8
ARCH_910B, ARCH_950 = 2201, 3510

_br, _bc, _seq, _dim, _page = map(d.var, ("Br", "Bc", "seq", "head_dim", "page_size"))


class Example(NamedTuple):
    folder: str
    choices: dict[str, list[d.Value]]
    needs: dict[str, d.Expr]


def describe_form(problem: d.Problem) -> d.LibraryForm:
    chip, shape = problem.chip, problem.shape
    if chip.arch not in (ARCH_910B, ARCH_950):
        raise d.InputError(f"catlass does not support {chip.name}. Emit --as struct.")
    if problem.kernel.dtype is d.FP32:
        raise d.InputError("catlass's attention takes fp16 and bf16, and not fp32.")
    is_latent = bool(shape.get("latent")) and chip.arch == ARCH_910B
    lacking = ["mask", "window"]
    if chip.arch == ARCH_950:
        lacking += ["latent", "seq_lens", "kv_lens"]
    elif "page_size" not in shape:
        raise d.InputError("catlass's attention for the 910B is paged. Add --page-size 128.")
    if not is_latent and shape.get("v_dim", shape["head_dim"]) != shape["head_dim"]:
        lacking.append("v_dim")
    for name in filter(shape.get, lacking):
        raise d.InputError(
            f"catlass's attention for {chip.name} has no --{name.replace('_', '-')}. Leave it out, "
            "or emit --as struct."
        )
    if chip.arch == ARCH_950:
        example, write = _describe_950(shape), _write_950
    else:
        example, write = _describe_latent(shape) if is_latent else _describe_910b(), _write_910b
    library = f"catlass's {example.folder}"
    return d.LibraryForm(
        library, example.choices, example.needs, partial(write, problem, example.folder)
    )


def _fix(**values: int) -> tuple[dict[str, list[d.Value]], dict[str, d.Expr]]:
    choices: dict[str, list[d.Value]] = {name: [value] for name, value in values.items()}
    return choices, {f"{name} {value}": d.var(name).eq(value) for name, value in values.items()}


def _describe_950(shape: d.Shape) -> Example:
    choices, needs = _fix(pack=1, kv_split=1, slots=3, l0_depth=2)
    choices |= {"Br": [d.each((32, 64, 96, TILE))], "Bc": [d.each((64, TILE))]}
    needs |= {
        f"a --head-dim of 64 or {TILE}, not {{head_dim}}": _dim.eq(64) | _dim.eq(TILE),
        f"Br in multiples of 32, up to {TILE}": (_br % 32).eq(0) & (_br <= TILE),
        f"a Bc of 64 or {TILE}": _bc.eq(64) | _bc.eq(TILE),
    }
    if "page_size" in shape:
        needs[f"pages of at most {TILE} keys"] = _page <= TILE
        needs["a Bc of whole pages"] = (_bc % _page).eq(0)
    return Example("49_ascend950_flash_attention_infer", choices, needs)


def _hold_rows(choices: dict[str, list[d.Value]], needs: dict[str, d.Expr], pack: d.Expr) -> None:
    """Its host packs heads by a rule of its own, and a task has all their rows that fit."""
    rows = d.minimum(d.align_up(_seq * d.var("pack"), 16), TILE)
    choices |= {"pack": [pack], "Br": [rows]}
    needs |= {
        f"--page-size {TILE}, not {{page_size}}": _page.eq(TILE),
        "its own rule for pack": d.var("pack").eq(pack),
        f"a Br of all the rows of a pack, up to {TILE}": _br.eq(rows),
    }


def _pack_evenly(most: d.Expr) -> d.Expr:
    """Its last pack may be short, which a plan's cannot. This is the nearest that is whole."""
    group = d.maximum(d.var("heads") // d.var("kv_heads"), 1)
    even = d.ceil_div(group, d.ceil_div(group, d.maximum(most, 1)))
    return d.where((group % even).eq(0), even, 1)


def _describe_910b() -> Example:
    choices, needs = _fix(Bc=4 * TILE, kv_split=1, slots=3, l0_depth=2)
    _hold_rows(choices, needs, _pack_evenly(d.align_down(TILE // _seq, 2)))
    needs[f"a --head-dim of at most {TILE}, not {{head_dim}}"] = _dim <= TILE
    return Example("23_flash_attention_infer", choices, needs)


def _describe_latent(shape: d.Shape) -> Example:
    if shape["causal"] and shape["seq"] != 1:
        raise d.InputError("catlass's latent attention applies no mask. Leave out --causal.")
    choices, needs = _fix(slots=2, l0_depth=2, io_depth=1)
    is_full = d.var("heads").eq(TILE)
    _hold_rows(choices, needs, _pack_evenly(d.where(_seq <= 2, TILE // _seq, TILE // 4)))
    block = d.where(is_full, 4 * TILE, TILE)
    choices["Bc"] = [block]
    widths = _dim.eq(LATENT_DIM) & d.as_expr(shape.get("v_dim") == LATENT_V_DIM)
    needs |= {
        f"--head-dim {LATENT_DIM} and --v-dim {LATENT_V_DIM}": widths,
        "--kv-heads 1": d.var("kv_heads").eq(1),
        f"a --seq of at most {MOST_LATENT_QUERIES}": _seq <= MOST_LATENT_QUERIES,
        f"a Bc of one page, or of four with {TILE} heads": _bc.eq(block),
        f"a kv_split of at most {MOST_LATENT_SHARES}": d.var("kv_split") <= MOST_LATENT_SHARES,
    }
    return Example("19_mla", choices, needs)


def _write_950(problem: d.Problem, folder: str, values: Mapping[str, int]) -> d.Header:
    chip, sides = problem.chip, {"kM": "Br", "kN": "Bc", "kD": "head_dim"}
    constants = [(f"constexpr uint32_t {c} = {values[name]};", name) for c, name in sides.items()]
    constants.append((f"constexpr uint32_t kBlockDim = {problem.kernel.block_dim.at(values)};", ""))
    types = [
        ("using L1TileShape = tla::Shape<tla::Int<kM>, tla::Int<kN>, tla::Int<kD>>;", ""),
        ("using L0TileShape = L1TileShape;", "the kernel needs them equal"),
    ]
    budgets = {
        "l1": "4 * kM * kD + 8 * kN * kD + 6 * kM * kN",
        "l0a": "4 * kM * (kN > kD ? kN : kD)",
        "l0b": "4 * kN * kD",
        "l0c": "8 * kM * (kN + kD)",
        "ub": "7 * kM * kN + 6 * kM * kD + 22 * kM",
    }
    asserts = {
        f"{need} <= {chip.memory(name).capacity}": f"{name.upper()} overflows"
        for name, need in budgets.items()
    }
    about = (
        f"The tile shape for catlass's examples/{folder} on {chip.name}. In its fai_tiling.h, "
        "sOuterSize must equal kM, and sInnerSize kN. Only 128 x 128 x 128 is shipped: any other "
        "shape is an edit that nobody has run."
    )
    return d.Header(
        [about], [constants, types], asserts, '#include <cstdint>\n\n#include "tla/layout.hpp"'
    )


def _write_910b(problem: d.Problem, folder: str, values: Mapping[str, int]) -> d.Header:
    width = LATENT_DIM if problem.shape["latent"] else TILE
    lines = [
        (f"using L1TileShape = Catlass::GemmShape<{TILE}, {TILE}, {width}>;", "as shipped"),
        ("using L0TileShape = L1TileShape;", ""),
        (f"constexpr uint32_t kPageSize = {TILE};", "its host refuses any other"),
        (f"constexpr uint32_t kBlockDim = {problem.chip.cores};", "it launches every core"),
    ]
    about = (
        f"The constants of catlass's examples/{folder} on {problem.chip.name}. That kernel repeats "
        "them in literals and checks none, so they are the shipped ones, and its own host fills "
        "its TilingData. The command above pins the nearest tiling, to predict its time."
    )
    return d.Header([about], [lines], {}, '#include <cstdint>\n\n#include "catlass/gemm_coord.hpp"')
