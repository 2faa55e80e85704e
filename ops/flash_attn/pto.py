"""The tile constants of the flash attention kernel in pto-isa.

The kernel asserts few of its limits, and computes wrong numbers outside the others. They were read
from hicann/pto-isa @ dd3cb0fb, kernels/manual/common/flash_atten. Line numbers are those of
fa_performance_kernel.cpp.
"""

from collections.abc import Mapping
from functools import partial

from tiler import describe as d

from .sizes import SERVING_OPTIONS

ARCH = 2201
CUBE_S1 = 128
LONGEST_SIDE = 128
"""Of Br and the head. Past it, pto_macro_matmul cuts K into pieces: it drops a remainder, reads
the first piece of P and V every time, and leaves Q's address moved. Within it, L0C, L1 and UB
all hold the kernel's buffers."""
RING_SLOTS = 8
MOST_BLOCKS = 65_535
LARGEST_INT = (1 << 31) - 1


def describe_form(problem: d.Problem) -> d.LibraryForm:
    chip = problem.chip
    if chip.arch != ARCH:
        raise d.InputError(
            f"pto-isa's attention kernel is for the 910B and A3, not for {chip.name}."
        )
    if problem.shape["mask"]:
        raise d.InputError("pto-isa's attention kernel reads no mask. Leave out --mask.")
    for name in filter(problem.shape.get, SERVING_OPTIONS):
        raise d.InputError(f"pto-isa's attention kernel has no --{name.replace('_', '-')}.")
    if problem.kernel.dtype is not d.FP16:
        raise d.InputError(
            f"pto-isa's attention kernel takes only fp16, not {problem.kernel.dtype}. "
            "Use --dtype fp16, or emit another form."
        )
    causal = bool(problem.shape["causal"])
    choices: dict[str, list[d.Value]] = {
        "pack": [1],
        "kv_split": [1],
        "vec_rows": [_vector_rows()],
        "Br": [d.each(range(16, LONGEST_SIDE + 1, 16))],
        "Bc": [d.each(range(CUBE_S1, 8 * CUBE_S1 + 1, CUBE_S1))],
        "slots": [d.each((3, 4, 5))],
    }
    needs = _shape_needs(causal) | _tiling_needs(causal)
    return d.LibraryForm("pto-isa's kernel", choices, needs, partial(_write, problem))


def _vector_rows() -> d.Expr:
    return d.var("Br") // d.maximum(2 * (d.var("Bc") // CUBE_S1), 1)


def _shape_needs(causal: bool) -> dict[str, d.Expr]:
    seq, kv_seq, dim = d.var("seq"), d.var("kv_seq"), d.var("head_dim")
    needs = {
        "--seq in multiples of 16, not {seq}": (seq % 16).eq(0),
        f"--kv-seq in multiples of {CUBE_S1}, not {{kv_seq}}": (kv_seq % CUBE_S1).eq(0),
        "--head-dim in multiples of 16, not {head_dim}": (dim % 16).eq(0),
        f"a --head-dim of at most {LONGEST_SIDE}, not {{head_dim}}": dim <= LONGEST_SIDE,
        "--kv-heads equal to --heads, as it has no grouped heads": d.var("kv_heads").eq(
            d.var("heads")
        ),
        "a head of fewer than 2^31 elements": d.maximum(seq, kv_seq) * dim <= LARGEST_INT,
    }
    if causal:  # its mask lines up the first query with the first key, not the last with the last
        needs["--kv-seq equal to --seq with --causal"] = kv_seq.eq(seq)
    else:
        needs[f"a --kv-seq of at least {2 * CUBE_S1} without --causal"] = kv_seq >= 2 * CUBE_S1
    return needs


def _tiling_needs(causal: bool) -> dict[str, d.Expr]:
    seq, kv_seq, br, bc, slots = map(d.var, ("seq", "kv_seq", "Br", "Bc", "slots"))
    one_tile, preloaded_tiles = bc.eq(CUBE_S1), (slots - 1) * (bc // CUBE_S1)
    needs = {
        "pack 1 and kv_split 1": (d.var("pack") * d.var("kv_split")).eq(1),
        f"a Br of at most {LONGEST_SIDE}": br <= LONGEST_SIDE,
        "a Br that divides --seq": (seq % br).eq(0),
        f"--seq / Br to be at most {MOST_BLOCKS:,} blocks": seq <= MOST_BLOCKS * br,
        "a Bc that divides --kv-seq": (kv_seq % bc).eq(0),
        f"Bc in multiples of {CUBE_S1}": (bc % CUBE_S1).eq(0),
        f"Br / (2 × Bc / {CUBE_S1}) to be a multiple of 8": (br * CUBE_S1 % (16 * bc)).eq(0),
        f"vec_rows = Br / (2 × Bc / {CUBE_S1})": d.var("vec_rows").eq(_vector_rows()),
        f"at least 3 slots, or 2 where Bc is {CUBE_S1}": (slots >= 3) | (one_tile & slots.eq(2)),
        # S and P V alternate between the halves of L0C. They share one counter only where they
        # have one shape (:220). Otherwise, after an odd number of tiles, S overwrites P V's sum.
        f"(slots - 1) × Bc / {CUBE_S1} to be even, unless --head-dim or Bc is {CUBE_S1}": (
            d.var("head_dim").eq(CUBE_S1) | one_tile | (preloaded_tiles % 2).eq(0)
        ),
    }
    if causal:  # it skips every cube tile that starts after the task's first row (:257, :760)
        needs[f"a Br that divides {CUBE_S1} with --causal"] = (d.as_expr(CUBE_S1) % br).eq(0)
    else:  # it does not divide a lone block by its sum (:577)
        needs["at least two blocks of Bc keys without --causal"] = kv_seq >= 2 * bc
    return needs


def _write(problem: d.Problem, values: Mapping[str, int]) -> d.Header:
    constants = [
        ("S0", "seq", "queries"),
        ("S1", "kv_seq", "keys"),
        ("HEAD_SIZE", "head_dim", ""),
        ("CUBE_S0", "Br", "query rows per task"),
        ("TILE_S1", "Bc", "keys per block that cube and vector exchange"),
    ]
    rows = [(f"constexpr int {c} = {values[name]};", help) for c, name, help in constants]
    rows += [
        (f"constexpr int CUBE_S1 = {CUBE_S1};", "keys per cube tile"),
        (f"constexpr int QK_PRELOAD = {values['slots'] - 1};", "qk_preload: blocks ahead"),
        (f"constexpr bool CAUSAL_MASK = {str(problem.shape['causal']).lower()};", ""),
    ]
    tests = {
        "S0 % CUBE_S0 == 0 && S1 % TILE_S1 == 0": "the kernel has no tail tiles",
        "TILE_S1 % CUBE_S1 == 0": "a block is whole cube tiles",
        "CUBE_S0 % (8 * 2 * TILE_S1 / CUBE_S1) == 0": "a vector slice has rows in 8s",
        f"CUBE_S0 <= {LONGEST_SIDE} && HEAD_SIZE <= {LONGEST_SIDE}": "a product must fit L0 whole",
        "!CAUSAL_MASK || CUBE_S1 % CUBE_S0 == 0": "a task's diagonal must lie in one cube tile",
        "CAUSAL_MASK || S1 > TILE_S1": "a lone block is not divided by its sum",
        f"QK_PRELOAD < {RING_SLOTS}": f"the ring has {RING_SLOTS} slots",
    }
    about = [
        f"Tile constants for pto-isa's flash attention (fa_performance_kernel.h) on "
        f"{problem.chip.name}. A task is CUBE_S0 query rows and walks the keys TILE_S1 at a time, "
        "exchanging scores through a ring in global memory. "
        "That kernel lays out its own buffers.",
        "One LaunchTFA computes one head of one sequence, from fp16 inputs to an fp32 output. "
        f"This shape takes {values['batch'] * values['heads']:,} of them.",
    ]
    if values["seq"] > values["kv_seq"]:
        about.append("LaunchTFA prefetches S0 rows of K and V, so allocate that many of each.")
    return d.Header(about, [rows], tests)
