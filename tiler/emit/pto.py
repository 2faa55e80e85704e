"""The tile constants of the flash attention kernel in pto-isa."""

from tiler.emit import cpp
from tiler.model.errors import InputError
from tiler.model.expr import Value, each, maximum, var
from tiler.model.problem import Problem
from tiler.search.narrow import narrowed
from tiler.search.planner import solve

ARCH = 2201
CUBE_S1 = 128
RING_SLOTS = 8


def pto_header(problem: Problem) -> str:
    chip = problem.chip
    if chip.arch != ARCH:
        raise InputError(f"pto-isa's attention kernel is for the 910B and A3, not for {chip.name}.")
    if problem.shape["mask"]:
        raise InputError("pto-isa's attention kernel reads no mask. Leave out --mask.")
    br, bc, slots = var("Br"), var("Bc"), var("slots")
    vector_rows = br // maximum(2 * (bc // CUBE_S1), 1)
    accumulators = 2 * br * maximum(CUBE_S1, var("head_dim")) * 4
    choices: dict[str, list[Value]] = {
        **{"pack": [1], "kv_split": [1], "vec_rows": [vector_rows]},
        "Br": [each(range(16, 257, 16))],
        "Bc": [each(range(CUBE_S1, 2049, CUBE_S1))],
        "slots": [each((3, 4, 5))],
    }
    needs = {
        "--seq in multiples of 16, not {seq}": (var("seq") % 16).eq(0),
        f"--kv-seq in multiples of {CUBE_S1}, not {{kv_seq}}": (var("kv_seq") % CUBE_S1).eq(0),
        "pack 1 and kv_split 1": (var("pack") * var("kv_split")).eq(1),
        "a Br that divides --seq": (var("seq") % br).eq(0),
        "a Br for which two cube tiles fit L0C": accumulators <= chip.memory("l0c").capacity,
        "a Bc that divides --kv-seq": (var("kv_seq") % bc).eq(0),
        f"Bc in multiples of {CUBE_S1}": (bc % CUBE_S1).eq(0),
        f"Br / (2 × Bc / {CUBE_S1}) to be a multiple of 8": (br * CUBE_S1 % (16 * bc)).eq(0),
        f"vec_rows = Br / (2 × Bc / {CUBE_S1})": var("vec_rows").eq(vector_rows),
        "at least 3 slots": slots >= 3,
    }
    plan = solve(narrowed(problem, "pto-isa's kernel", choices, needs))
    constants = [
        ("S0", "seq", "queries"),
        ("S1", "kv_seq", "keys"),
        ("HEAD_SIZE", "head_dim", ""),
        ("CUBE_S0", "Br", "query rows per task"),
        ("TILE_S1", "Bc", "keys per block that cube and vector exchange"),
    ]
    rows = [(f"constexpr int {c} = {plan._values[name]};", help) for c, name, help in constants]
    rows += [
        (f"constexpr int CUBE_S1 = {CUBE_S1};", "keys per cube tile"),
        (f"constexpr int QK_PRELOAD = {plan._values['slots'] - 1};", "qk_preload: blocks ahead"),
    ]
    tests = {
        "S0 % CUBE_S0 == 0 && S1 % TILE_S1 == 0": "the kernel has no tail tiles",
        "TILE_S1 % CUBE_S1 == 0": "a block is whole cube tiles",
        "CUBE_S0 % (8 * 2 * TILE_S1 / CUBE_S1) == 0": "a vector slice has rows in 8s",
        f"QK_PRELOAD < {RING_SLOTS}": f"the ring has {RING_SLOTS} slots",
    }
    space = cpp.namespace(problem, "pto")
    sections = [
        f"namespace {space} {{",
        "\n".join(cpp.remarked(rows, indent=0)),
        "\n".join(cpp.static_assert(*test) for test in tests.items()),
        f"}}  // namespace {space}",
    ]
    about = (
        f"Tile constants for pto-isa's flash attention (fa_performance_kernel.h) on {plan.chip}. "
        "A task is CUBE_S0 query rows and walks the keys TILE_S1 at a time, exchanging scores "
        "through a ring in global memory. That kernel lays out its own buffers."
    )
    top = cpp.heading([about, *cpp.remarks(plan)], cpp.plan_command(plan, "pto"))
    return cpp.header(top, space, sections)
